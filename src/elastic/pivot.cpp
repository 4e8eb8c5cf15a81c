#include "elastic/pivot.h"

#include <fmt/ranges.h>
#include "elastic/buckets.h"
#include "elastic/date_math.h"
#include "elastic/metrics.h"

namespace tallystick::elastic {

namespace {

Target source_of(const Json& configuration, const Call& request) {
  Options source(member(configuration, "source"), "source");
  const Target target =
      request.only_target(fmt::to_string(fmt::join(names_of(source.required("index")), ",")));
  source.ignore("query");
  source.finish();
  if (!target.index->has_places())
    illegal("The source {} must be an index or a MergeTree table.", marked(target.index->name));
  return target;
}

/// With the type that a field of this kind has.
void add_field(Pivot& pivot, const std::string& path, Term value, Kind kind) {
  if (kind == Kind::kDate)
    value = call("fromUnixTimestamp64Milli", {call("toInt64", {std::move(value)}), literal("UTC")});
  if (kind == Kind::kBoolean) value = call("toBool", {std::move(value)});
  pivot.summary.add_field(path, std::move(value));
  pivot.fields.emplace_back(path, Spelling(kind));
}

void add_group(Pivot& pivot, const std::string& path, const Json& node, Level& level) {
  const auto& [type, body] = only_member(node, path);
  Options options(body, type);
  const bool keeps_missing = options.flag("missing_bucket");
  if (type == "terms") {
    const Values values = pivot.rows.values(text_of(options.required("field")), {});
    add_key(level, values, values.spelling, keeps_missing);
  } else if (type == "histogram" || type == "date_histogram") {
    const Steps steps(options, pivot.rows, type == "date_histogram");
    add_key(level, steps.keys, steps.spelling, keeps_missing);
  } else {
    illegal("A transform cannot group by {}.", marked(type));
  }
  options.finish();
  if (!keeps_missing) level.conditions.push_back(call("isNotNull", {level.keys.back()}));
  add_field(pivot, path, pivot.summary.key(level.keys.back()), level.spellings.back().kind);
}

void add_metric(Pivot& pivot, const std::string& path, const Metric& metric, Kind extremes) {
  for (const Figure& figure : metric.figures) {
    std::string name = figure.name;
    if (figure.group == "values") {
      if (name.ends_with(".0")) name.resize(name.size() - 2);
      std::ranges::replace(name, '.', '_');
    } else if (!figure.group.empty()) {
      name = fmt::format("{}.{}", figure.group, name);
    }
    const Term value = pivot.summary.result(figure.value);
    const Term number = call("toFloat64", {value});
    const std::string own = figure.name == "value" ? path : fmt::format("{}.{}", path, name);
    if (figure.sort == Figure::Sort::kCount)
      add_field(pivot, own, call("toInt64", {call("ifNull", {value, literal(0L)})}), Kind::kWhole);
    if (figure.sort == Figure::Sort::kTotal)
      add_field(pivot, own, call("ifNull", {number, literal(0.0)}), Kind::kDouble);
    if (figure.sort == Figure::Sort::kAny)
      add_field(pivot, own,
                extremes != Kind::kDouble
                    ? value
                    : call("if", {call("isNaN", {number}), literal({}), number}),
                extremes);
  }
}

void add_aggregate(Pivot& pivot, const std::string& path, const Json& node, Level& level) {
  const auto& [type, body] = only_member(node, path);
  if (type == "filter")
    return add_field(
        pivot, path,
        call("toInt64",
             {pivot.summary.result(
                 call("countIf", {call("ifNull", {pivot.rows.condition(body), truth(false)})}))}),
        Kind::kWhole);
  add_aggregations({{path, node}}, level);
  const auto* metric = dynamic_cast<const Metric*>(level.children.back().get());
  if (metric == nullptr) illegal("A transform cannot have the aggregation {}.", marked(type));
  const Kind kind =
      type == "min" || type == "max"
          ? pivot.rows.values(text_of(member(body, "field")), {member(body, "missing")})
                .spelling.kind
          : Kind::kDouble;
  add_metric(pivot, path, *metric, kind == Kind::kFloat ? Kind::kDouble : kind);
}

}  // namespace

Pivot::Pivot(const Json& configuration, const Call& request)
    : rows({source_of(configuration, request)}, request.context, kNoNow, true) {
  Options options(member(configuration, "pivot"), "pivot");
  Plan plan{rows, rows.count()};
  Level level(plan, nullptr);
  level.conditions.push_back(rows.condition(member(member(configuration, "source"), "query")));
  for (const auto& [path, node] : members_of(options.required("group_by"), "group_by"))
    add_group(*this, path, node, level);
  if (level.keys.empty()) illegal("[group_by] must have at least one field.");
  for (const char* key : {"aggs", "aggregations"}) {
    for (const auto& [path, node] : members_of(options[key], key))
      add_aggregate(*this, path, node, level);
  }
  options.ignore("max_page_search_size");
  options.finish();
  const sql::Select all = level.select();
  summary.grouping.joins = all.joins;
  summary.grouping.where = all.where;
}

}  // namespace tallystick::elastic
