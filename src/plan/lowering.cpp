#include "plan/lowering.h"

#include <algorithm>

#include "exec/aggregation.h"
#include "exec/fill.h"
#include "exec/limits.h"
#include "exec/sort.h"
#include "exec/spool.h"
#include "exec/streaming_stages.h"
#include "exec/unnest.h"
#include "plan/conditions.h"
#include "plan/top_lists.h"

namespace tallystick {
namespace {

/// Values that are to be the columns of a batch, each once unless it is added by force.
struct Inputs {
  std::size_t add(const ExpressionPtr& value) {
    positions.emplace(value, values.size());
    types.push_back(values.emplace_back(value)->type);
    return values.size() - 1;
  }
  std::size_t place(const ExpressionPtr& value) {
    const auto known = positions.find(value);
    return known != positions.end() ? known->second : add(value);
  }

  std::vector<ExpressionPtr> values;
  std::vector<DataType> types;
  ExpressionMap<std::size_t> positions;
};

/// Builds the pipeline that gives the rows of one plan. Those that must run first go to `done`.
class Lowering {
 public:
  Lowering(const Plan& plan, std::vector<Pipeline>& done, QueryContext& context)
      : done_(done), context_(context) {
    visit(plan);
  }

  [[nodiscard]] const std::vector<ExpressionPtr>& layout() const { return layout_; }

  void write(const Query& query, std::shared_ptr<Stage> rows, std::shared_ptr<Stage> totals) {
    compute(query.columns);
    add("Write", std::move(rows));
    if (totals_) {
      start_pipeline("Merge totals", totals_);
      layout_ = totals_layout_;
      compute(query.totals);
      add("Write", std::move(totals));
    }
    done_.push_back(std::move(open_));
  }

  void operator()(const ScanStep& scan) {
    open_ = {"Read " + scan.name,
             [&scan, &settings = context_.settings()] {
               return scan.source->scan(with_joined_keys(scan, settings));
             },
             scan.counts_progress,
             {}};
    for (std::size_t i = 0; i < scan.request.ids.size(); ++i) {
      const SourceColumn& column = scan.source->columns()[scan.request.columns[i]];
      layout_.push_back(make_column(scan.request.ids[i], column.type, column.name));
    }
  }

  void operator()(const FilterStep& filter) {
    const Columns kept = wanted_of(layout_);
    add("Filter", make_filter(filter.condition, ids_of(layout_), ids_of(kept)));
    layout_ = kept;
  }

  void operator()(const UnionStep& all) {
    const auto values_over = [&](std::size_t input) {
      Columns values;
      for (const UnionStep::Output& output : all.outputs) values.push_back(output.values[input]);
      return values;
    };
    end_order();
    compute(values_over(0));
    add("Union", make_passage());
    for (std::size_t i = 1; i < plan_->inputs.size(); ++i) {
      Lowering other(plan_->inputs[i], done_, context_);
      other.end_order();
      other.compute(values_over(i));
      open_.steps.back().later.push_back(std::move(other.open_));
    }
    layout_ = columns_of(all.outputs);
    forget_order();
  }

  void operator()(const JoinStep& join) {
    end_order();
    Lowering right(plan_->inputs[1], done_, context_);
    JoinPlan plan{.key_count = join.keys.size(),
                  .condition = conjunction(join.conditions, context_.settings()),
                  .matches = join.matches,
                  .nearest = join.nearest};
    plan.left.keeps_unmatched = join.keeps_left;
    plan.right.keeps_unmatched = join.keeps_right;

    std::set<ColumnId> tested;
    if (plan.condition)
      for_each_column(*plan.condition,
                      [&](const Expression& column) { tested.insert(column.column); });
    Columns outputs;
    for (std::size_t i = 0; i < join.keys.size(); ++i) {
      if (!join.keys[i].column || !is_wanted(join.keys[i].column)) continue;
      plan.outputs.push_back({outputs.emplace_back(join.keys[i].column)->type, i, i});
    }
    for (const bool is_left : {true, false}) {
      Lowering& input = is_left ? *this : right;
      JoinPlan::Side& side = is_left ? plan.left : plan.right;
      Inputs values;
      for (const JoinStep::Key& key : join.keys) values.add(is_left ? key.left : key.right);
      if (join.nearest_of) values.add(is_left ? join.nearest_of->left : join.nearest_of->right);
      side.layout.assign(values.values.size(), UINT32_MAX);
      for (const ExpressionPtr& column : input.layout_) {
        if (!is_wanted(column) && !tested.contains(column->column)) continue;
        side.layout.push_back(column->column);
        const std::optional position = values.add(column);
        if (!is_wanted(column)) continue;
        const bool gets_nulls = join.fills_nulls && (is_left ? join.keeps_right : join.keeps_left);
        const DataType type = column->type.or_null(gets_nulls && column->type.can_be_null());
        outputs.push_back(make_column(column->column, type, column->name));
        plan.outputs.push_back(
            {type, is_left ? position : std::nullopt, is_left ? std::nullopt : position});
      }
      side.types = values.types;
      input.compute(values.values);
    }

    const JoinStages stages = make_join(std::move(plan), context_);
    for (std::size_t i = 0; i < join.keys.size(); ++i) {
      if (join.keys[i].held) right.add("Note keys", make_key_noter(join.keys[i].held, i));
    }
    right.add("Hold for join", stages.build);
    done_.push_back(std::move(right.open_));
    add("Join", stages.probe);
    open_.steps.back().later.push_back({"Rest of join", stages.rest, false, {}});
    layout_ = outputs;
    forget_order();
  }

  void operator()(const UnnestStep& unnest) {
    Columns values = wanted_of(layout_);
    Columns outputs = values;
    std::vector<DataType> types;
    for (const Computed& array : unnest.arrays) {
      types.push_back(values.emplace_back(array.value)->type);
      outputs.push_back(array.column);
    }
    compute(values);
    add("Unnest", make_unnest(std::move(types), unnest.keeps_empty));
    layout_ = outputs;
  }

  void operator()(const WindowStep& window) {
    if (window.calls.empty()) return;
    WindowPlan plan{.key_count = window.partition.size()};
    Inputs inputs;
    for (const ExpressionPtr& key : window.partition) inputs.add(key);
    for (const auto& [value, descending, nulls_first] : window.order)
      plan.order.push_back({inputs.place(value), descending, nulls_first});
    Columns outputs = wanted_of(layout_);
    for (const ExpressionPtr& column : outputs) plan.kept.push_back(inputs.place(column));
    for (const WindowStep::Call& call : window.calls) {
      WindowPlan::Call& lowered = plan.calls.emplace_back(call.function);
      for (const ExpressionPtr& argument : call.arguments)
        lowered.arguments.push_back(inputs.place(argument));
      outputs.push_back(call.column);
    }
    plan.input = inputs.types;
    compute(inputs.values);
    if (is_sorted_ || (window.partition.empty() && window.order.empty()))
      add("Keep order", make_ordering());
    add_blocking("Collect", "Window", make_window(std::move(plan), context_));
    layout_ = outputs;
    forget_order();
  }

  void operator()(const ProjectStep& projection) {
    std::vector<ExpressionPtr> values;
    values.reserve(projection.columns.size());
    for (const Computed& computed : projection.columns) values.push_back(computed.value);
    compute(values);
    layout_ = columns_of(projection.columns);
    for (std::size_t i = 0; i < sorted_by_.size(); ++i) {
      const auto same = std::ranges::find_if(projection.columns, [&](const Computed& computed) {
        return is_column(computed.value, sorted_by_[i]);
      });
      same != projection.columns.end() ? void(sorted_by_[i] = same->column->column)
                                       : sorted_by_.resize(i);
    }
  }

  void operator()(const AggregateStep& aggregation) {
    std::vector<Computed> keys = aggregation.keys;
    const std::size_t sorted_keys = may_stream(aggregation) ? put_sorted_first(keys) : 0;
    const auto [plan, values] = plan_aggregation(keys, aggregation.calls);
    compute(values);
    layout_ = layout_of(keys, aggregation.calls);
    layout_.insert(layout_.end(), aggregation.labels.begin(), aggregation.labels.end());
    is_sorted_ = is_sorted_ || aggregation.merges_table;
    const bool goes_by_splits = aggregation.has_groups_within_splits && may_stream(aggregation);
    if (sorted_keys == 0 && !goes_by_splits) keep_order_for(plan);
    forget_order();
    if (goes_by_splits) {
      add("Group each range",
          make_split_aggregation(plan, aggregation.has_adjacent_rows, context_));
    } else if (sorted_keys > 0) {
      add("Group sorted rows", make_streaming_aggregation(plan, sorted_keys, context_));
    } else if (top_list_ && top_list_->grouping == &aggregation) {
      add_blocking("Group", "Merge groups",
                   make_top_aggregation(plan, top_list_->top, open_, context_));
    } else {
      add_blocking("Group", "Merge groups",
                   aggregation.sets.empty() ? make_aggregation(plan, context_)
                                            : make_grouping_sets(plan, aggregation.sets, context_));
    }
  }

  void operator()(const TotalsStep& totals) {
    const auto [plan, values] = plan_aggregation({}, totals.calls);
    keep_order_for(plan);
    totals_ = make_aggregation(plan, context_);
    totals_layout_ = layout_of({}, totals.calls);
    add("Total", make_side_branch(make_projection(values, ids_of(layout_)), totals_));
  }

  void operator()(const SortStep& sort) {
    add_blocking(sort.limit ? "Keep top rows" : "Collect", "Sort",
                 make_sort(types(), sort_columns(sort.keys), sort.limit, sort.bound, context_));
    is_sorted_ = true;
    sorted_by_.clear();
    for (const SortStep::Key& key : sort.keys) sorted_by_.push_back(key.column->column);
  }

  void operator()(const FillStep& fill) {
    FillPlan plan{types(),
                  ids_of(layout_),
                  position_of(fill.key.column),
                  {},
                  fill.key.descending,
                  fill.key.nulls_first,
                  fill.from->value,
                  fill.to->value,
                  fill.next};
    for (const ExpressionPtr& column : fill.groups) plan.groups.push_back(position_of(column));
    for (const auto& [column, value] : fill.interpolated) {
      if (position_of(column) < layout_.size())
        plan.interpolated.emplace_back(position_of(column), value);
    }
    add("Fill", make_fill(std::move(plan)));
    sorted_by_.clear();
  }

  void operator()(const LimitStep& limit) {
    std::vector<std::size_t> keys;
    std::vector<DataType> types;
    for (const ExpressionPtr& key : limit.by) {
      keys.push_back(position_of(key));
      types.push_back(key->type);
    }
    add("Limit", keys.empty() ? make_limit(limit.offset, limit.count, sort_columns(limit.ties),
                                           totals_ != nullptr)
                              : make_limit_by(limit.offset, limit.count, keys, types));
  }

 private:
  using Columns = std::vector<ExpressionPtr>;

  static ColumnLayout ids_of(const Columns& columns) {
    ColumnLayout ids;
    for (const ExpressionPtr& column : columns) ids.push_back(column->column);
    return ids;
  }

  template <typename Items>
  static Columns columns_of(const Items& items) {
    Columns columns;
    for (const auto& item : items) columns.push_back(item.column);
    return columns;
  }

  [[nodiscard]] std::vector<DataType> types() const {
    std::vector<DataType> types;
    for (const ExpressionPtr& column : layout_) types.push_back(column->type);
    return types;
  }

  [[nodiscard]] bool is_wanted(const ExpressionPtr& column) const {
    return !plan_->wanted || plan_->wanted->contains(column->column);
  }

  [[nodiscard]] Columns wanted_of(Columns columns) const {
    std::erase_if(columns, [&](const ExpressionPtr& column) { return !is_wanted(column); });
    return columns;
  }

  void forget_order() {
    is_sorted_ = false;
    sorted_by_.clear();
  }

  /// Leaves a pipeline in which no step needs order.
  void end_order() {
    if (std::ranges::none_of(open_.steps, &Stage::needs_order, &Pipeline::Step::stage)) return;
    add_blocking("Keep rows", "Read kept rows",
                 std::make_shared<Spool>(types(), std::make_shared<Workspace>(context_, 0, 1)));
  }

  static bool is_column(const ExpressionPtr& value, ColumnId id) {
    return value->is_column() && value->column == id;
  }

  [[nodiscard]] std::size_t position_of(const ExpressionPtr& column) const {
    return std::ranges::find(layout_, column->column, &Expression::column) - layout_.begin();
  }

  [[nodiscard]] std::vector<SortColumn> sort_columns(std::span<const SortStep::Key> keys) const {
    std::vector<SortColumn> columns;
    for (const SortStep::Key& key : keys)
      columns.push_back({position_of(key.column), key.descending, key.nulls_first});
    return columns;
  }

  void keep_order_for(const AggregationPlan& plan) {
    if (!is_sorted_ || !plan.depends_on_order()) return;
    add("Keep order", make_ordering());
    is_sorted_ = false;
  }

  /// A streamed group could not spill its distinct rows.
  [[nodiscard]] bool may_stream(const AggregateStep& aggregation) const {
    return context_.settings().use_streaming_grouping && aggregation.sets.empty() &&
           std::ranges::none_of(aggregation.calls, [](const auto& call) {
             return call.aggregate.over_distinct_rows != nullptr;
           });
  }

  /// Returns how many of the keys the rows are sorted by.
  std::size_t put_sorted_first(std::span<Computed> keys) const {
    std::size_t count = 0;
    for (const ColumnId id : sorted_by_) {
      const auto key = std::ranges::find_if(
          keys.subspan(count), [&](const Computed& one) { return is_column(one.value, id); });
      if (key == keys.end()) break;
      std::swap(*key, keys[count++]);
    }
    return count;
  }

  /// With the values that must be the columns of its batches.
  static std::pair<AggregationPlan, std::vector<ExpressionPtr>> plan_aggregation(
      std::span<const Computed> keys, std::span<const AggregateStep::Call> calls) {
    AggregationPlan plan;
    Inputs inputs;
    for (const Computed& key : keys) plan.keys.push_back(inputs.place(key.value));
    for (const AggregateStep::Call& call : calls) {
      AggregationPlan::Call& lowered = plan.calls.emplace_back(call.aggregate, call.column->name);
      for (const ExpressionPtr& argument : call.arguments)
        lowered.arguments.push_back(inputs.place(argument));
    }
    plan.input = inputs.types;
    return {std::move(plan), std::move(inputs.values)};
  }

  static Columns layout_of(std::span<const Computed> keys,
                           std::span<const AggregateStep::Call> calls) {
    Columns layout = columns_of(keys);
    for (const AggregateStep::Call& call : calls) layout.push_back(call.column);
    return layout;
  }

  /// A step lowers any further inputs itself.
  void visit(const Plan& plan) {
    if (const auto* sort = std::get_if<SortStep>(&plan.step)) {
      if (const std::optional list = find_top_list(plan, sort->limit.value_or(0))) top_list_ = list;
    }
    if (!plan.inputs.empty()) visit(plan.inputs[0]);
    plan_ = &plan;
    std::visit(*this, plan.step);
  }

  void add(std::string name, std::shared_ptr<Stage> stage) {
    open_.steps.push_back({std::move(name), std::move(stage)});
  }

  void add_blocking(std::string name, std::string result_name,
                    const std::shared_ptr<BlockingStage>& stage) {
    add(std::move(name), stage);
    start_pipeline(std::move(result_name), stage);
  }

  void start_pipeline(std::string name, const std::shared_ptr<BlockingStage>& stage) {
    done_.push_back(
        std::exchange(open_, {std::move(name), [stage] { return stage->finish(); }, false, {}}));
  }

  /// Makes `values` the columns of the batches.
  void compute(const std::vector<ExpressionPtr>& values) {
    const ColumnLayout ids = ids_of(layout_);
    if (!std::ranges::equal(values, ids, is_column)) add("Compute", make_projection(values, ids));
  }

  std::vector<Pipeline>& done_;
  QueryContext& context_;
  const Plan* plan_ = nullptr;  ///< Whose step is being lowered.
  Pipeline open_;
  Columns layout_;
  bool is_sorted_ = false;
  ColumnLayout sorted_by_;  ///< As far as those columns are still there.
  std::shared_ptr<BlockingStage> totals_;
  Columns totals_layout_;
  std::optional<TopList> top_list_;
};

}  // namespace

ScanRequest with_joined_keys(const ScanStep& scan, const Settings& settings) {
  ScanRequest request = scan.request;
  for (const auto& [value, keys] : scan.joined) {
    const ExpressionPtr condition = keys->condition_on(value, settings);
    request.filter =
        request.filter ? conjunction({request.filter, condition}, settings) : condition;
  }
  return request;
}

std::vector<ExpressionPtr> layout_of(const Plan& plan, QueryContext& context) {
  std::vector<Pipeline> unused;
  return Lowering(plan, unused, context).layout();
}

std::vector<Pipeline> lower(const Query& query, Writer& writer, QueryContext& context) {
  std::vector<Pipeline> pipelines;
  Lowering(query.plan, pipelines, context)
      .write(query, make_output(writer, false), make_output(writer, true));
  return pipelines;
}

std::vector<Pipeline> lower(const Query& query, std::shared_ptr<Stage> end, QueryContext& context) {
  std::vector<Pipeline> pipelines;
  Lowering(query.plan, pipelines, context).write(query, std::move(end), nullptr);
  return pipelines;
}

}  // namespace tallystick
