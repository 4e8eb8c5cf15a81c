#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "plan/scope.h"

namespace tallystick {

/// Binds the expressions of one SELECT to the columns of its FROM. An aggregate call becomes a
/// column, and is kept in calls().
///
/// As in ClickHouse, an alias may be given and used anywhere, and hides a column of its name.
class ExpressionBinder {
 public:
  /// Without a scope, only constants bind.
  ExpressionBinder(Scope* scope, BindContext& context) : scope_(scope), context_(context) {}

  /// Call it for all expressions before binding any.
  void learn_aliases(const sql::Expression& expression);

  [[nodiscard]] ExpressionPtr bind(const sql::Expression& expression);
  /// For a place such as "WHERE", where no aggregate may stand.
  [[nodiscard]] ExpressionPtr bind_per_row(const sql::Expression& expression,
                                           std::string_view place);
  [[nodiscard]] ExpressionPtr bind_constant(const sql::Expression& expression,
                                            std::string_view what);
  [[nodiscard]] std::uint64_t bind_count(const sql::Expression& expression, std::string_view what);

  [[nodiscard]] std::span<const AggregateStep::Call> calls() const { return calls_; }
  /// The calls of grouping(), each with its column and the keys that it asks about.
  struct GroupingCall {
    ExpressionPtr column;
    std::vector<ExpressionPtr> keys;
    sql::Position position;
  };
  [[nodiscard]] std::span<const GroupingCall> grouping_calls() const { return grouping_calls_; }
  [[nodiscard]] bool is_aggregate(ColumnId column) const {
    return aggregate_columns_.contains(column);
  }
  [[nodiscard]] bool has_aggregate(const Expression& expression) const;
  /// Throws if `value` is a column whose order as text would mislead.
  void check_orderable(const ExpressionPtr& value, sql::Position position) const;

 private:
  struct Alias {
    const sql::Expression* definition;
    ExpressionPtr value;
    bool is_being_bound = false;
  };

  ExpressionPtr bind_unaliased(const sql::Expression& expression);
  ExpressionPtr bind_alias(const std::string& name, sql::Position position);
  ExpressionPtr bind_name(const sql::Expression& name);
  ExpressionPtr bind_column(const sql::Expression& name, bool exactly);
  ExpressionPtr bind_parameter(const sql::Expression& parameter);
  ExpressionPtr bind_function(const sql::Expression& call);
  ExpressionPtr bind_field(const sql::Expression& name);
  ExpressionPtr bind_aggregate_call(const sql::Expression& call);
  ExpressionPtr bind_grouping_call(const sql::Expression& call);
  AggregateName bind_aggregate_name(const sql::Expression& call);
  [[noreturn]] void fail_unknown_name(const sql::Expression& name) const;
  [[noreturn]] void fail_unknown_function(const sql::Expression& call) const;
  [[noreturn]] void fail_call(const Error& error, const sql::Expression& call,
                              std::span<const ExpressionPtr> arguments) const;

  Scope* scope_;
  BindContext& context_;
  std::unordered_map<std::string, Alias> aliases_;
  std::string_view innermost_alias_;
  bool is_per_row_ = false;
  std::size_t depth_ = 0;

  std::vector<AggregateStep::Call> calls_;
  std::unordered_multimap<std::uint64_t, std::pair<std::string, std::size_t>> calls_by_hash_;
  std::vector<GroupingCall> grouping_calls_;
  std::unordered_set<ColumnId> aggregate_columns_;
};

}  // namespace tallystick
