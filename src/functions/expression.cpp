#include "functions/expression.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <bit>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "column/value_printer.h"
#include "sql/ast.h"

namespace tallystick {
namespace {

using Kind = Expression::Kind;

// Aliases and rewrites can make a tree far larger than its text.
constexpr std::size_t kLargestExpression = 500'000;
constexpr std::size_t kDeepestExpression = 2500;

std::uint64_t hash_of(const Value& value) {
  return std::visit(
      []<typename T>(const T& held) -> std::uint64_t {
        if constexpr (std::is_same_v<T, std::string>) {
          return Hasher()(std::string_view(held));
        } else if constexpr (std::is_arithmetic_v<T>) {
          return std::bit_cast<std::uint64_t>(held);
        } else {
          return 0;
        }
      },
      value);
}

Value compute_now(const Expression& call) {
  const Computation& computation = *call.computation;
  const std::size_t count = std::min(call.arguments.size(), computation.argument_count);
  std::vector<Column> columns(count);
  std::vector<Vector> arguments;
  for (std::size_t i = 0; i < count; ++i) {
    if (is_null(call.arguments[i]->value) && !computation.handles_nulls) return {};
    columns[i].reset(call.arguments[i]->type.physical());
    columns[i].append(call.arguments[i]->value);
    arguments.push_back(columns[i].view());
  }
  Column result(call.type.physical());
  computation.kernel({arguments, 1}, result);
  return result.view().value(0);
}

std::string literal_text(const Expression& literal, const Settings& settings) {
  if (literal.type.is_number() || is_null(literal.value)) return sql::literal_text(literal.value);
  Column column(literal.type.physical());
  column.append(literal.value);
  return ValuePrinter(literal.type, settings, Notation::kSql).text(column.view(), 0);
}

}  // namespace

ExpressionPtr make_column(ColumnId column, DataType type, std::string name) {
  auto expression = std::make_shared<Expression>();
  expression->kind = Kind::kColumn;
  expression->column = column;
  expression->type = std::move(type);
  expression->name = std::move(name);
  expression->hash = Hasher()(column);
  return expression;
}

ExpressionPtr make_literal(Value value, DataType type) {
  auto expression = std::make_shared<Expression>();
  expression->hash = Hasher()(hash_of(value), static_cast<std::uint64_t>(type.id) + 1);
  expression->value = std::move(value);
  expression->type = std::move(type);
  return expression;
}

ExpressionPtr make_literal(Value value) {
  DataType type = TypeId::kNothing;
  const auto bytes_for = [](std::uint64_t bits) {
    return std::bit_ceil<std::size_t>((std::bit_width(bits) + 7) / 8);
  };
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) {
    type = DataType::integer(false, bytes_for(*natural));
  } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    type = DataType::integer(true,
                             bytes_for(static_cast<std::uint64_t>(std::max(*whole, ~*whole)) << 1));
  } else if (!is_null(value)) {
    type = std::holds_alternative<double>(value) ? TypeId::kFloat64 : TypeId::kString;
  }
  return make_literal(std::move(value), std::move(type));
}

ExpressionPtr make_computed(std::string name, DataType type, std::vector<ExpressionPtr> arguments,
                            std::shared_ptr<const Computation> computation) {
  const Hasher hash;
  auto call = std::make_shared<Expression>();
  call->kind = Kind::kCall;
  call->hash = hash(std::string_view(name));
  call->may_fail = computation->may_fail;
  call->is_random = computation->is_random;
  if (computation->body) {
    call->size += computation->body->size;
    call->depth += computation->body->depth;
  }
  for (const ExpressionPtr& argument : arguments) {
    call->hash = hash(call->hash, argument->hash);
    call->size += argument->size;
    call->depth = std::max(call->depth, argument->depth + 1);
    call->may_fail = call->may_fail || argument->may_fail;
    call->is_random = call->is_random || argument->is_random;
  }
  if (call->size > kLargestExpression || call->depth > kDeepestExpression) {
    fail(ErrorCode::kQueryTooBig,
         "With its aliases written out, an expression may have at most {} parts and {} levels.",
         kLargestExpression, kDeepestExpression);
  }
  call->name = std::move(name);
  call->type = std::move(type);
  call->arguments = std::move(arguments);
  call->computation = std::move(computation);
  if (!call->computation->is_random &&
      std::ranges::all_of(call->arguments, &Expression::is_literal)) {
    return make_literal(compute_now(*call), call->type);
  }
  return call;
}

ExpressionPtr substitute(const ExpressionPtr& expression,
                         const std::function<ExpressionPtr(const ExpressionPtr&)>& replacement) {
  if (ExpressionPtr replaced = replacement(expression)) return replaced;
  std::vector<ExpressionPtr> arguments;
  arguments.reserve(expression->arguments.size());
  for (const ExpressionPtr& argument : expression->arguments) {
    arguments.push_back(substitute(argument, replacement));
  }
  if (arguments == expression->arguments) return expression;
  return make_computed(expression->name, expression->type, std::move(arguments),
                       expression->computation);
}

void for_each_column(const Expression& expression,
                     const std::function<void(const Expression&)>& visit) {
  if (expression.is_column()) visit(expression);
  for (const ExpressionPtr& argument : expression.arguments) for_each_column(*argument, visit);
}

bool same_expression(const Expression& left, const Expression& right) {
  if (&left == &right) return true;
  if (left.hash != right.hash || left.kind != right.kind || left.type != right.type) return false;
  if (left.is_column()) return left.column == right.column;
  if (left.is_literal()) {
    // By bits, so that NaN is itself and -0 is not 0.
    return std::holds_alternative<double>(left.value)
               ? std::holds_alternative<double>(right.value) &&
                     hash_of(left.value) == hash_of(right.value)
               : left.value == right.value;
  }
  const ExpressionPtr& body = left.computation->body;
  const ExpressionPtr& other = right.computation->body;
  return left.name == right.name &&
         (body && other ? same_expression(*body, *other) : body == other) &&
         std::ranges::equal(left.arguments, right.arguments, SameExpression());
}

std::string to_text(const Expression& expression, const Settings& settings) {
  if (expression.is_column()) return expression.name;
  if (expression.is_literal()) return literal_text(expression, settings);
  if (expression.computation->is_implicit_cast) return to_text(*expression.arguments[0], settings);
  std::string text = expression.name + '(';
  if (const ExpressionPtr& body = expression.computation->body) {
    std::set<std::string> inputs;
    for_each_column(*body, [&](const Expression& input) { inputs.insert(input.name); });
    text += fmt::format("({}) -> {}, ", fmt::join(inputs, ", "), to_text(*body, settings));
  }
  for (const ExpressionPtr& argument : expression.arguments) {
    if (&argument != expression.arguments.data()) text += ", ";
    text += to_text(*argument, settings);
  }
  if (expression.computation->shows_type) text += ", " + in_quotes(expression.type.name(), '\'');
  return text + ')';
}

}  // namespace tallystick
