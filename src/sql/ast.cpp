#include "sql/ast.h"

#include <algorithm>

#include "base/text.h"
#include "column/number_text.h"

namespace tallystick::sql {
namespace {

class Printer {
 public:
  explicit Printer(const NameText& name_text) : name_text_(name_text) {}

  void add(const Expression& expression) {
    using Kind = Expression::Kind;
    if (expression.kind == Kind::kLiteral) {
      text += literal_text(expression.value);
    } else if (expression.kind == Kind::kBool) {
      text += std::get<std::uint64_t>(expression.value) != 0 ? "true" : "false";
    } else if (expression.kind == Kind::kStar) {
      text += '*';
    } else if (expression.kind != Kind::kCall) {
      text += expression.kind == Kind::kName ? name_text_(expression) : expression.name;
    } else {
      const bool is_array = expression.name == "array";
      if (!is_array && (expression.name != "tuple" || expression.arguments.size() < 2))
        text += expression.name;
      if (!expression.parameters.empty()) add_list(expression.parameters, "(", ")");
      add_list(expression.arguments, is_array ? "[" : "(", is_array ? "]" : ")");
      if (expression.window) add(*expression.window);
    }
  }

  std::string text;

 private:
  void add_item(const Expression& item) {
    if (!item.alias.empty()) {
      text += item.alias;
    } else if (item.kind != Expression::Kind::kStar) {
      add(item);
    }
  }

  void add_list(const std::vector<Expression>& items, std::string_view before,
                std::string_view after) {
    text += before;
    for (const Expression& item : items) {
      if (&item != items.data()) text += ", ";
      add_item(item);
    }
    text += after;
  }

  void add(const Window& window) {
    if (!window.base.empty() && window.partition_by.empty() && window.order_by.empty() &&
        !window.frame) {
      text += " OVER " + window.base;
      return;
    }
    text += " OVER (" + window.base;
    const auto start_clause = [&](std::string_view words) {
      text.append(text.back() == '(' ? "" : " ") += words;
    };
    if (!window.partition_by.empty()) {
      start_clause("PARTITION BY ");
      add_list(window.partition_by, "", "");
    }
    for (const SortKey& key : window.order_by) {
      &key == window.order_by.data() ? start_clause("ORDER BY ") : void(text += ", ");
      add_item(key.expression);
      text.append(key.descending ? " DESC" : " ASC") += key.nulls_first ? " NULLS FIRST" : "";
    }
    if (window.frame) {
      start_clause(window.frame->is_range ? "RANGE BETWEEN " : "ROWS BETWEEN ");
      add(window.frame->start, "UNBOUNDED PRECEDING");
      text += " AND ";
      add(window.frame->end, "UNBOUNDED FOLLOWING");
    }
    text += ')';
  }

  void add(const Window::Bound& bound, std::string_view unbounded) {
    using enum Window::Bound::Kind;
    if (bound.kind == kUnbounded || bound.kind == kCurrentRow) {
      text += bound.kind == kUnbounded ? unbounded : "CURRENT ROW";
      return;
    }
    add(bound.offset);
    text += bound.kind == kPreceding ? " PRECEDING" : " FOLLOWING";
  }

  const NameText& name_text_;
};

}  // namespace

Expression make_call(std::string function, Position position, std::vector<Expression> arguments) {
  Expression call{Expression::Kind::kCall, position, {},
                  std::move(function),     {},       std::move(arguments)};
  for (const Expression& argument : call.arguments)
    call.depth = std::max(call.depth, argument.depth + 1);
  return call;
}

Expression make_name(std::string name, std::string qualifier) {
  return {Expression::Kind::kName, kNoPosition, {}, std::move(name), std::move(qualifier)};
}

Select select_all(Expression source) {
  Select select;
  select.columns.emplace_back().kind = Expression::Kind::kStar;
  select.from = Table{std::move(source), {}};
  return select;
}

void for_each_expression(const Select& select,
                         const std::function<void(const Expression&)>& visit) {
  std::ranges::for_each(select.columns, visit);
  std::ranges::for_each(select.group_by, visit);
  for (const SortKey& key : select.order_by) visit(key.expression);
  std::ranges::for_each(select.limit_keys, visit);
  for (const auto* condition : {&select.where, &select.having, &select.qualify}) {
    if (*condition) visit(**condition);
  }
  for (const auto& link : select.joins) {
    if (const auto* join = std::get_if<Join>(&link); join != nullptr && join->on) visit(*join->on);
  }
}

std::string to_text(const Expression& expression, const NameText& name_text) {
  Printer printer(name_text);
  printer.add(expression);
  return printer.text;
}

std::string literal_text(const Value& value) {
  if (is_null(value)) return "NULL";
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) return std::to_string(*natural);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* text = std::get_if<std::string>(&value)) return in_quotes(*text, '\'');
  std::string out;
  append_float(std::get<double>(value), out);
  if (std::ranges::all_of(out, [](char c) { return is_digit(c) || c == '-'; })) out += '.';
  return out;
}

const Expression* first_table(const Select& select) {
  std::vector<const Table*> named;
  for (const Select* at = &select; at->operands.empty() && at->from;) {
    for (const Table& table : at->named_tables) named.push_back(&table);
    const Table* table = &*at->from;
    if (const auto* name = std::get_if<Expression>(&table->source)) {
      const auto found = std::ranges::find(named.rbegin(), named.rend(), name->name, &Table::alias);
      if (name->kind != Expression::Kind::kName || !name->qualifier.empty() ||
          found == named.rend())
        return name;
      table = *found;
      named.erase(found.base() - 1, named.end());
    }
    at = std::get<std::shared_ptr<const Select>>(table->source).get();
  }
  return nullptr;
}

std::string TableName::text() const {
  return (database.empty() ? "" : as_name(database) + '.') + as_name(name);
}

}  // namespace tallystick::sql
