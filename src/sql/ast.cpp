#include "sql/ast.h"

#include <algorithm>

#include "base/text.h"
#include "column/number_text.h"

namespace tallystick::sql {
namespace {

void append_text(const Expression& expression, std::string& out);

void append_list(const std::vector<Expression>& items, std::string_view brackets,
                 std::string& out) {
  out += brackets[0];
  for (const Expression& item : items) {
    if (&item != items.data()) out += ", ";
    if (!item.alias.empty()) {
      out += item.alias;
    } else if (item.kind != Expression::Kind::kStar) {
      append_text(item, out);
    }
  }
  out += brackets[1];
}

void append_text(const Expression& expression, std::string& out) {
  using Kind = Expression::Kind;
  if (expression.kind == Kind::kLiteral) {
    out += literal_text(expression.value);
  } else if (expression.kind == Kind::kBool) {
    out += std::get<std::uint64_t>(expression.value) != 0 ? "true" : "false";
  } else if (expression.kind == Kind::kStar) {
    out += '*';
  } else if (expression.kind != Kind::kCall) {
    out += expression.name;
  } else {
    const bool is_array = expression.name == "array";
    if (!is_array && (expression.name != "tuple" || expression.arguments.size() < 2))
      out += expression.name;
    if (!expression.parameters.empty()) append_list(expression.parameters, "()", out);
    append_list(expression.arguments, is_array ? "[]" : "()", out);
  }
}

}  // namespace

std::string to_text(const Expression& expression) {
  std::string out;
  append_text(expression, out);
  return out;
}

std::string literal_text(const Value& value) {
  if (is_null(value)) return "NULL";
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) return std::to_string(*natural);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  std::string out;
  if (const auto* text = std::get_if<std::string>(&value)) {
    append_escaped(*text, '\'', out += '\'');
    return out + '\'';
  }
  append_float(std::get<double>(value), out);
  if (std::ranges::all_of(out, [](char c) { return is_digit(c) || c == '-'; })) out += '.';
  return out;
}

}  // namespace tallystick::sql
