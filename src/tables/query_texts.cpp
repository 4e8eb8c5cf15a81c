#include "tables/query_texts.h"

#include "base/text.h"

#include "functions/function.h"
#include "sql/lexer.h"
#include "storage/part_reader.h"

namespace tallystick {

std::string changing_function(std::string_view text) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"now", "today", "yesterday", "rand", "generateuuid",
                                       "current", "getsetting", "version", "arrayshuffle"});
  for (sql::Token token = sql::read_token(text, 0), next; token.kind != sql::TokenKind::kEnd;
       token = next) {
    next = sql::read_token(text, token.position + token.text.size());
    const bool is_name =
        token.kind == sql::TokenKind::kWord || token.kind == sql::TokenKind::kQuotedName;
    const FunctionDefinition* function =
        is_name && next.is("(") ? find_function(token.unquoted()) : nullptr;
    if (function != nullptr && std::ranges::any_of(kStarts, [&](std::string_view start) {
          return to_lower(function->name()).starts_with(start);
        }))
      return std::string(token.text);
  }
  return "";
}

bool mentions(std::string_view text, std::string_view name) {
  for (sql::Token token = sql::read_token(text, 0); token.kind != sql::TokenKind::kEnd;
       token = sql::read_token(text, token.position + token.text.size())) {
    if ((token.kind == sql::TokenKind::kWord || token.kind == sql::TokenKind::kQuotedName) &&
        equal_ignoring_case(token.unquoted(), name))
      return true;
  }
  return false;
}

std::string why_not_incremental(const sql::Select& select, std::string_view text) {
  if (const std::string function = changing_function(text); !function.empty())
    return fmt::format("it calls {}()", function);
  for (const std::string_view name : kVirtualColumns) {
    if (name != kVirtualColumns[0] && mentions(text, name)) return fmt::format("it reads {}", name);
  }
  std::string reason;
  const auto note = [&](bool holds, const char* what) {
    if (holds && reason.empty()) reason = std::string("it has ") + what;
  };
  const std::function<void(const sql::Expression&)> visit = [&](const sql::Expression& expression) {
    const bool is_in_table = (expression.is_call_of("in") || expression.is_call_of("notIn")) &&
                             expression.arguments.size() > 1 &&
                             expression.arguments[1].kind == sql::Expression::Kind::kName;
    note(expression.subquery || is_in_table, "a subquery");
    note(expression.window != nullptr, "a window function");
    std::ranges::for_each(expression.arguments, std::cref(visit));
  };
  note(std::ranges::any_of(
           select.joins, [](const auto& link) { return std::holds_alternative<sql::Join>(link); }),
       "a join");
  note((select.from && select.from->source.index() != 0) || !select.named_tables.empty(),
       "a subquery");
  note(select.having || select.qualify, "HAVING or QUALIFY");
  note(select.distinct, "DISTINCT");
  note(select.limit.count || select.limit.offset || !select.limit_keys.empty(), "LIMIT");
  note(std::ranges::any_of(select.order_by,
                           [](const sql::SortKey& key) { return key.fill != nullptr; }),
       "WITH FILL");
  std::ranges::for_each(select.named_values, visit);
  sql::for_each_expression(select, visit);
  return reason;
}

}  // namespace tallystick
