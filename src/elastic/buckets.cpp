#include "elastic/buckets.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include "elastic/date_math.h"

namespace tallystick::elastic {

Buckets::Buckets(Level& own_parent) : Aggregation(own_parent), level(own_parent.plan, &own_parent) {
  level.key_text = [this](BucketId bucket) {
    std::string text;
    for (std::size_t i = 0; i < level.keys.size(); ++i)
      text += (i > 0 ? "|" : "") + (is_null(level.keys_of(bucket)[i])
                                        ? "null"
                                        : level.spellings[i].text(level.keys_of(bucket)[i]));
    return text;
  };
}

void Buckets::compute() {
  level.compute_within(gather());
  settle();
  level.run_pipelines();
}

void Buckets::write_key(BucketId bucket, Reply& out) const {
  if (level.spellings[0].has_text()) write_text(level.key_text(bucket), out.next("key_as_string"));
  level.spellings[0].write(level.keys_of(bucket)[0], out.next("key"));
}

void Buckets::write(BucketId outer, Reply& out) const {
  out.next("buckets") += is_keyed_ ? '{' : '[';
  for (const BucketId bucket : level.shown[outer]) {
    out.next() += is_keyed_ ? as_json(level.key_text(bucket)) + ":{" : "{";
    write_key(bucket, out);
    out.next("doc_count") += fmt::format_int(level.counts[bucket]).c_str();
    level.write_children(bucket, out);
    out.text += '}';
    out.pass_on();
  }
  out.text += is_keyed_ ? '}' : ']';
}

void add_key(Level& level, const FieldValues& keys, Spelling spelling, bool keeps_missing) {
  constexpr std::size_t kMostKeys = 32;
  if (level.keys.size() >= kMostKeys)
    illegal("An aggregation may have at most {} keys.", kMostKeys);
  level.spellings.push_back(std::move(spelling));
  if (!keys.is_array) return level.keys.push_back(keys.term);
  Term each = call("arrayDistinct", {keys.term});
  if (keeps_missing) each = call("if", {keys.exists(), each, call("array", {literal({})})});
  level.keys.push_back(
      sql::make_name(level.arrays.emplace_back(aliased(each, level.plan.rows.new_name())).alias));
}

void BucketOrder::read(const Json& order) {
  if (!order.is_null()) rules.clear();
  for (const Json& one : list_of(order)) {
    for (const auto& [path, direction] : members_of(one, "order")) {
      const Json whole = {{"order", direction}};
      rules.push_back({path == "_term" || path == "_time" ? "_key" : path,
                       Options(whole, path).choice("order", {"asc", "desc"}) == 1});
    }
  }
}

bool BucketOrder::bind(Level& level) {
  bool is_early = true;
  for (Rule& rule : rules) {
    Aggregation* first = nullptr;
    if (rule.path != "_key") rule.number = level.number(rule.path, &first);
    if (first == nullptr) continue;
    if (first->is_pipeline)
      illegal("Buckets cannot be ordered by the pipeline {}. Use [bucket_sort].",
              marked(first->name));
    is_early = is_early && !first->cells.empty();
    for (const std::size_t cell : first->cells) level.cells[cell].is_late = false;
  }
  return is_early;
}

bool BucketOrder::precedes(const Level& level, BucketId left, BucketId right) const {
  const std::span<const Value> own = level.keys_of(left);
  const std::span<const Value> other = level.keys_of(right);
  const auto by_keys = [&] {
    return std::lexicographical_compare_three_way(own.begin(), own.end(), other.begin(),
                                                  other.end(), compare);
  };
  for (const Rule& rule : rules) {
    if (rule.number) {
      const double a = rule.number(left).value_or(NAN);
      const double b = rule.number(right).value_or(NAN);
      if (std::isnan(a) != std::isnan(b)) return std::isnan(b);
      if (a < b || a > b) return (a > b) == rule.descends;
    } else if (const auto order =
                   rule.key < own.size() ? compare(own[rule.key], other[rule.key]) : by_keys();
               std::is_neq(order)) {
      const bool has_null =
          rule.key < own.size() && (is_null(own[rule.key]) || is_null(other[rule.key]));
      return std::is_gt(order) == (has_null ? rule.nulls_last : rule.descends);
    }
  }
  return std::is_lt(by_keys());
}

void BucketOrder::outline(const Level& level, sql::Select& select) const {
  for (const Term& key :
       std::span(select.group_by).first(select.group_by.size() - level.keys.size())) {
    select.order_by.push_back({key});
    select.limit_keys.push_back(key);
  }
  for (const Rule& rule : rules) {
    if (rule.path == "_count") select.order_by.push_back({level.plan.count, rule.descends});
    if (rule.path == "_key") {
      for (std::size_t i = 0; i < level.keys.size(); ++i) {
        if (rule.key == i || rule.key == SIZE_MAX)
          select.order_by.push_back(
              {level.keys[i], rule.descends, rule.key == i && !rule.nulls_last});
      }
    } else if (rule.path != "_count") {
      const Aggregation& metric = *level.step(rule.path.substr(0, rule.path.find('>'))).first;
      if (metric.cells.size() == 1)
        select.order_by.push_back({level.cells[metric.cells[0]].value, rule.descends});
    }
  }
  if (rules.empty() || rules.back().path != "_key") {
    for (const Term& key : level.keys) select.order_by.push_back({key});
  }
}

Values numbers_in(Options& options, Rows& rows, Kind usual, std::int64_t grain) {
  const std::string path = text_of(options.required("field"));
  Values values = rows.values(path, {options["missing"], usual, grain, &options});
  if (!is_numeric(values.spelling.kind) && !values.spelling.has_text())
    illegal("Field {} of type [{}] is not supported for aggregation {}", marked(path),
            values.spelling.kind == Kind::kAddress ? "ip" : "keyword", marked(options.what()));
  return values;
}

Steps::Steps(Options& options, Rows& rows, bool of_dates) {
  if (of_dates) {
    read_dates(options, rows);
    return;
  }
  interval_ = number_of(options.required("interval"));
  offset_ = options.number("offset", 0);
  if (interval_ <= 0 || !std::isfinite(interval_ + offset_))
    illegal("[interval] must be >0 for histogram aggregation");
  keys = numbers_in(options, rows).changed([&](Term value) {
    const Term steps = call(
        "floor",
        {call("divide", {call("minus", {call("toFloat64", {std::move(value)}), literal(offset_)}),
                         literal(interval_)})});
    return call("plus", {call("multiply", {steps, literal(interval_)}), literal(offset_)});
  });
}

void Steps::read_dates(Options& options, Rows& rows) {
  const bool is_fixed = options.has("fixed_interval");
  if (is_fixed == options.has("calendar_interval"))
    illegal("[date_histogram] needs either [fixed_interval] or [calendar_interval].");
  const std::string given = options.text(is_fixed ? "fixed_interval" : "calendar_interval");
  const std::string interval =
      is_fixed ? fmt::format("{}ms", duration_of(given)) : std::string(calendar_unit(given));
  if (interval.empty())
    illegal("The supplied interval {} could not be parsed as a calendar interval.", marked(given));
  const std::int64_t offset = options["offset"].is_number()
                                  ? duration_of(options.text("offset") + "ms")
                                  : duration_of(options.text("offset", "0"));
  const std::string zone = zone_named(options.text("time_zone"));
  offset_ = static_cast<double>(offset);
  const std::int64_t length = times.emplace(interval, zone, offset).length();
  // Today's zones all differ from UTC by quarters of an hour, but not all past ones did.
  const Values values =
      numbers_in(options, rows, Kind::kDate, zone == "UTC" ? std::gcd(length, offset) : 0);
  spelling = values.spelling.kind == Kind::kDate ? values.spelling : Spelling(Kind::kDate);
  spelling.read_options(options, true);
  keys = values.changed([&](Term time) {
    return call(
        "timeBucket",
        {values.spelling.kind == Kind::kDate ? std::move(time) : call("toInt64", {std::move(time)}),
         literal(interval), literal(zone), literal(offset)});
  });
}

Value Steps::start_of(const Value& value) {
  if (times) return times->start_of(std::get<std::int64_t>(value));
  return std::floor((to_double(value) - offset_) / interval_) * interval_ + offset_ + 0.0;
}

Value Steps::after(const Value& start) {
  if (times) return times->after(std::get<std::int64_t>(start));
  Value next = start_of(to_double(start) + interval_ + interval_ / 2);
  if (!(to_double(next) > to_double(start)))
    illegal("The [interval] is too small to tell apart numbers near {}.", to_double(start));
  return next;
}

std::pair<Value, Value> Steps::read_bounds(const Json& bounds, std::int64_t now) {
  Options options(bounds, "bounds");
  const auto side = [&](const char* name) {
    if (!options.has(name)) return Value();
    // A number is milliseconds, whatever the format.
    const Value value = (times && options[name].is_number() ? Spelling(Kind::kDate) : spelling)
                            .read(options[name], now);
    return times ? start_of(std::get<std::int64_t>(value) + static_cast<std::int64_t>(offset_))
                 : value;
  };
  std::pair<Value, Value> sides = {side("min"), side("max")};
  options.finish();
  if (to_double(sides.first) > to_double(sides.second))
    illegal("The [min] of bounds cannot be greater than their [max].");
  return sides;
}

}  // namespace tallystick::elastic
