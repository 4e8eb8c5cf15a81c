#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "plan/scope.h"
#include "plan/subqueries.h"

namespace tallystick {

/// Binds the expressions of one SELECT to the columns of its FROM. A call of an aggregate, a window
/// function or arrayJoin becomes a column, and is kept for the step that will compute it.
///
/// As in ClickHouse, an alias may be given and used anywhere, and hides a column of its name.
class ExpressionBinder {
 public:
  using Locals = std::vector<std::pair<std::string, ExpressionPtr>>;

  /// Without a scope, only constants bind.
  ExpressionBinder(Scope* scope, BindContext& context) : scope_(scope), context_(context) {}

  /// Call it before binding any of its expressions.
  void learn_aliases(const sql::Select& select);

  [[nodiscard]] ExpressionPtr bind(const sql::Expression& expression);
  /// With some names standing for these values, whatever else has those names.
  [[nodiscard]] ExpressionPtr bind_with(const sql::Expression& expression, Locals locals);
  /// Its parts that use the columns of `outer`, which may be null, go to `correlated` instead. Null
  /// if no other is left.
  [[nodiscard]] ExpressionPtr bind_where(const sql::Expression& where, ExpressionBinder* outer,
                                         std::vector<ExpressionPtr>& correlated);
  /// For a place such as "WHERE", where no aggregate may stand.
  [[nodiscard]] ExpressionPtr bind_per_row(const sql::Expression& expression,
                                           std::string_view place);
  [[nodiscard]] ExpressionPtr bind_constant(const sql::Expression& expression,
                                            std::string_view what);
  [[nodiscard]] std::uint64_t bind_count(const sql::Expression& expression, std::string_view what);

  [[nodiscard]] std::span<const AggregateStep::Call> calls() const { return calls_; }
  [[nodiscard]] std::vector<WindowStep>& windows() { return windows_; }
  /// To be joined to the rows of FROM, in this order.
  [[nodiscard]] std::vector<Lookup>& lookups() { return lookups_; }
  /// Each may use those before it.
  [[nodiscard]] std::vector<Computed>& unnests() { return unnests_; }
  /// An aggregate over arguments that may hold aggregates. It gets no column.
  [[nodiscard]] AggregateStep::Call resolve_aggregate(const sql::Expression& call);
  /// Throws if a window function stands in `value`.
  void refuse_windows(const ExpressionPtr& value, sql::Position position,
                      std::string_view place) const;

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
  [[nodiscard]] bool has_window(const Expression& expression) const;
  /// Throws if `value` is a column whose order as text would mislead.
  void check_orderable(const ExpressionPtr& value, sql::Position position) const;

 private:
  struct Alias {
    const sql::Expression* definition;
    ExpressionPtr value;
    bool is_being_bound = false;
  };

  void learn_aliases(const sql::Expression& expression);
  ExpressionPtr bind_unaliased(const sql::Expression& expression);
  ExpressionPtr bind_call(const sql::Expression& call);
  ExpressionPtr bind_outer_name(const sql::Expression& name);
  ExpressionPtr bind_in(const sql::Expression& call);
  [[nodiscard]] const sql::Expression* find_lambda(const std::string& name) const;
  ExpressionPtr bind_lambda_call(const sql::Expression& call, const sql::Expression& lambda);
  ExpressionPtr bind_with_lambda(const sql::Expression& call, const sql::Expression& lambda);
  ExpressionPtr bind_array_join(const sql::Expression& call);
  ExpressionPtr bind_window_call(const sql::Expression& call);
  void refuse_lambda_parameters(const ExpressionPtr& value, const sql::Expression& call) const;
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
  const sql::Select* select_ = nullptr;
  Locals locals_;
  std::unordered_map<const sql::Expression*, ExpressionPtr> outer_values_;
  std::unordered_set<ColumnId> lambda_columns_;

  std::vector<AggregateStep::Call> calls_;
  std::unordered_multimap<std::uint64_t, std::pair<std::string, std::size_t>> calls_by_hash_;
  std::vector<GroupingCall> grouping_calls_;
  std::unordered_set<ColumnId> aggregate_columns_;
  std::vector<WindowStep> windows_;
  std::unordered_map<std::string, ExpressionPtr> window_calls_;
  std::unordered_set<ColumnId> window_columns_;
  std::vector<Computed> unnests_;
  std::vector<Lookup> lookups_;

  // While WHERE is being bound:
  ExpressionBinder* outer_ = nullptr;
  std::unordered_set<ColumnId> outer_columns_;
  std::unordered_set<const sql::Expression*> conjuncts_;  ///< Those that may become joins.
};

/// What was given for {name:Type}.
[[nodiscard]] const std::string& parameter_text(const sql::Expression& parameter,
                                                const BindContext& context);
/// `value` as a UInt8. Throws unless it is a number.
[[nodiscard]] ExpressionPtr as_condition(const ExpressionPtr& value, const sql::Expression& written,
                                         const BindContext& context);
/// `value` as an array. Throws unless it is one, or a map.
[[nodiscard]] ExpressionPtr as_array(const ExpressionPtr& value, const sql::Expression& written,
                                     const BindContext& context);

}  // namespace tallystick
