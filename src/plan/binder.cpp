#include "plan/binder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/override.h"
#include "base/text.h"
#include "functions/function.h"
#include "functions/sort_key.h"
#include "plan/expression_binder.h"
#include "plan/fill_binder.h"
#include "plan/from_binder.h"
#include "plan/matchers.h"
#include "plan/set_operations.h"
#include "plan/subqueries.h"
#include "plan/subtotals.h"

namespace tallystick {
namespace {

using Kind = sql::Expression::Kind;

// A table that WITH names is bound wherever it is used, so a query can be far larger than its text.
constexpr std::size_t kMostSelects = 10'000;
constexpr std::size_t kDeepestSelect = 250;

/// Gives each distinct value one new column.
class ComputedColumns {
 public:
  explicit ComputedColumns(BindContext& context) : context_(context) {}

  ExpressionPtr add(const ExpressionPtr& value, const std::string& name) {
    ExpressionPtr& column = by_value_[value];
    if (!column) column = list_.emplace_back(context_.new_column(value->type, name), value).column;
    return column;
  }
  /// `expression` over these columns, where it has their values.
  [[nodiscard]] ExpressionPtr lift(const ExpressionPtr& expression) const {
    return substitute(expression, [&](const ExpressionPtr& part) {
      const auto found = part->is_literal() ? by_value_.end() : by_value_.find(part);
      return found != by_value_.end() ? found->second : nullptr;
    });
  }
  [[nodiscard]] const std::vector<Computed>& list() const { return list_; }

 private:
  BindContext& context_;
  ExpressionMap<ExpressionPtr> by_value_;
  std::vector<Computed> list_;
};

class SelectBinder {
 public:
  SelectBinder(const sql::Select& select, BindContext& context)
      : select_(select),
        context_(context),
        scope_(bind_from(select, context)),
        binder_(&scope_, context) {}

  BoundSelect bind(ExpressionBinder* outer) {
    binder_.learn_aliases(select_);
    for (const sql::Expression& column : select_.columns) bind_output(column);
    std::vector<ExpressionPtr> correlated;
    const ExpressionPtr where =
        select_.where ? binder_.bind_where(*select_.where, outer, correlated) : nullptr;
    const ComputedColumns keys = bind_keys();
    if (select_.having) {
      having_ = bind_condition(*select_.having);
      binder_.refuse_windows(having_.value, having_.position, "HAVING");
    }
    if (select_.qualify) qualify_ = bind_condition(*select_.qualify);
    bind_sort_keys();
    for (const sql::Expression& key : select_.limit_keys) {
      const ExpressionPtr value = by_position(key);
      limit_keys_.push_back({value ? value : binder_.bind(key), key.position});
    }

    Plan plan = scope_.take_plan();
    for (Lookup& lookup : binder_.lookups())
      join_lookup(std::move(lookup), plan, context_.settings());
    add_filter(where, plan);
    if (!correlated.empty()) return leave_correlated(std::move(plan), std::move(correlated));
    const std::vector<ExpressionPtr> totals = add_aggregation(plan, keys);
    for (WindowStep& window : std::exchange(binder_.windows(), {})) {
      window.for_each_value([&](const ExpressionPtr& value) { add_unnests_for(value, plan); });
      plan.add(std::move(window));
    }
    add_filter(std::exchange(qualify_.value, nullptr), plan);
    while (!binder_.unnests().empty()) {
      const ExpressionPtr column = binder_.unnests().front().column;  // The call drops its entry.
      add_unnests_for(column, plan);
    }
    if (select_.distinct) {
      ComputedColumns distinct(context_);
      for (const Output& output : outputs_) distinct.add(readable(output), output.about.name);
      const AggregateStep step{distinct.list()};
      restate_over(step, distinct,
                   "is in ORDER BY or LIMIT BY, but not in the list of SELECT DISTINCT");
      plan.add(step);
    }
    std::vector<BoundColumn> columns = add_projection_sort_and_limits(plan);
    return {std::move(plan), std::move(columns), totals};
  }

 private:
  struct Placed {
    ExpressionPtr value;
    sql::Position position = sql::kNoPosition;
  };
  struct Output : Placed {
    SourceColumn about;
  };
  struct SortKey : Placed {
    const sql::SortKey* written;
  };

  BoundSelect leave_correlated(Plan plan, std::vector<ExpressionPtr> conditions) {
    const LimitStep limit = bind_limit(select_.limit);
    if (!select_.group_by.empty() || select_.group_by_all || select_.having || select_.qualify ||
        select_.with_totals || !select_.limit_keys.empty() || !binder_.windows().empty() ||
        !binder_.unnests().empty() || !binder_.grouping_calls().empty() || limit.offset > 0 ||
        limit.count == 0 || (select_.limit.count && !select_.order_by.empty())) {
      context_.fail_at(
          select_.where.value_or(sql::Expression()).position, ErrorCode::kNotImplemented,
          "In a subquery that uses a column of the query around it, GROUP BY, HAVING, windows, "
          "arrayJoin, OFFSET and ORDER BY with LIMIT are not supported. Write it as a JOIN.");
    }
    const AggregateStep step{{}, {binder_.calls().begin(), binder_.calls().end()}};
    if (!step.calls.empty())
      restate_over(step, ComputedColumns(context_), "is not within an aggregate");
    BoundSelect bound{
        std::move(plan), {}, {}, Correlation{std::move(conditions), step.calls, limit.count == 1}};
    for (const Output& output : outputs_) bound.columns.push_back({output.about, output.value});
    return bound;
  }

  void bind_untuple(const sql::Expression& call) {
    check_argument_count("untuple", call.arguments.size(), 1, 1);
    const ExpressionPtr tuple = binder_.bind(call.arguments[0]);
    if (!tuple->type.is_tuple())
      context_.fail_at(call.position, ErrorCode::kIllegalArgumentType,
                       fmt::format("untuple takes a tuple, but this is {}.", tuple->type.name()));
    for (std::uint64_t i = 0; i < tuple->type.parts.size(); ++i) {
      const std::string field =
          tuple->type.field_names.empty() ? std::to_string(i + 1) : tuple->type.field_names[i];
      const ExpressionPtr value =
          make_call("tupleElement", {tuple, make_literal(i + 1)}, context_.settings());
      outputs_.push_back({{value, call.position},
                          {call.alias.empty() ? fmt::format("tupleElement({}, '{}')",
                                                            name_of(call.arguments[0]), field)
                                              : call.alias + '.' + field,
                           value->type}});
    }
  }

  [[nodiscard]] std::string name_of(const sql::Expression& column) const {
    return sql::to_text(column, [&](const sql::Expression& name) {
      const std::optional entry =
          scope_.has_table(name.qualifier) ? scope_.find(name, true) : std::nullopt;
      return entry ? scope_.shown_name(*entry) : name.name;
    });
  }

  void bind_output(const sql::Expression& column) {
    if (column.kind == Kind::kStar) {
      for (const auto& [about, value] : bind_matcher(column, scope_, binder_, context_))
        outputs_.push_back({{value, column.position}, about});
      return;
    }
    if (column.is_call_of("untuple")) {
      bind_untuple(column);
      return;
    }
    const ExpressionPtr value = binder_.bind(column);
    SourceColumn about{column.alias.empty() ? name_of(column) : column.alias, value->type};
    if (value->is_column()) {
      const auto origin = std::ranges::find(scope_.entries(), value, &Scope::Entry::column);
      if (origin != scope_.entries().end()) {
        about.note = origin->about.note;
        about.is_unclear = origin->about.is_unclear;
      }
    }
    outputs_.push_back({{value, column.position}, std::move(about)});
  }

  static const ExpressionPtr& readable(const Output& output) {
    if (output.about.refusal) throw Error(*output.about.refusal);
    return output.value;
  }

  Placed bind_condition(const sql::Expression& written) {
    return {as_condition(binder_.bind(written), written, context_), written.position};
  }

  /// A call of arrayJoin multiplies the rows as late as it can: just before its value is needed.
  void add_unnests_for(const ExpressionPtr& value, Plan& plan) {
    std::vector<Computed>& waiting = binder_.unnests();
    if (waiting.empty()) return;
    for_each_column(*value, [&](const Expression& column) {
      const auto found = std::ranges::find_if(
          waiting, [&](const Computed& one) { return one.column->column == column.column; });
      if (found == waiting.end()) return;
      const Computed unnest = std::move(*found);
      waiting.erase(found);
      add_unnests_for(unnest.value, plan);
      plan.add(UnnestStep{{unnest}});
    });
  }

  void add_filter(const ExpressionPtr& condition, Plan& plan) {
    if (!condition) return;
    add_unnests_for(condition, plan);
    plan.add(FilterStep{condition});
  }

  /// The column of the result that a bare number stands for, or null.
  [[nodiscard]] ExpressionPtr by_position(const sql::Expression& key) const {
    const auto* natural = std::get_if<std::uint64_t>(&key.value);
    const auto* whole = std::get_if<std::int64_t>(&key.value);
    if (key.kind != Kind::kLiteral || !key.alias.empty() ||
        (natural == nullptr && whole == nullptr))
      return nullptr;
    const std::uint64_t index = natural != nullptr ? *natural - 1 : outputs_.size() + *whole;
    if (index >= outputs_.size()) {
      context_.fail_at(key.position, ErrorCode::kBadArguments,
                       fmt::format("A column's position must be from 1 to {}.", outputs_.size()));
    }
    return readable(outputs_[index]);
  }

  ComputedColumns bind_keys() {
    ComputedColumns keys(context_);
    const auto add = [&](const ExpressionPtr& value) {
      binder_.refuse_windows(value, sql::kNoPosition, "GROUP BY");
      const ExpressionPtr column = keys.add(value, to_text(*value, context_.settings()));
      written_keys_.push_back(std::ranges::find(keys.list(), column, &Computed::column) -
                              keys.list().begin());
    };
    for (const sql::Expression& key : select_.group_by) {
      const ExpressionPtr value = by_position(key);
      if (value && binder_.has_aggregate(*value)) {
        context_.fail_at(
            key.position, ErrorCode::kIllegalAggregation,
            "The column at this position is an aggregate, which cannot stand in GROUP BY.");
      }
      add(value ? value : binder_.bind_per_row(key, "GROUP BY"));
    }
    if (!select_.group_by_all) return keys;
    const std::function<void(const ExpressionPtr&)> add_largest_parts =
        [&](const ExpressionPtr& value) {
          if (binder_.has_aggregate(*value) || binder_.has_window(*value)) {
            std::ranges::for_each(value->arguments, add_largest_parts);
          } else if (!value->is_literal()) {
            add(value);
          }
        };
    for (const Output& output : outputs_) add_largest_parts(readable(output));
    return keys;
  }

  void bind_sort_keys() {
    for (const sql::SortKey& key : select_.order_by) {
      const sql::Expression& written = key.expression;
      if (written.kind == Kind::kName && equal_ignoring_case(written.name, "ALL") &&
          !scope_.find(written, false)) {
        for (const Output& output : outputs_)
          sort_keys_.push_back({{readable(output), written.position}, &key});
      } else {
        const ExpressionPtr value = by_position(written);
        const ExpressionPtr bound = value ? value : binder_.bind(written);
        binder_.check_orderable(bound, written.position);
        sort_keys_.push_back({{bound, written.position}, &key});
      }
    }
  }

  /// With HAVING. Returns the values of the row of totals, if there is one.
  std::vector<ExpressionPtr> add_aggregation(Plan& plan, const ComputedColumns& keys) {
    AggregateStep step{keys.list(), {binder_.calls().begin(), binder_.calls().end()}};
    add_grouping_sets(select_, written_keys_, binder_.grouping_calls(), context_, step);
    const bool groups = !step.keys.empty() || !step.calls.empty() || !step.sets.empty();
    for (const Computed& key : step.keys) add_unnests_for(key.value, plan);
    for (const AggregateStep::Call& call : step.calls) {
      for (const ExpressionPtr& argument : call.arguments) add_unnests_for(argument, plan);
    }
    if (groups) restate_over(step, keys, "is neither in GROUP BY nor within an aggregate");
    const ExpressionPtr having = std::exchange(having_.value, nullptr);
    if (select_.with_totals) {
      if (!groups) fail(ErrorCode::kSyntaxError, "WITH TOTALS needs GROUP BY or an aggregate.");
      if (!binder_.windows().empty() || !binder_.unnests().empty())
        fail(ErrorCode::kNotImplemented,
             "WITH TOTALS is not supported before a window function or arrayJoin.");
      std::vector<ExpressionPtr> values;
      for (const Output& output : outputs_) values.push_back(readable(output));
      return add_grouping_with_totals(std::move(step), having, values, context_, plan);
    }
    if (groups) plan.add(std::move(step));
    add_filter(having, plan);
    return {};
  }

  /// Restates all that comes after a grouping over its keys and calls.
  void restate_over(const AggregateStep& step, const ComputedColumns& keys,
                    std::string_view complaint) {
    std::unordered_set<ColumnId> available;
    for (const Computed& key : step.keys) available.insert(key.column->column);
    for (const AggregateStep::Call& call : step.calls) available.insert(call.column->column);
    for (const ExpressionPtr& label : step.labels) available.insert(label->column);
    for (const Computed& unnest : binder_.unnests()) available.insert(unnest.column->column);
    for (const WindowStep& window : binder_.windows()) {
      for (const WindowStep::Call& call : window.calls) available.insert(call.column->column);
    }
    const auto lift_value = [&](ExpressionPtr& value, sql::Position position = sql::kNoPosition) {
      value = keys.lift(value);
      for_each_column(*value, [&](const Expression& column) {
        if (available.contains(column.column)) return;
        context_.fail_at(position, ErrorCode::kNotAnAggregate,
                         fmt::format("The column {} {}.", excerpt(column.name), complaint));
      });
    };
    const auto lift = [&](Placed& placed) { lift_value(placed.value, placed.position); };
    std::ranges::for_each(outputs_, lift);
    std::ranges::for_each(sort_keys_, lift);
    std::ranges::for_each(limit_keys_, lift);
    if (having_.value) lift(having_);
    if (qualify_.value) lift(qualify_);
    for (Computed& unnest : binder_.unnests()) lift_value(unnest.value);
    for (WindowStep& window : binder_.windows()) window.for_each_value(lift_value);
  }

  LimitStep bind_limit(const sql::Limit& limit) {
    return {limit.offset ? binder_.bind_count(*limit.offset, "OFFSET") : 0,
            limit.count ? binder_.bind_count(*limit.count, "LIMIT") : UINT64_MAX};
  }

  std::vector<BoundColumn> add_projection_sort_and_limits(Plan& plan) {
    ComputedColumns projection(context_);
    std::vector<BoundColumn> columns;
    columns.reserve(outputs_.size());
    for (const Output& output : outputs_) {
      const ExpressionPtr column = projection.add(output.value, output.about.name);
      columns.push_back(
          {output.about, make_column(column->column, column->type, output.about.name)});
      columns.back().about.is_virtual = false;
    }
    SortStep sort;
    for (const SortKey& key : sort_keys_) {
      const bool descending = key.written->descending;
      const bool nulls_first = key.written->nulls_first;
      sort.keys.push_back({projection.add(make_sort_key(key.value, descending, nulls_first),
                                          to_text(*key.value, context_.settings())),
                           descending, nulls_first});
    }
    LimitStep limit_by = bind_limit(select_.limit_by);
    for (const Placed& key : limit_keys_)
      limit_by.by.push_back(projection.add(key.value, to_text(*key.value, context_.settings())));
    LimitStep limit = bind_limit(select_.limit);
    if (select_.with_ties) limit.ties = sort.keys;
    plan.add(ProjectStep{projection.list()});
    std::vector<const sql::SortKey*> written;
    for (const SortKey& key : sort_keys_) written.push_back(key.written);
    std::optional<FillStep> fill =
        bind_fill(select_, written, sort.keys, columns, binder_, context_);
    if (!sort.keys.empty()) plan.add(std::move(sort));
    if (fill) plan.add(std::move(*fill));
    if (!limit_by.by.empty()) plan.add(std::move(limit_by));
    if (select_.limit.count || select_.limit.offset) plan.add(std::move(limit));
    return columns;
  }

  const sql::Select& select_;
  BindContext& context_;
  Scope scope_;
  ExpressionBinder binder_;
  std::vector<Output> outputs_;
  Placed having_;
  Placed qualify_;
  std::vector<SortKey> sort_keys_;
  std::vector<Placed> limit_keys_;
  std::vector<std::size_t> written_keys_;
};

BoundSelect bind_any(const sql::Select& select, BindContext& context, ExpressionBinder* outer) {
  BindContext::Attempt& attempt = context.attempt;
  const Override deeper(attempt.select_depth, attempt.select_depth + 1);
  if (++attempt.selects > kMostSelects || attempt.select_depth > kDeepestSelect) {
    fail(ErrorCode::kQueryTooBig,
         "With its views and the tables of WITH written out, a statement may have at most {} "
         "queries, nested {} deep.",
         kMostSelects, kDeepestSelect);
  }
  const Definitions own{select.named_tables, select.named_values, context.definitions};
  const Override visible(context.definitions, &own);
  return select.operands.empty() ? SelectBinder(select, context).bind(outer)
                                 : bind_set_operation(select, context);
}

}  // namespace

BoundSelect bind_subquery(const sql::Select& select, BindContext& context,
                          ExpressionBinder* outer) {
  BoundSelect bound = bind_any(select, context, outer);
  if (!bound.totals.empty())
    fail(ErrorCode::kNotImplemented, "WITH TOTALS is not supported in a subquery.");
  return bound;
}

Query bind_select(const sql::Select& select, BindContext& context) {
  return to_query(bind_any(select, context, nullptr));
}

Query to_query(BoundSelect bound) {
  Query query{std::move(bound.plan), {}, std::move(bound.totals)};
  for (const BoundColumn& entry : bound.columns) {
    if (entry.about.refusal) throw Error(*entry.about.refusal);
    query.columns.push_back(entry.column);
  }
  if (query.columns.empty()) fail(ErrorCode::kIncorrectData, "The table has no columns.");
  return query;
}

BoundSelect bind_whole(std::shared_ptr<Source> source, std::string name, BindContext& context) {
  Scope scope(context);
  scope.add_table(std::move(source), std::move(name), "");
  const std::vector<std::size_t> all = scope.star("");
  scope.use(all);
  BoundSelect bound;
  for (const std::size_t i : all) bound.columns.push_back(scope.entries()[i]);
  bound.plan = scope.take_plan();
  return bound;
}

std::vector<SourceColumn> describe_table(const sql::Table& table, BindContext& context) {
  Scope scope(context);
  bind_table(table, context, scope);
  const std::vector<std::size_t> all = scope.star("");
  scope.use(all);
  std::vector<SourceColumn> columns;
  for (const std::size_t i : all) columns.push_back(scope.entries()[i].about);
  return columns;
}

}  // namespace tallystick
