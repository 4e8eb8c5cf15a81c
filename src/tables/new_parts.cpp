#include "tables/new_parts.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include "aggregates/combinators.h"
#include "aggregates/summed_column.h"
#include "formats/converting_writer.h"
#include "functions/evaluator.h"
#include "functions/function.h"
#include "plan/lowering.h"
#include "plan/optimiser.h"
#include "plan/remote_work.h"
#include "plan/rollups.h"
#include "plan/run_query.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "storage/part_builder.h"
#include "tables/definitions.h"
#include "tables/remote_parts.h"
#include "tables/shards.h"

namespace tallystick {
namespace {

/// A small insert then needs only the sync of its commit.
constexpr std::size_t kLargestNewBlob = 1 << 20;

PartTarget target_for(const DefinitionPtr& table, std::size_t largest_blob,
                      const BindContext& context) {
  return {table, context.tables.catalog_of(table->name).folder(),
          table->engine == Engine::kMemory ? PartFileMaker::kAlwaysBlob : largest_blob};
}

struct LastBatch final : Writer {
  explicit LastBatch(const Batch*& place) : last(place) {}
  void write(const Batch& batch) override { last = &batch; }
  void finish() override {}

  const Batch*& last;
};

/// Converts the given columns, computes the others, and hands them to a PartBuilder.
class RowMaker final : public Stage {
 public:
  RowMaker(const NewRows& rows, std::vector<ExpressionPtr> values, PartBuilder& builder,
           const Settings& settings)
      : rows_(rows),
        values_(std::move(values)),
        layout_(rows.given.size()),
        builder_(builder),
        settings_(settings) {
    std::iota(layout_.begin(), layout_.end(), 0);
  }

  [[nodiscard]] bool needs_order() const override { return builder_.needs_order(); }
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return std::make_unique<Own>(*this);
  }

  [[nodiscard]] std::unique_ptr<Writer> converter(const Batch*& converted) const {
    return with_conversion(rows_.query.schema(), rows_.given, settings_,
                           std::make_unique<LastBatch>(converted));
  }
  [[nodiscard]] bool has_met_bad_value() const { return has_met_bad_value_; }

 private:
  class Own final : public Operator {
   public:
    explicit Own(RowMaker& stage)
        : stage_(stage),
          converter_(stage.converter(converted_)),
          evaluator_(stage.values_, stage.layout_),
          next_(stage.builder_.make_operator(nullptr)) {}

    bool push(const Batch& batch) override {
      try {
        converter_->write(batch);
      } catch (const Error&) {
        stage_.has_met_bad_value_ = true;
        throw;
      }
      if (stage_.rows_.count != nullptr) *stage_.rows_.count += batch.rows;
      return next_->push(evaluator_.evaluate(*converted_));
    }

   private:
    RowMaker& stage_;
    const Batch* converted_ = nullptr;
    std::unique_ptr<Writer> converter_;
    Evaluator evaluator_;
    std::unique_ptr<Operator> next_;
  };

  const NewRows& rows_;
  std::vector<ExpressionPtr> values_;
  std::vector<ColumnId> layout_;
  PartBuilder& builder_;
  const Settings& settings_;
  std::atomic<bool> has_met_bad_value_ = false;
};

bool ends_sorted(const Plan& plan) {
  return std::holds_alternative<SortStep>(plan.step) ||
         (plan.inputs.size() == 1 && ends_sorted(plan.inputs[0]));
}

/// Whether it can show which of two rows came first.
bool keeps_order(const Definition& table, const Plan& plan, const Settings& settings) {
  return table.merges_rows()
             ? merges_in_order(table, settings)
             : table.engine == Engine::kMemory || (table.key.empty() && ends_sorted(plan));
}

/// A value over a table's columns, over these in their place.
ExpressionPtr over(std::span<const ExpressionPtr> columns, const ExpressionPtr& value) {
  return substitute(value, [&](const ExpressionPtr& part) {
    return part->is_column() ? columns[part->column] : nullptr;
  });
}

/// Adds the call for the exact value of a sum to its grouping, and passes its column up to the top.
ExpressionPtr add_exact_total(const Origin& origin, const DataType& type, BindContext& context) {
  std::vector<ExpressionPtr> arguments = origin.call->arguments;
  if (function_of(*origin.call) == "sumif")
    arguments = {
        make_call("if", {arguments[1], arguments[0], make_literal(0.0)}, context.settings())};
  ExpressionPtr column = context.new_column(TypeId::kString, "exact total");
  origin.grouping->calls.push_back(
      {column, arguments,
       bind_summed(arguments[0]->type, arguments.size() > 1, type, Total::kExact), "exact"});
  for (ProjectStep* projection : origin.projections)
    projection->columns.push_back({column, column});
  return column;
}

Parts write_projection(const DefinitionPtr& table, const PartPtr& part,
                       const sql::Projection& projection, BindContext& context) {
  auto [plan, stored] = bind_projection(projection, with_parts(table, {part}), context);
  auto& grouping = std::get<AggregateStep>(plan.step);
  NewRows rows;
  for (const Computed& key : grouping.keys) rows.query.columns.push_back(key.column);
  for (AggregateStep::Call& call : grouping.calls) {
    call.aggregate = giving_states(call.aggregate);
    rows.query.columns.push_back(
        call.column = make_column(call.column->column, TypeId::kString, call.column->name));
  }
  rows.query.plan = std::move(plan);
  for (const ColumnDefinition& column : stored->columns)
    rows.given.push_back({column.name, column.type});
  return write_parts(std::move(rows), stored, context);
}

Parts run_into(const NewRows& rows, std::vector<ExpressionPtr> values, PartBuilder& builder,
               const Settings& settings, QueryContext& query) {
  const auto maker = std::make_shared<RowMaker>(rows, std::move(values), builder, settings);
  try {
    run_pipelines(lower(rows.query, maker, query), query);
  } catch (const Error&) {
    // Each thread has counted only its own rows. In order, the same error comes with the right
    // number.
    const Batch* unused = nullptr;
    if (maker->has_met_bad_value() && !maker->needs_order())
      run_query(rows.query, *maker->converter(unused), query);
    throw;
  }
  return builder.finish();
}

/// For a query that is optimised.
PartJob job_for(NewRows rows, const DefinitionPtr& table, BindContext& context) {
  std::vector<ExpressionPtr> values = bind_row(*table, rows.given, context);
  PartTarget target = target_for(table, kLargestNewBlob, context);
  if (table->is_sharded()) {
    const bool is_ordered = merges_in_order(*table, context.settings());
    if (!table->sharding_key.empty() && (!rows.shard || is_ordered)) {
      const ExpressionPtr shard = bind_shard(*table, context);
      values.push_back(over(values, shard));
      target.shard.reset();
      target.obeys_key = !bind_stored_value(*table, table->sharding_key, context)->is_random;
    } else if (rows.shard && !is_ordered) {
      target.shard = *rows.shard % table->weights.size();
    }
  }
  ExpressionPtr partition_text;
  if (!table->partition_by.empty()) {
    values.push_back(over(values, bind_stored_value(*table, table->partition_by, context)));
    partition_text =
        bind_stored_value(*table, "toString(value)",
                          {{"value", make_column(0, values.back()->type, "value")}}, context);
  }
  const std::shared_ptr<PartBuilder> builder =
      PartBuilder::make(target, partition_text,
                        keeps_order(*table, rows.query.plan, context.settings()), context.query);
  return [rows = std::move(rows), values, builder, &settings = context.settings(),
          &query = context.query] { return run_into(rows, values, *builder, settings, query); };
}

PartJob already_written(Parts parts) {
  return [parts = std::move(parts)] { return parts; };
}

/// A second source may be one that another job reads too, and arrays may make many rows of few.
bool may_run_beside_others(const Plan& plan) {
  return plan.inputs.empty() ||
         (plan.inputs.size() == 1 && !std::holds_alternative<UnnestStep>(plan.step) &&
          may_run_beside_others(plan.inputs[0]));
}

PartJob plan_parts(NewRows rows, const DefinitionPtr& table, BindContext& context) {
  if (rows.query.columns.size() != rows.given.size())
    fail(ErrorCode::kBadArguments, "The rows have {} columns, but {} are to be filled.",
         rows.query.columns.size(), rows.given.size());
  if (std::optional<Parts> parts = have_workers_write(rows, table, context))
    return already_written(*parts);
  // What goes to the workers may plan further queries as it runs, which needs the context.
  const bool stays_here = !may_use_workers(rows.query.plan, context);
  optimise(rows.query, context);
  const bool may_wait = stays_here && may_run_beside_others(rows.query.plan);
  PartJob job = job_for(std::move(rows), table, context);
  return may_wait ? std::move(job) : already_written(job());
}

}  // namespace

Parts write_parts(NewRows rows, const DefinitionPtr& table, BindContext& context) {
  return plan_parts(std::move(rows), table, context)();
}

Parts write_planned_parts(NewRows rows, const DefinitionPtr& table, BindContext& context) {
  return job_for(std::move(rows), table, context)();
}

PartJob plan_parts_from(const TablePtr& source, const std::function<NewRows(const TablePtr&)>& bind,
                        const DefinitionPtr& table, BindContext& context) {
  if (!table->is_sharded() || !table->sharding_key.empty())
    return plan_parts(bind(source), table, context);
  Parts all;
  for (const auto& [shard, parts] : source->shards()) {
    NewRows rows = bind(with_parts(source->about, parts));
    rows.shard = shard;
    std::ranges::move(write_parts(std::move(rows), table, context), std::back_inserter(all));
  }
  return already_written(std::move(all));
}

bool merges_in_order(const Definition& table, const Settings& settings) {
  if (!table.aggregates_rows()) return table.chooses_rows();
  return std::ranges::any_of(table.columns, [&](const ColumnDefinition& column) {
    return column.kind != ColumnKind::kHidden && !table.is_key(column) &&
           bind_aggregate(merging_function(table, column), {&column.type, 1}, settings)
               .depends_on_order;
  });
}

NewRows as_rows_for(BoundSelect bound, std::span<const std::string> names, const Definition& table,
                    BindContext& context) {
  NewRows rows{to_query(std::move(bound))};
  for (const std::string& name : names)
    rows.given.push_back({name, table.columns[table.position_of(name)].type});
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ColumnDefinition& column = table.columns[table.position_of(names[i])];
    if (!column.type.is_float() || !table.is_summed(column) ||
        !rows.query.columns[i]->type.is_float())
      continue;
    const Origin origin = origin_of(rows.query.columns[i], rows.query.plan);
    const std::string function = origin.call != nullptr ? function_of(*origin.call) : "";
    if (function != "sum" && function != "sumif" && function != "sumsimplestate") continue;
    rows.query.columns.push_back(add_exact_total(origin, column.type, context));
    rows.given.push_back(
        {table.columns[table.position_of(exact_id(column.id))].name, TypeId::kString});
  }
  return rows;
}

PartPtr rewrite_parts(const DefinitionPtr& table, const Parts& parts, Reading reading,
                      BindContext& context, std::optional<std::uint32_t> shard) {
  const Override alone(context.workers, nullptr);
  BoundSelect bound = bind_read({with_parts(table, parts), reading}, context);
  Schema given;
  std::vector<ExpressionPtr> inputs;
  for (const ColumnDefinition& column : table->columns) {
    if (!column.filler && parts[0]->find(column.id) == nullptr) continue;
    given.push_back({column.name, column.type});
    inputs.push_back(bound.columns[&column - table->columns.data()].column);
  }
  Query query{std::move(bound.plan), bind_row(*table, given, context)};
  for (ExpressionPtr& value : query.columns) value = over(inputs, value);
  if (shard)
    query.plan.add(FilterStep{make_call(
        "equals",
        {over(query.columns, bind_shard(*table, context)), make_literal(std::uint64_t{*shard})},
        context.settings())});
  optimise(query, context);
  std::shared_ptr<Part> part;
  run_query(query,
            *make_sorted_part_writer(target_for(table, kLargestLastingBlob, context), *parts.back(),
                                     context.query, part),
            context.query);
  if (!part) return nullptr;
  if (reading == Reading::kRaw) part->has_distinct_keys = parts[0]->has_distinct_keys;
  part->shard = shard.value_or(parts.back()->shard);
  part->obeys_key = std::ranges::all_of(parts, &Part::obeys_key);
  return completed(table, part, context);
}

bool lacks_columns(const Definition& table, const Part& part) {
  return std::ranges::any_of(table.columns, [&](const ColumnDefinition& column) {
    return !column.filler && part.find(column.id) == nullptr;
  });
}

PartPtr completed(const DefinitionPtr& table, const PartPtr& part, BindContext& context) {
  if (lacks_columns(*table, *part)) return rewrite_parts(table, {part}, Reading::kRaw, context);
  std::shared_ptr<Part> fuller;
  for (const sql::Projection& projection : table->projections) {
    if (part->projections.contains(projection.id) || part->deleted) continue;
    if (!fuller) fuller = std::make_shared<Part>(*part);
    fuller->projections[projection.id] = write_projection(table, part, projection, context);
  }
  return fuller ? fuller : part;
}

}  // namespace tallystick
