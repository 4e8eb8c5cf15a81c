#include "sql/window_parser.h"

#include "sql/expression_parser.h"

namespace tallystick::sql {
namespace {

using enum Window::Bound::Kind;

Window::Bound parse_bound(TokenStream& tokens, std::string_view unbounded_side) {
  if (tokens.accept("CURRENT ROW")) return {kCurrentRow, {}};
  if (tokens.accept("UNBOUNDED")) {
    tokens.require(unbounded_side);
    return {kUnbounded, {}};
  }
  Expression offset = parse_expression(tokens);
  if (tokens.accept("FOLLOWING")) return {kFollowing, std::move(offset)};
  tokens.require("PRECEDING");
  return {kPreceding, std::move(offset)};
}

}  // namespace

Window parse_window(TokenStream& tokens) {
  Window window;
  tokens.require("(");
  tokens.refuse({"GROUPS"});
  if (!tokens.sees("PARTITION") && !tokens.sees("ORDER") && !tokens.sees("ROWS") &&
      !tokens.sees("RANGE") && !tokens.sees(")"))
    window.base = tokens.take_name("PARTITION BY, ORDER BY, a frame or a window");
  if (tokens.accept("PARTITION BY")) {
    do window.partition_by.push_back(parse_expression(tokens));
    while (tokens.accept(","));
  }
  if (tokens.accept("ORDER BY")) {
    do window.order_by.push_back(parse_sort_key(tokens));
    while (tokens.accept(",") && !window.order_by.back().fill);
    if (window.order_by.back().fill)
      tokens.fail_here(ErrorCode::kSyntaxError, "A window cannot have WITH FILL.");
  }
  if (const bool is_range = tokens.accept("RANGE"); is_range || tokens.accept("ROWS")) {
    const bool has_end = tokens.accept("BETWEEN");
    Window::Frame frame{is_range, parse_bound(tokens, "PRECEDING"), {kCurrentRow, {}}};
    if (has_end) {
      tokens.require("AND");
      frame.end = parse_bound(tokens, "FOLLOWING");
    }
    window.frame = std::move(frame);
  }
  tokens.refuse({"GROUPS", "EXCLUDE"});
  tokens.require(")");
  return window;
}

}  // namespace tallystick::sql
