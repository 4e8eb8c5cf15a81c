// For a top list over keys that hardly repeat, workers would exchange a state for nearly each row.
// Two queries that exchange little do in its place what exec/top_groups.h does in one process: one
// for the totals of the buckets, and one for the groups of the fullest.

#include <cmath>

#include "aggregates/combinators.h"
#include "exec/bucket_totals.h"
#include "formats/generated_sources.h"
#include "functions/function.h"
#include "plan/lowering.h"
#include "plan/optimiser.h"
#include "plan/remote_work.h"
#include "plan/top_lists.h"

namespace tallystick {
namespace {

template <typename Step>
Plan& first_with(Plan& plan) {
  return std::holds_alternative<Step>(plan.step) ? plan : first_with<Step>(plan.inputs[0]);
}

/// Keys that are equal must have equal hashes, which floats do not.
bool can_be_hashed(const Computed& key) {
  const DataType& type = key.value->type;
  return type.is_integer() || type.is_string() || type.is_temporal() || type.is_address() ||
         type.is_enum() || type.id == TypeId::kUuid;
}

/// The same in every process.
ExpressionPtr bucket_of(std::span<const Computed> keys, const Settings& settings) {
  const auto call = [&](std::string_view name, std::vector<ExpressionPtr> arguments) {
    return make_call(name, std::move(arguments), settings);
  };
  ExpressionPtr all;
  for (const Computed& key : keys) {
    const ExpressionPtr own =
        call(key.value->type.is_integer() ? "intHash64" : "cityHash64", {key.value});
    all = all ? call("bitXor", {call("intHash64", {all}), own}) : own;
  }
  const ExpressionPtr bucket = call(
      "toUInt16", {call("bitAnd", {all, make_literal(std::uint64_t{BucketTotals::kCount - 1})})});
  return bucket->type.nullable ? call("ifNull", {bucket, make_literal(std::uint64_t{0})}) : bucket;
}

/// The top rows of a sort, which it finds only when it is read.
class SiftedSource final : public Source {
 public:
  SiftedSource(const Plan& sorted, TopGroups top, BindContext& context)
      : sorted_{sorted, layout_of(sorted, context.query)}, top_(top), context_(context) {
    for (const Field& field : sorted_.schema()) columns_.push_back({field.name, field.type});
    bucket_ = bucket_of(grouping().keys, context.settings());
  }

  [[nodiscard]] const std::vector<ExpressionPtr>& layout() const { return sorted_.columns; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return static_cast<double>(top_.count); }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    std::optional<RowStore> rows = sifted_rows();
    result_ = make_rows_source(sorted_.schema(), rows ? std::move(*rows) : top_rows(nullptr));
    return result_->scan(request);
  }

 private:
  [[nodiscard]] const AggregateStep& grouping() {
    return std::get<AggregateStep>(first_with<AggregateStep>(sorted_.plan).step);
  }

  std::optional<RowStore> sifted_rows() {
    // So many distinct keys would fill 86% of the buckets.
    const BucketTotals first = totals(2 * BucketTotals::kCount);
    if (first.filled() < BucketTotals::kCount / 4 * 3 || !first.starts_well(top_.count))
      return std::nullopt;
    const BucketTotals all = totals(std::nullopt);
    if (!all.ends_well(top_.count)) return std::nullopt;
    const Buffer<std::uint8_t> is_chosen = all.choose(top_.count);
    RowStore rows = top_rows(is_among(is_chosen));
    if (rows.size() < top_.count) return std::nullopt;
    const ColumnId measure = std::get<SortStep>(sorted_.plan.step).keys[0].column->column;
    const auto place = std::ranges::find(layout(), measure, &Expression::column) - layout().begin();
    const Value least = rows.columns()[place].view().value(rows.size() - 1);
    if (exceeds(least, all.bound_without(is_chosen))) return rows;
    return std::nullopt;
  }

  static bool exceeds(const Value& value, double bound) {
    return std::visit(
        [=]<typename T>(const T& own) {
          if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(own) > bound;
          return false;
        },
        value);
  }

  /// Of the first rows of the scan, in this process, or else of all.
  BucketTotals totals(std::optional<std::uint64_t> first_rows) {
    const Settings& settings = context_.settings();
    std::vector<ExpressionPtr> sizes = grouping().calls[top_.call].arguments;
    std::vector<DataType> types;
    for (ExpressionPtr& size : sizes) {
      size = make_call("abs", {make_call("toFloat64", {size}, settings)}, settings);
      types.push_back(size->type);
    }
    const std::string function = sizes.empty() ? "count" : "sum";
    const Aggregate aggregate = bind_aggregate({function}, types, settings);
    const ExpressionPtr bucket = context_.new_column(bucket_->type, "bucket");
    const ExpressionPtr total = context_.new_column(aggregate.result, "total");
    Query query{first_with<AggregateStep>(sorted_.plan).inputs[0],
                {bucket, make_call("toFloat64", {total}, settings)}};
    if (first_rows) first_with<ScanStep>(query.plan).add(LimitStep{0, *first_rows});
    // Flat, it keeps one array of slots. With the keys' dictionaries, each would need a new one.
    const ExpressionPtr key = make_call("materialize", {bucket_}, settings);
    query.plan.add(AggregateStep{{{bucket, key}}, {{total, sizes, aggregate, function}}});

    const RowStore rows = run(std::move(query));
    const Vector sums = rows.columns()[1].view();
    BucketTotals all;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const double sum = sums.is_null(row) ? 0 : sums.as<double>()[row];
      all.data()[rows.columns()[0].view().as<std::uint16_t>()[row]] =
          std::isnan(sum) ? std::numeric_limits<double>::infinity() : sum;
    }
    return all;
  }

  [[nodiscard]] ExpressionPtr is_among(std::span<const std::uint8_t> is_chosen) const {
    std::vector<ExpressionPtr> arguments = {bucket_};
    for (std::uint64_t i = 0; i < is_chosen.size(); ++i) {
      if (is_chosen[i] != 0) arguments.push_back(make_literal(i));
    }
    return make_call("in", std::move(arguments), context_.settings());
  }

  /// Of the groups whose rows meet `condition`, unless that is null.
  RowStore top_rows(const ExpressionPtr& condition) {
    Query query = sorted_;
    if (condition) first_with<AggregateStep>(query.plan).inputs[0].add(FilterStep{condition});
    query.plan.add(LimitStep{0, top_.count});
    return run(std::move(query));
  }

  RowStore run(Query query) {
    distribute(query, context_);
    tune(query, context_);
    RowStore rows(types_of(query.schema()));
    const auto keep = make_stage(true, [&](Operator*) {
      return make_sink([&](const Batch& batch) {
        rows.append(batch);
        return true;
      });
    });
    run_pipelines(lower(query, keep, context_.query), context_.query);
    return rows;
  }

  Query sorted_;
  TopGroups top_;
  BindContext& context_;
  std::vector<SourceColumn> columns_;
  ExpressionPtr bucket_;
  std::unique_ptr<Source> result_;
};

void visit(Plan& plan, BindContext& context) {
  for (Plan& input : plan.inputs) visit(input, context);
  const auto* limit = std::get_if<LimitStep>(&plan.step);
  if (limit == nullptr || !limit->ties.empty() || !limit->by.empty() ||
      limit->count > UINT64_MAX - limit->offset)
    return;
  Plan* sort = plan.inputs.data();
  while (std::holds_alternative<ProjectStep>(sort->step)) sort = sort->inputs.data();
  const std::optional list = find_top_list(*sort, limit->offset + limit->count);
  if (!list || !may_use_workers(*sort, context) ||
      !std::ranges::all_of(list->grouping->keys, can_be_hashed))
    return;
  const auto source = std::make_shared<SiftedSource>(*sort, list->top, context);
  ScanStep scan{source, "the workers, by the fullest buckets if that pays"};
  scan.counts_progress = false;
  for (const ExpressionPtr& column : source->layout()) {
    scan.request.columns.push_back(scan.request.ids.size());
    scan.request.ids.push_back(column->column);
  }
  sort->inputs[0] = {std::move(scan)};
}

}  // namespace

void sift_on_workers(Query& query, BindContext& context) {
  if (context.workers == nullptr || !context.settings().use_top_n) return;
  prune_columns(query, context);
  visit(query.plan, context);
}

}  // namespace tallystick
