#include "elastic/buckets.h"
#include "elastic/date_math.h"
#include "elastic/handlers.h"
#include "elastic/index_changes.h"
#include "elastic/summaries.h"

namespace tallystick::elastic {

namespace {

constexpr std::string_view kTime = "@timestamp";

/// Dimensions are keys, gauges keep four numbers, and any other field its last value.
void add_property(const Property& property, const ColumnDefinition& column, Summary& summary,
                  Mapping& mapping) {
  const Term value = sql::make_name(column.name);
  const Json& dimension = member(property.declared, "time_series_dimension");
  const bool is_dimension = !dimension.is_null() && flag_of(dimension);
  const bool is_gauge =
      member(property.declared, "time_series_metric") == "gauge" && is_numeric(property.kind);
  if (column.type.is_array() && (is_dimension || is_gauge))
    illegal("The field {} has arrays, so it cannot be downsampled.", marked(property.path));
  if (is_dimension) return summary.add_field(property.path, summary.key(value));
  if (!is_gauge) {
    const Term last = call("argMaxIf", {value, sql::make_name(std::string(kTime)),
                                        Index::stored_values(column).exists()});
    return summary.add_field(property.path, summary.result(last));
  }
  for (const std::string part : {"min", "max", "sum"})
    summary.add_field(property.path + '.' + part,
                      summary.result(call(part, {call("toFloat64", {value})})));
  summary.add_field(property.path + ".value_count", summary.result(call("count", {value})));
  mapping.put(property.path, {{"type", "aggregate_metric_double"},
                              {"metrics", {"min", "max", "sum", "value_count"}},
                              {"default_metric", "max"},
                              {"time_series_metric", "gauge"}});
}

}  // namespace

void downsample(Call& call) {
  const Target source = call.only_target(call.part("index"));
  const Index& index = *source.index;
  const auto& properties = index.mapping.all();
  if (!index.takes_documents() || std::ranges::none_of(properties, [](const auto& one) {
        return one.second.declared.contains("time_series_metric");
      }))
    illegal(
        "To downsample {}, its mapping must mark fields with [time_series_metric] and "
        "[time_series_dimension].",
        marked(index.name));
  check_new_index(call.part("target"), call);
  const Json body = parse_json(call.body);
  Options options(body, "downsample");
  const Json interval = {{"field", kTime}, {"fixed_interval", options.required("fixed_interval")}};
  options.finish();

  Rows rows({source}, call.context, kNoNow, true);
  Options of_steps(interval, "downsample");
  const Steps steps(of_steps, rows, true);
  if (steps.keys.is_array) illegal("A document has several values of [{}].", kTime);
  Summary summary(rows);
  Mapping mapping = index.mapping;
  summary.grouping.where = elastic::call("isNotNull", {steps.keys.term});
  summary.add_field(
      std::string(kTime),
      elastic::call("fromUnixTimestamp64Milli", {summary.key(steps.keys.term), literal("UTC")}));
  summary.add_field("_doc_count", summary.result(elastic::call("count")));
  for (const auto& [path, property] : properties) {
    if (path != kTime && property.has_own_column() && index.column(path) != nullptr)
      add_property(property, *index.column(path), summary, mapping);
  }
  const Json settings = {{"downsample.interval", interval["fixed_interval"]},
                         {"downsample.source.name", index.name},
                         {"downsample.status", "success"}};
  summary.create(call.part("target"), {{"settings", settings}}, mapping, call);
  call.acknowledge();
}

}  // namespace tallystick::elastic
