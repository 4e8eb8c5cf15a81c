#include "plan/matchers.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "functions/function.h"

namespace tallystick {
namespace {

using Kind = sql::Expression::Kind;

struct Match {
  std::size_t entry;
  std::string name;    ///< In the table.
  BoundColumn result;  ///< Its column is null while it is the entry's own.
};

class Matcher {
 public:
  Matcher(Scope& scope, ExpressionBinder& binder, BindContext& context)
      : scope_(scope), binder_(binder), context_(context) {}

  std::vector<BoundColumn> bind(const sql::Expression& star) {
    if (!star.qualifier.empty() && !scope_.has_table(star.qualifier))
      context_.fail_at(star.position, ErrorCode::kUnknownIdentifier,
                       fmt::format("There is no table {}.", excerpt(star.qualifier)));
    for (const std::size_t i : scope_.star(star.qualifier)) {
      const std::string& name = scope_.entries()[i].about.name;
      if (is_null(star.value) || fits(name, star.value))
        matches_.push_back({i, name, {{scope_.shown_name(i)}, nullptr}});
    }
    for (const sql::Expression& change : star.parameters) {
      for (const sql::Expression& item : change.arguments)
        change.name == "EXCEPT" ? leave_out(item)
                                : (change.name == "REPLACE" ? replace(item) : apply(item));
    }

    std::vector<std::size_t> unchanged;
    for (const Match& match : matches_) {
      if (!match.result.column) unchanged.push_back(match.entry);
    }
    scope_.use(unchanged);
    std::vector<BoundColumn> columns;
    for (const auto& [entry, name, result] : matches_) {
      BoundColumn& column = columns.emplace_back(result.column ? result : scope_.entries()[entry]);
      column.about.name = result.about.name;
      if (result.column) column.about.type = result.column->type;
    }
    return columns;
  }

 private:
  [[nodiscard]] bool fits(const std::string& name, const Value& pattern) const {
    return make_call("match", {make_literal(name), make_literal(pattern)}, context_.settings())
               ->value == Value(std::uint64_t{1});
  }

  void require_match(const std::string& name, sql::Position position) const {
    if (std::ranges::count(matches_, name, &Match::name) > 0) return;
    std::vector<std::string_view> names;
    for (const Match& match : matches_) names.push_back(match.name);
    context_.fail_at(
        position, ErrorCode::kUnknownIdentifier,
        fmt::format("There is no column {}.{}", excerpt(name), suggestion(name, names)));
  }

  void leave_out(const sql::Expression& item) {
    const bool is_pattern =
        item.kind == Kind::kLiteral && std::holds_alternative<std::string>(item.value);
    if (!is_pattern) require_match(item.name, item.position);
    std::erase_if(matches_, [&](const Match& match) {
      return is_pattern ? fits(match.name, item.value) : match.name == item.name;
    });
  }

  ExpressionPtr value_of(const Match& match) {
    return match.result.column ? match.result.column : scope_.column_of(match.entry);
  }

  void replace(const sql::Expression& item) {
    require_match(item.alias, item.position);
    for (Match& match : matches_) {
      if (match.name == item.alias)
        match.result.column = binder_.bind_with(item, {{match.name, value_of(match)}});
    }
  }

  /// A function's name, the same with its parameters, or a lambda.
  void apply(const sql::Expression& item) {
    sql::Expression parameter{Kind::kName, item.position, {}, "the column"};
    sql::Expression body = sql::make_call(item.name, item.position, {parameter});
    body.parameters = item.arguments;
    if (item.is_call_of("lambda") && item.arguments.size() == 2 &&
        item.arguments[0].arguments.size() == 1) {
      parameter = item.arguments[0].arguments[0];
      body = item.arguments[1];
    }
    for (Match& match : matches_) {
      match.result.column = binder_.bind_with(body, {{parameter.name, value_of(match)}});
      match.result.about.name = sql::to_text(body, [&](const sql::Expression& name) {
        return name.name == parameter.name ? match.result.about.name : name.name;
      });
    }
  }

  Scope& scope_;
  ExpressionBinder& binder_;
  BindContext& context_;
  std::vector<Match> matches_;
};

}  // namespace

std::vector<BoundColumn> bind_matcher(const sql::Expression& star, Scope& scope,
                                      ExpressionBinder& binder, BindContext& context) {
  return Matcher(scope, binder, context).bind(star);
}

}  // namespace tallystick
