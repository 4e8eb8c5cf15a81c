#include "elastic/metrics.h"

#include <algorithm>
#include <cmath>
#include "elastic/buckets.h"
#include "elastic/date_math.h"

namespace tallystick::elastic {
namespace {

using enum Figure::Sort;

/// The aggregates of one field's values. Each is NULL or NaN over no values, unless it is a total.
class Aggregates {
 public:
  Aggregates(Values values, const std::string& path, Rows& rows)
      : values_(std::move(values)), path_(path), rows_(rows) {}

  [[nodiscard]] Term of(const std::string& function, const FieldValues& own) const {
    return call(function + (own.is_array ? "Array" : ""), {own.term});
  }
  [[nodiscard]] Term if_any(Term result) const {
    return values_.is_array ? call("if", {call("greater", {count(), literal(0L)}),
                                          std::move(result), literal({})})
                            : result;
  }

  [[nodiscard]] Term count() const {
    if (values_.is_summary) return call("sum", {part("value_count")});
    if (!values_.is_array) return call("count", {values_.term});
    // An index keeps each keyword of a document once.
    const bool is_set = !is_numeric(values_.spelling.kind) && !values_.spelling.has_text();
    return call("sum",
                {call("length", {is_set ? call("arrayDistinct", {values_.term}) : values_.term})});
  }
  [[nodiscard]] Term sum() const {
    if (values_.is_summary) return call("sum", {part("sum")});
    return of("sum", values_.spelling.kind == Kind::kWhole && values_.are_small
                         ? FieldValues(values_)
                         : doubles());
  }
  [[nodiscard]] Term extreme(const char* function) const {
    return values_.is_summary ? call(function, {part(function)}) : if_any(of(function, values_));
  }
  [[nodiscard]] Term average() const {
    return values_.is_summary ? call("divide", {sum(), count()}) : of("avg", values_);
  }

  [[nodiscard]] FieldValues doubles() const {
    if (values_.is_summary)
      illegal("The downsampled field {} has only min, max, sum, avg, value_count and stats.",
              marked(path_));
    const bool is_double =
        values_.spelling.kind == Kind::kFloat || values_.spelling.kind == Kind::kDouble;
    return is_double
               ? FieldValues(values_)
               : values_.changed([](Term value) { return call("toFloat64", {std::move(value)}); });
  }

 private:
  /// Indices that are not downsampled give the part of their one value.
  [[nodiscard]] Term part(const std::string& name) const {
    if (values_.is_array)
      illegal("The field {} is downsampled in one index, and has arrays in another.",
              marked(path_));
    return rows_.expose([&](const Target& target) {
      if (target.index->column(path_ + '.' + name) != nullptr)
        return call("toFloat64", {sql::make_name(path_ + '.' + name)});
      const std::optional field = target.index->field(path_);
      return !field ? null_of(TypeId::kFloat64)
                    : call("toFloat64", {name == "value_count" ? field->exists() : field->term});
    });
  }

  Values values_;
  std::string path_;
  Rows& rows_;
};

void add_spreads(const Aggregates& all, double sigma, std::vector<Figure>& figures) {
  if (sigma < 0) illegal("[sigma] cannot be negative.");
  const FieldValues values = all.doubles();
  const std::array variances = {all.of("varPop", values), all.of("varSamp", values)};
  const std::array deviations = {call("sqrt", {variances[0]}), call("sqrt", {variances[1]})};
  figures.push_back({"sum_of_squares", all.if_any(all.of("sum", values.changed([](const Term& one) {
                       return call("multiply", {one, one});
                     })))});
  for (const auto& [name, terms] :
       {std::pair("variance", &variances), std::pair("std_deviation", &deviations)}) {
    figures.push_back({name, (*terms)[0]});
    figures.push_back({std::string(name) + "_population", (*terms)[0]});
    figures.push_back({std::string(name) + "_sampling", (*terms)[1]});
  }
  for (const std::string suffix : {"", "_population", "_sampling"}) {
    const Term width =
        call("multiply", {deviations[suffix == "_sampling" ? 1 : 0], literal(sigma)});
    figures.push_back(
        {"upper" + suffix, call("plus", {all.average(), width}), kAny, "std_deviation_bounds"});
    figures.push_back(
        {"lower" + suffix, call("minus", {all.average(), width}), kAny, "std_deviation_bounds"});
  }
}

std::vector<Figure> percentiles(const Aggregates& all, Options& options) {
  const std::vector<double> percents = percents_of(options);
  Term quantiles = all.of("quantilesExactInclusive", all.doubles());
  for (const double percent : percents) quantiles.parameters.push_back(literal(percent / 100));
  std::vector<Figure> figures;
  for (const double percent : percents) {
    const Term one = call("arrayElement", {quantiles, literal(figures.size() + 1)});
    figures.push_back({java_text(percent),
                       call("if", {call("greater", {all.count(), literal(0L)}), one, literal({})}),
                       kAny, "values", true});
  }
  return figures;
}

std::vector<Figure> percentile_ranks(const Aggregates& all, Options& options) {
  constexpr std::size_t kMost = 1000;
  std::vector<double> bounds;
  for (const Json& one : list_of(options.required("values"))) bounds.push_back(number_of(one));
  if (bounds.empty() || bounds.size() > kMost)
    illegal("[values] must have from 1 to {} numbers.", kMost);
  std::ranges::sort(bounds);
  std::vector<Figure> figures;
  for (const double bound : bounds) {
    const Term below = all.of("sum", all.doubles().changed([&](Term value) {
      return call("lessOrEquals", {std::move(value), literal(bound)});
    }));
    figures.push_back({java_text(bound),
                       call("divide", {call("multiply", {below, literal(100.0)}), all.count()}),
                       kAny, "values"});
  }
  return figures;
}

Term weighted_average(Options& options, Rows& rows) {
  const auto side = [&](const char* name) {
    Options own(options.required(name), "weighted_avg");
    const Values values = numbers_in(own, rows);
    own.finish();
    return Aggregates(values, name, rows).doubles();
  };
  const FieldValues values = side("value");
  Term weight = side("weight").term;
  if (side("weight").is_array) {
    const Term check =
        call("throwIf", {call("greater", {call("length", {weight}), literal(1L)}),
                         literal("Encountered more than one weight for a single document.")});
    weight = call("plus", {call("arrayElementOrNull", {weight, literal(1L)}), check});
  }
  const Term total = values.is_array ? call("arraySum", {values.term}) : values.term;
  const Term count = values.is_array ? call("length", {values.term}) : values.exists();
  return call("divide", {call("sum", {call("multiply", {total, weight})}),
                         call("sum", {call("multiply", {count, weight})})});
}

/// How many of a rate's units make a bucket.
double units_in_bucket(Options& options, const Level& parent) {
  const Level* level = &parent;
  while (level != nullptr && level->times == nullptr) level = level->parent;
  if (level == nullptr) illegal("[rate] must be inside a [date_histogram].");
  if (!options.has("unit")) return 1;
  const std::string_view name = calendar_unit(options.text("unit"));
  if (name.empty()) illegal("The [unit] {} is not supported.", marked(options.text("unit")));
  const TimeBuckets unit(name, "UTC");
  if ((unit.months() == 0) != (level->times->months() == 0))
    illegal(
        "The unit [{}] cannot be used with this interval: either both go by months, or neither.",
        name);
  return unit.months() > 0
             ? static_cast<double>(level->times->months()) / unit.months()
             : static_cast<double>(level->times->length()) / static_cast<double>(unit.length());
}

std::vector<Figure> figures_of(std::string_view type, const Aggregates& all, Options& options,
                               const Level& parent) {
  if (type == "value_count") return {{"value", all.count(), kCount}};
  if (type == "percentiles") return percentiles(all, options);
  if (type == "percentile_ranks") return percentile_ranks(all, options);
  if (type == "rate")
    return {{"value",
             call("divide",
                  {options.choice("mode", {"sum", "value_count"}) == 0 ? all.sum() : all.count(),
                   literal(units_in_bucket(options, parent))}),
             kTotal}};
  std::vector<Figure> figures = {{"count", all.count(), kCount},
                                 {"min", all.extreme("min"), kAny, "", true},
                                 {"max", all.extreme("max"), kAny, "", true},
                                 {"avg", all.average(), kAny, "", true},
                                 {"sum", all.sum(), kTotal, "", true}};
  if (type == "extended_stats") add_spreads(all, options.number("sigma", 2), figures);
  if (type.ends_with("stats")) return figures;
  Figure own = *std::ranges::find(figures, type, &Figure::name);
  own.name = "value";
  return {own};
}

}  // namespace

std::vector<double> percents_of(Options& options) {
  constexpr std::size_t kMost = 1000;
  if (!options.has("percents")) return {1, 5, 25, 50, 75, 95, 99};
  std::vector<double> percents;
  for (const Json& one : list_of(options["percents"])) percents.push_back(number_of(one));
  std::ranges::sort(percents);
  percents.erase(std::ranges::unique(percents).begin(), percents.end());
  if (percents.empty() || percents.size() > kMost || percents[0] < 0 || percents.back() > 100)
    illegal("[percents] must have from 1 to {} numbers from 0 to 100.", kMost);
  return percents;
}

Metric::Metric(std::string_view type, Options& options, Level& own_parent)
    : Aggregation(own_parent) {
  Rows& rows = parent.plan.rows;
  options.ignore("value_type");
  if (type.starts_with("percentile")) {
    options.ignore("tdigest hdr");
    is_keyed_ = options.flag("keyed", true);
  }
  if (type == "weighted_avg") {
    figures = {{"value", weighted_average(options, rows)}};
  } else if (type == "rate" && !options.has("field")) {
    figures = {{"value",
                call("divide", {parent.plan.count, literal(units_in_bucket(options, parent))}),
                kTotal}};
  } else {
    const std::string path = text_of(options.required("field"));
    const Values values =
        type == "cardinality" || type == "value_count"
            ? rows.values(path, {.missing = options["missing"], .options = &options})
            : numbers_in(options, rows);
    const Aggregates all(values, path, rows);
    spelling_ = values.spelling;
    spelling_.read_options(options);
    if (type == "cardinality") options.ignore("precision_threshold execution_hint");
    figures =
        type == "cardinality"
            ? std::vector<Figure>{{"value",
                                   all.of("uniqExact",
                                          values.is_summary ? all.doubles() : FieldValues(values)),
                                   kCount}}
            : figures_of(type, all, options, parent);
  }
  for (const Figure& one : figures) {
    cells.push_back(parent.cells.size());
    parent.cells.push_back({one.value, type == "cardinality" || type == "percentiles"});
  }
}

double Metric::figure(BucketId bucket, std::size_t place) const {
  const double value = parent.cell(bucket, cells[place]);
  return std::isnan(value) && figures[place].sort != kAny ? 0 : value;
}

NumberOf Metric::number(const std::string& key) {
  const bool is_number = !key.empty() && figures[0].group == "values";
  const std::string wanted =
      is_number
          ? java_text(number_of(key))
          : (key.starts_with("std_upper") || key.starts_with("std_lower") ? key.substr(4) : key);
  const auto found = key.empty() && figures.size() == 1
                         ? figures.begin()
                         : std::ranges::find(figures, wanted, &Figure::name);
  if (found == figures.end()) return Aggregation::number(key);
  return [this, place = found - figures.begin()](BucketId bucket) { return figure(bucket, place); };
}

void Metric::write(BucketId bucket, Reply& out) const {
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const Figure& own = figures[i];
    if (!own.group.empty() && (i == 0 || figures[i - 1].group.empty()))
      out.next(own.group) += is_keyed_ ? '{' : '[';
    if (!is_keyed_) out.next() += R"({"key":)" + own.name;
    const std::string key = is_keyed_ ? own.name : "value";
    const double value = figure(bucket, i);
    if (own.sort == kCount) {
      out.next(key) += std::to_string(static_cast<std::uint64_t>(value));
    } else if (std::isnan(value) && own.name.ends_with("_sampling") && figure(bucket, 0) > 0) {
      out.next(key) += R"("NaN")";  // Of one value.
    } else {
      write_double(value, out.next(key));
    }
    const bool has_values = !std::isnan(parent.cell(bucket, cells[i])) || figures.size() == 1;
    if (own.has_text && spelling_.has_text() && has_values && !std::isnan(value))
      write_text(spelling_.text(value), out.next(key + "_as_string"));
    if (!is_keyed_) out.text += '}';
  }
  if (!figures.back().group.empty()) out.text += is_keyed_ ? '}' : ']';
}

std::unique_ptr<Aggregation> make_metric(std::string_view type, Options& options, Level& parent) {
  return std::make_unique<Metric>(type, options, parent);
}

}  // namespace tallystick::elastic
