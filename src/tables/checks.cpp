#include "tables/checks.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/text.h"
#include "functions/cast.h"
#include "functions/function.h"
#include "plan/rollups.h"
#include "plan/run_query.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "tables/inserts.h"
#include "tables/reserved_table.h"
#include "tables/views.h"

namespace tallystick {
namespace {

constexpr std::uint64_t kLargestSample = 100'000;

struct NoOutput final : Output {
  void write(std::string_view) override {}
};

/// How the rows of a view's target make groups that can be compared.
struct Comparison {
  Comparison(NewRows& rows, const Definition& target, std::size_t output_count,
             const Settings& settings) {
    bool has_groups = target.aggregates_rows();
    for (const ColumnDefinition& column : target.columns) {
      if (has_groups && column.kind == ColumnKind::kHidden && target.is_key(column))
        keys.push_back(as_name(column.name));
    }
    for (std::size_t i = 0; i < output_count; ++i) {
      const ColumnDefinition& column = target.columns[target.position_of(rows.given[i].name)];
      const Origin origin = origin_of(rows.query.columns[i], rows.query.plan);
      has_groups = has_groups || origin.grouping != nullptr;
      const bool is_merged =
          target.aggregates_rows() && !target.is_key(column) && origin.key == nullptr;
      if (!is_merged && origin.call == nullptr && !column.type.is_state()) {
        keys.push_back(in_quotes(column.name, '`'));
        outputs.push_back(i);
        continue;
      }
      AggregateName function = merging_function(target, column);
      if (!is_merged && !column.type.is_state()) {
        const std::string own = function_of(*origin.call);
        function = {is_additive(*origin.call) ? "sum"
                                              : (own == "min" || own == "max" ? own : "any")};
      }
      add_value(function, column, target, settings);
    }
    if (!has_groups || values.empty()) values.emplace_back(has_groups ? "1" : "count()");
  }

  void add_value(AggregateName function, const ColumnDefinition& column, const Definition& target,
                 const Settings& settings) {
    if (column.type.is_state())
      function.name.resize(function.name.size() - std::string_view("State").size());
    const Aggregate aggregate = bind_aggregate(function, {&column.type, 1}, settings);
    if (aggregate.depends_on_order) return;
    // Only these have the same bits however the rows were cut.
    const bool is_exact =
        column.type.is_state()
            ? std::ranges::any_of(
                  std::array{"sum", "avg", "min", "max", "quantileExact"},
                  [&](const char* start) { return function.name.starts_with(start); })
            : function.name != "sum" || target.is_summed(column);
    const std::string call = fmt::format("{}({})", function.text(), in_quotes(column.name, '`'));
    values.push_back(aggregate.result.is_float() && !is_exact ? "toFloat32(" + call + ')' : call);
  }

  /// Of the tables `expected` and `found`.
  [[nodiscard]] std::string differences() const {
    const std::string list = keys.empty() ? "" : fmt::format("{}, ", fmt::join(keys, ", "));
    const auto side = [&](const char* table, int number) {
      return fmt::format(
          "SELECT {}{} AS _side, toString(tuple({})) AS _values FROM {} GROUP BY {}_side", list,
          number, fmt::join(values, ", "), table, list);
    };
    return fmt::format(
        "SELECT {0}anyIfOrNull(_values, _side = 0) AS _expected, anyIfOrNull(_values, _side = 1) "
        "AS _found FROM ({1} UNION ALL {2}) {3} "
        "HAVING ifNull(_expected, '') != ifNull(_found, '') ORDER BY {0}_expected",
        list, side("expected", 0), side("found", 1),
        keys.empty() ? "" : fmt::format("GROUP BY {}", fmt::join(keys, ", ")));
  }

  std::vector<std::string> keys;
  std::vector<std::size_t> outputs;  ///< Of the keys that the view gives.
  std::vector<std::string> values;
};

/// Without pruning, a sample would read all rows. So the paths that only skip or divide work stay.
Settings plain_settings(Settings settings) {
  for (bool* fast_path :
       {&settings.use_simd_decoding, &settings.use_dictionary_vectors, &settings.use_runs,
        &settings.use_array_grouping, &settings.use_numeric_summary,
        &settings.use_streaming_grouping, &settings.use_simplification,
        &settings.use_merge_skipping, &settings.use_rollups})
    *fast_path = false;
  return settings;
}

/// The keys of some random groups of the target, as a list of literals for each of the comparison's
/// outputs.
std::vector<std::vector<ExpressionPtr>> sample_keys(const Comparison& comparison,
                                                    const NewRows& rows, const TablePtr& target,
                                                    std::uint64_t count, BindContext& context) {
  std::vector<std::vector<ExpressionPtr>> lists(comparison.outputs.size());
  if (lists.empty()) return lists;
  const auto names = fmt::to_string(fmt::join(std::span(comparison.keys).last(lists.size()), ", "));
  const std::string text = fmt::format("SELECT {0} GROUP BY {0} ORDER BY rand64() LIMIT {1}", names,
                                       std::min(count, kLargestSample));
  for_each_batch(
      to_query(bind_stored_query(*target->about, text, {target, Reading::kRaw}, context)), context,
      [&](const Batch& batch) {
        for (std::size_t i = 0; i < lists.size(); ++i) {
          for (std::size_t row = 0; row < batch.rows; ++row)
            lists[i].push_back(
                make_literal(batch.columns[i].value(row), rows.given[comparison.outputs[i]].type));
        }
      });
  return lists;
}

/// Keeps the rows whose `column` is in the list. A key that IN cannot match leaves all.
void restrict(Query& query, const ExpressionPtr& column, std::vector<ExpressionPtr> list,
              const Settings& settings) {
  if (list.empty() || list[0]->type.is_float() || list[0]->type.is_nested() ||
      std::ranges::any_of(list, [](const ExpressionPtr& one) { return is_null(one->value); }))
    return;
  list.insert(list.begin(), column->type.plain() == list[0]->type.plain()
                                ? column
                                : make_data_cast(column, list[0]->type, settings));
  query.plan.add(FilterStep{make_call("in", std::move(list), settings)});
}

}  // namespace

void check_table(const TableName& name, const MakeWriter& make_writer, BindContext& context) {
  std::vector<std::shared_ptr<PartFile>> files;
  const TablePtr table = holder_of(name, context);
  for (const PartPtr& part : table->parts)
    std::ranges::copy(part->files(), std::back_inserter(files));
  std::vector<std::string> faults(files.size());
  context.query.run_tasks(files.size(), [&](std::size_t, std::size_t i) {
    try {
      NoOutput unused;
      files[i]->copy_to(unused);
    } catch (const Error& error) {
      check_cancelled();
      faults[i] = error.what();
    }
    return true;
  });
  std::erase(faults, "");
  if (!faults.empty())
    fail(ErrorCode::kDamagedData, "{} of the {} files of {} cannot be read.\n{}", faults.size(),
         files.size(), excerpt(name.name), fmt::join(faults, "\n"));
  Column passed;
  passed.append(Value(std::uint64_t{1}));
  const std::unique_ptr<Writer> writer = make_writer({{"result", TypeId::kUInt8}});
  writer->write({1, {passed.view()}});
  writer->finish();
}

void check_view(const TableName& name, std::optional<std::uint64_t> sample,
                const MakeWriter& make_writer, BindContext& outer) {
  const TablePtr view = get_materialized_view(name, outer);
  const TablePtr source = outer.get_table(view->about->source);
  const TablePtr target = outer.get_table(view->about->target);
  if (source->about->engine == Engine::kNull || source->about->is_kafka())
    fail(ErrorCode::kBadArguments, "The view {} cannot be checked, since its source keeps no rows.",
         excerpt(name.name));

  outer.query.await_admission();
  Settings settings = plain_settings(outer.settings());
  settings.max_memory_usage = outer.query.fair_memory();
  QueryContext query(settings, outer.query.monitor());
  const QueryScope scope(query);
  // The two sides are tables of a catalog of their own.
  Catalog sides(outer.files);
  VisibleTables tables = outer.tables.with_temporary(sides);
  BindContext context{query, outer.files, tables, nullptr, outer.statement};
  const auto side_named = [&](const char* side) {
    auto about = std::make_shared<Definition>(*target->about);
    about->name = {"", side};
    about->projections.clear();

    return about;
  };
  Table expected{side_named("expected")};
  Table found{side_named("found"), target->parts};

  NewRows rows = bind_view_rows(*view->about, {with_parts(source->about, source->parts)},
                                *target->about, context);
  const Comparison comparison(rows, *target->about, view->about->outputs.size(),
                              context.settings());
  if (sample) {
    BoundSelect stored = bind_read({target}, context);
    NewRows some{{std::move(stored.plan)}};
    for (const ColumnDefinition& column : target->about->columns) {
      some.query.columns.push_back(stored.columns[some.given.size()].column);
      some.given.push_back({column.name, column.type});
    }
    for (std::size_t i = 0; const std::vector<ExpressionPtr>& list :
                            sample_keys(comparison, rows, target, *sample, context)) {
      const std::size_t output = comparison.outputs[i++];
      restrict(rows.query, rows.query.columns[output], list, context.settings());
      restrict(some.query, some.query.columns[target->about->position_of(rows.given[output].name)],
               list, context.settings());
    }
    found.parts = write_parts(std::move(some), found.about, context);
  }
  expected.parts = write_parts(std::move(rows), expected.about, context);
  sides.commit([&](Draft& draft) {
    draft.put(expected);
    draft.put(found);
    return true;
  });
  tables = tables.with_temporary(sides);

  const Override text(context.statement, &parse_stored(comparison.differences(), context));
  Query differences = bind_select(std::get<sql::Select>(context.statement->body), context);
  Schema schema = differences.schema();
  for (Field& field : std::span(schema).last(2)) field.name.erase(0, 1);
  std::unique_ptr<Writer> writer;
  std::uint64_t count = 0;
  for_each_batch(std::move(differences), context, [&](const Batch& batch) {
    if (!writer) writer = make_writer(schema);
    writer->write(batch);
    count += batch.rows;
  });
  if (!writer) return;
  writer->finish();
  throw CheckFailed(
      ErrorCode::kIncorrectData,
      fmt::format("The view {} differs from its query in {} group{}{}{}.", excerpt(name.name),
                  count, count == 1 ? "" : "s",
                  view->drift.empty() ? "" : ". It is not in step, since ", view->drift));
}

}  // namespace tallystick
