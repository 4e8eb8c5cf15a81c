#include "plan/lowering.h"

#include <algorithm>

#include <unordered_map>
#include "exec/aggregation.h"
#include "exec/limits.h"
#include "exec/sort.h"
#include "exec/streaming_stages.h"

namespace tallystick {
namespace {

class Lowering {
 public:
  explicit Lowering(QueryContext& context) : context_(context) {}

  std::vector<Pipeline> lower(const Query& query, Writer& writer) {
    visit(query.plan);
    compute(query.columns);
    add("Write", make_output(writer, false));
    if (totals_) {
      start_pipeline("Merge totals", totals_);
      layout_ = totals_layout_;
      compute(query.totals);
      add("Write", make_output(writer, true));
    }
    return std::move(pipelines_);
  }

  void operator()(const ScanStep& scan) {
    pipelines_.push_back(
        {"Read " + scan.name, [&scan] { return scan.source->scan(scan.request); }, true, {}});
    layout_ = scan.request.ids;
  }

  void operator()(const FilterStep& filter) {
    const ColumnLayout kept = filter.kept.value_or(layout_);
    add("Filter", make_filter(filter.condition, layout_, kept));
    layout_ = kept;
  }

  void operator()(const ProjectStep& projection) {
    std::vector<ExpressionPtr> values;
    values.reserve(projection.columns.size());
    for (const Computed& computed : projection.columns) values.push_back(computed.value);
    compute(values);
    layout_.clear();
    projected_types_.clear();
    for (const Computed& computed : projection.columns) {
      layout_.push_back(computed.column->column);
      projected_types_.push_back(computed.column->type);
    }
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
    for (const ExpressionPtr& label : aggregation.labels) layout_.push_back(label->column);
    if (sorted_keys == 0) keep_order_for(plan);
    is_sorted_ = false;
    sorted_by_.clear();
    if (sorted_keys > 0) {
      add("Group sorted rows", make_streaming_aggregation(plan, sorted_keys, context_));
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
    add("Total", make_side_branch(make_projection(values, layout_), totals_));
  }

  void operator()(const SortStep& sort) {
    add_blocking(sort.limit ? "Keep top rows" : "Collect", "Sort",
                 make_sort(projected_types_, sort_columns(sort.keys), sort.limit, context_));
    is_sorted_ = true;
    sorted_by_.clear();
    for (const SortStep::Key& key : sort.keys) sorted_by_.push_back(key.column->column);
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
  static bool is_column(const ExpressionPtr& value, ColumnId id) {
    return value->is_column() && value->column == id;
  }

  [[nodiscard]] std::size_t position_of(const ExpressionPtr& column) const {
    return std::ranges::find(layout_, column->column) - layout_.begin();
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
    std::vector<ExpressionPtr> values;
    ExpressionMap<std::size_t> positions;
    const auto place = [&](const ExpressionPtr& value) {
      const auto [position, is_new] = positions.emplace(value, values.size());
      if (is_new) plan.input.push_back(values.emplace_back(value)->type);
      return position->second;
    };
    for (const Computed& key : keys) plan.keys.push_back(place(key.value));
    for (const AggregateStep::Call& call : calls) {
      AggregationPlan::Call& lowered = plan.calls.emplace_back(call.aggregate, call.column->name);
      for (const ExpressionPtr& argument : call.arguments)
        lowered.arguments.push_back(place(argument));
    }
    return {std::move(plan), std::move(values)};
  }

  static ColumnLayout layout_of(std::span<const Computed> keys,
                                std::span<const AggregateStep::Call> calls) {
    ColumnLayout layout;
    for (const Computed& key : keys) layout.push_back(key.column->column);
    for (const AggregateStep::Call& call : calls) layout.push_back(call.column->column);
    return layout;
  }

  void visit(const Plan& plan) {
    for (const Plan& input : plan.inputs) visit(input);
    std::visit(*this, plan.step);
  }

  void add(std::string name, std::shared_ptr<Stage> stage) {
    pipelines_.back().steps.push_back({std::move(name), std::move(stage)});
  }

  void add_blocking(std::string name, std::string result_name,
                    const std::shared_ptr<BlockingStage>& stage) {
    add(std::move(name), stage);
    start_pipeline(std::move(result_name), stage);
  }

  void start_pipeline(std::string name, const std::shared_ptr<BlockingStage>& stage) {
    pipelines_.push_back({std::move(name), [stage] { return stage->finish(); }, false, {}});
  }

  /// Makes `values` the columns of the batches.
  void compute(const std::vector<ExpressionPtr>& values) {
    if (!std::ranges::equal(values, layout_, is_column))
      add("Compute", make_projection(values, layout_));
  }

  QueryContext& context_;
  std::vector<Pipeline> pipelines_;
  ColumnLayout layout_;
  std::vector<DataType> projected_types_;
  bool is_sorted_ = false;
  ColumnLayout sorted_by_;  ///< As far as those columns are still there.
  std::shared_ptr<BlockingStage> totals_;
  ColumnLayout totals_layout_;
};

}  // namespace

std::vector<Pipeline> lower(const Query& query, Writer& writer, QueryContext& context) {
  return Lowering(context).lower(query, writer);
}

}  // namespace tallystick
