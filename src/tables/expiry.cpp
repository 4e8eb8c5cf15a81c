#include "tables/expiry.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>
#include "base/text.h"
#include "plan/run_query.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "tables/mutations.h"

namespace tallystick {
namespace {

constexpr std::size_t kMostRules = 100;

/// The SQL for one rule of a table.
class Rule {
 public:
  Rule(const Definition& table, std::size_t position, BindContext& context)
      : table_(table), rule_(table.expiries[position]), number_(position + 1), context_(context) {}

  [[nodiscard]] RowChange change() const {
    RowChange change{[*this](std::span<const std::string> columns, const TablePtr& rows) {
      return bind(fmt::format("SELECT {} WHERE {}", fmt::join(columns, ", "), chosen()), rows);
    }};
    if (!rule_.group_by.empty())
      change.replace = [*this](const TablePtr& found) { return grouped(found); };
    change.is_expiry = true;
    return change;
  }

  [[nodiscard]] bool has_work(const TablePtr& rows) const {
    bool has_rows = false;
    for_each_batch(to_query(bind(fmt::format("SELECT 1 WHERE {} LIMIT 1", due()), rows)), context_,
                   [&](const Batch&) { has_rows = true; });
    return has_rows;
  }

 private:
  [[nodiscard]] BoundSelect bind(const std::string& text, const TablePtr& rows) const {
    return bind_stored_query(table_, text, {rows}, context_);
  }

  [[nodiscard]] std::string expired() const {
    return fmt::format("({}) <= now() AND ({})", rule_.when,
                       rule_.where.empty() ? "1" : rule_.where);
  }
  [[nodiscard]] std::string due() const {
    return rule_.group_by.empty() ? expired()
                                  : fmt::format("{} AND _rolled < {}", expired(), number_);
  }

  /// A group's earlier row joins its later ones, unless that would make an average of averages or
  /// the like.
  [[nodiscard]] std::string chosen() const {
    const bool may_repeat = std::ranges::all_of(rule_.assignments, [&](const auto& assignment) {
      const sql::Expression& call =
          std::get<sql::Select>(parse_stored("SELECT " + assignment.second, context_).body)
              .columns[0];
      const std::string function = to_lower(call.name);
      return call.arguments.size() == 1 && call.arguments[0].kind == sql::Expression::Kind::kName &&
             call.arguments[0].name == assignment.first &&
             (function == "sum" || function == "min" || function == "max" || function == "any" ||
              function.ends_with("mergestate"));
    });
    if (rule_.group_by.empty() || !may_repeat) return due();
    return fmt::format(
        "{0} AND (_rolled < {1} OR (_rolled = {1} AND ({2}) IN (SELECT {2} FROM {3} WHERE {4})))",
        expired(), number_, fmt::join(rule_.group_by, ", "), table_.name.text(), due());
  }

  [[nodiscard]] NewRows grouped(const TablePtr& found) const {
    std::map<std::size_t, std::string> values;
    for (const auto& [name, text] : rule_.assignments) values[table_.require_column(name)] = text;
    for (std::size_t i = 0; i < table_.columns.size(); ++i) {
      const ColumnDefinition& column = table_.columns[i];
      if (column.kind != ColumnKind::kHidden)
        values.emplace(i, fmt::format("{}({})", merging_function(table_, column).text(),
                                      in_quotes(column.name, '`')));
    }
    std::vector<std::string> names = {"_rolled"};
    std::string list = fmt::format("toUInt8({})", number_);
    for (const auto& [position, text] : values) {
      names.push_back(table_.columns[position].name);
      list += ", " + text;
    }
    return as_rows_for(bind(fmt::format("SELECT {} GROUP BY _partition_id, {}", list,
                                        fmt::join(rule_.group_by, ", ")),
                            found),
                       names, table_, context_);
  }

  const Definition& table_;
  const sql::Expiry& rule_;
  std::size_t number_;
  BindContext& context_;
};

}  // namespace

void check_expiries(const TablePtr& table, BindContext& context) {
  const Definition& about = *table->about;
  if (about.expiries.size() > kMostRules)
    fail(ErrorCode::kQueryTooBig, "TTL may have at most {} rules.", kMostRules);
  for (std::size_t i = 0; i < about.expiries.size(); ++i) {
    const sql::Expiry& rule = about.expiries[i];
    const ExpressionPtr when = bind_stored_value(about, rule.when, context);
    if (!when->type.is_temporal() || when->is_literal())
      fail(ErrorCode::kBadArguments,
           "TTL needs a date or a time that follows from the row, but {} is {}.",
           excerpt(rule.when), when->is_literal() ? "a constant" : when->type.name());
    if (!rule.where.empty()) std::ignore = bind_stored_value(about, rule.where, context);
    if (rule.group_by.empty()) continue;
    if (about.chooses_rows())
      fail(ErrorCode::kNotImplemented,
           "TTL with GROUP BY is not supported in a Replacing or Collapsing table.");
    Rule(about, i, context).change().replace(table);
  }
}

bool has_expired_rows(const TablePtr& table, BindContext& context) {
  for (std::size_t i = 0; i < table->about->expiries.size(); ++i) {
    if (Rule(*table->about, i, context).has_work(table)) return true;
  }
  return false;
}

void expire_rows(ReservedTable& reserved) {
  const DefinitionPtr table = reserved.about();
  for (std::size_t i = 0; i < table->expiries.size(); ++i) {
    if (const Rule rule(*table, i, reserved.context()); rule.has_work(reserved.table()))
      change_rows(reserved, rule.change());
  }
}

}  // namespace tallystick
