#include "plan/lowering.h"

#include <algorithm>

#include "exec/aggregation.h"
#include "exec/sort.h"
#include "exec/streaming_stages.h"

namespace tallystick {
namespace {

class Lowering {
 public:
  explicit Lowering(const Settings& settings) : settings_(settings) {}

  std::vector<Pipeline> lower(const Query& query, Writer& writer) {
    visit(query.plan);
    compute(query.columns);
    add("Write", make_output(writer));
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
  }

  void operator()(const AggregateStep& aggregation) {
    Grouping grouping;
    std::vector<ExpressionPtr> values;
    ColumnLayout result;
    for (const Computed& key : aggregation.keys) {
      values.push_back(key.value);
      grouping.keys.push_back(key.value->type);
      result.push_back(key.column->column);
    }
    ExpressionMap<std::size_t> positions;
    for (const AggregateStep::Call& call : aggregation.calls) {
      Grouping::Call& lowered = grouping.calls.emplace_back(call.aggregate, call.column->name);
      for (const ExpressionPtr& argument : call.arguments) {
        const auto [position, is_new] = positions.emplace(argument, values.size());
        if (is_new) values.push_back(argument);
        lowered.arguments.push_back(position->second);
      }
      result.push_back(call.column->column);
    }
    compute(values);
    add_blocking("Group", "Merge groups", make_aggregation(std::move(grouping), settings_));
    layout_ = std::move(result);
  }

  void operator()(const SortStep& sort) {
    std::vector<SortColumn> keys;
    for (const SortStep::Key& key : sort.keys) {
      const std::size_t position = std::ranges::find(layout_, key.column->column) - layout_.begin();
      keys.push_back({position, key.descending, key.nulls_first});
    }
    add_blocking(sort.limit ? "Keep top rows" : "Collect", "Sort",
                 make_sort(projected_types_, std::move(keys), sort.limit));
  }

  void operator()(const LimitStep& limit) { add("Limit", make_limit(limit.offset, limit.count)); }

 private:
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
    pipelines_.push_back({std::move(result_name), [stage] { return stage->finish(); }, false, {}});
  }

  /// Makes `values` the columns of the batches.
  void compute(const std::vector<ExpressionPtr>& values) {
    const auto is_same = [](const ExpressionPtr& value, ColumnId id) {
      return value->is_column() && value->column == id;
    };
    if (!std::ranges::equal(values, layout_, is_same))
      add("Compute", make_projection(values, layout_));
  }

  const Settings& settings_;
  std::vector<Pipeline> pipelines_;
  ColumnLayout layout_;
  std::vector<DataType> projected_types_;
};

}  // namespace

std::vector<Pipeline> lower(const Query& query, Writer& writer, const Settings& settings) {
  return Lowering(settings).lower(query, writer);
}

}  // namespace tallystick
