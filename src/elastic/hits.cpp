#include "elastic/hits.h"

#include <algorithm>
#include <cmath>

namespace tallystick::elastic {
namespace {

/// What Elasticsearch shows as the sort value of a number that is missing.
Value stand_in(Kind kind, bool is_greatest) {
  if (kind == Kind::kFloat || kind == Kind::kDouble) return is_greatest ? HUGE_VAL : -HUGE_VAL;
  if (kind == Kind::kBoolean) return std::int64_t{is_greatest ? INT32_MAX : INT32_MIN};
  if (kind == Kind::kWhole || kind == Kind::kDate)
    return std::int64_t{is_greatest ? INT64_MAX : INT64_MIN};
  return {};
}

/// The number of rows in the indices before this one.
std::uint64_t first_place(std::span<const Target> targets, const Target& own) {
  std::uint64_t rows = 0;
  for (const Target& target : targets.first(&own - targets.data())) {
    for (const PartPtr& part : target.table->parts) rows += part->rows;
  }
  return rows;
}

}  // namespace

Hits::Hits(Options& options, Rows& rows, bool shows_place)
    : rows_(rows), source_(options["_source"]), shows_version_(options.flag("version")) {
  const Json& stored_fields = options["stored_fields"];
  if (!stored_fields.is_null() && !options.has("_source")) source_.is_wanted = false;
  for (const char* list : {"fields", "docvalue_fields"}) {
    for (const Json& one : list_of(options[list]))
      fields_.push_back(
          {text_of(one.is_object() ? member(one, "field") : one), member(one, "format")});
  }
  options.ignore("highlight track_scores");
  options.choice("explain", {"false"});
  options.choice("seq_no_primary_term", {"false"});
  if (!options["script_fields"].empty()) illegal("[script_fields] is not supported.");
  for (const Json& one : list_of(options["sort"])) {
    if (one.is_object()) {
      for (const auto& [path, how] : members_of(one, "sort")) add_key(path, how);
    } else {
      add_key(text_of(one), {});
    }
  }
  shown_keys_ = keys_.size() + (shows_place && !keys_.empty() && !place_ ? 1 : 0);
  if (!place_) keys_.push_back(place_.emplace(place(), Spelling(Kind::kWhole)));
}

Term Hits::place() const {
  return rows_.expose([&](const Target& target) {
    if (!target.index->has_places())
      return call(
          "bitShiftRight",
          {call("cityHash64", {literal(target.index->name), target.index->id()}), literal(11L)});
    Terms names;
    Terms starts;
    std::uint64_t start = first_place(rows_.targets(), target);
    for (const PartPtr& part : target.table->parts) {
      names.push_back(literal(part->name()));
      starts.push_back(literal(std::exchange(start, start + part->rows)));
    }
    if (names.empty()) return sql::make_name("_part_offset");
    return call("plus",
                {call("transform", {sql::make_name("_part"), call("array", std::move(names)),
                                    call("array", std::move(starts)), literal(0L)}),
                 sql::make_name("_part_offset")});
  });
}

void Hits::add_key(const std::string& path, const Json& how) {
  constexpr std::size_t kMostKeys = 100;
  if (keys_.size() >= kMostKeys) illegal("[sort] may have at most {} keys.", kMostKeys);
  if (path == "_score" || path == "_script" || path == "_geo_distance")
    illegal("Sorting by {} is not supported.", marked(path));
  const Json whole = how.is_string() ? Json{{"order", how}} : how;
  Options options(whole, "sort");
  Key key{.spelling = Spelling(), .descends = options.choice("order", {"asc", "desc"}) == 1};
  const Json& missing = options["missing"];
  key.nulls_first = missing == "_first";
  const bool may_be_unmapped = options.has("unmapped_type");
  if (path == "_doc" || path == "_shard_doc") {
    key = place_.emplace(place(), Spelling(Kind::kWhole), key.descends);
  } else {
    const Kind usual = may_be_unmapped ? Property(path, {{"type", options["unmapped_type"]}}).kind
                                       : Kind::kKeyword;
    const Values values = rows_.values(
        path, {missing == "_first" || missing == "_last" ? Json() : missing,
               usual < Kind::kSummary && usual != Kind::kText ? usual : Kind::kKeyword});
    if (!values.is_mapped && !may_be_unmapped)
      refuse(400, "query_shard_exception", "No mapping found for {} in order to sort on",
             marked(path));
    const bool takes_greatest =
        options.has("mode") ? options.choice("mode", {"min", "max"}) == 1 : key.descends;
    key.value = !values.is_array
                    ? values.term
                    : call("if", {values.exists(),
                                  call("arrayElement", {call("arraySort", {values.term}),
                                                        literal(takes_greatest ? -1L : 1L)}),
                                  literal({})});
    key.spelling = values.spelling;
    key.spelling.read_options(options);
  }
  options.finish();
  keys_.push_back(std::move(key));
}

std::vector<Value> Hits::read_sort_values(const Json& search_after) const {
  const std::size_t count = list_of(search_after).size();
  if (count != shown_keys_ &&
      (count == 0 || count + 1 != shown_keys_ || keys_.size() != shown_keys_))
    illegal("search_after has {} value(s) but sort has {}.", count, shown_keys_);
  std::vector<Value> values;
  for (const Json& json : list_of(search_after)) {
    const Key& key = keys_[values.size()];
    const bool is_bare =
        key.spelling.has_text() && json.is_number() && !key.spelling.has_own_format();
    const Value value =
        json.is_null() ? Value()
                       : (is_bare ? Spelling(Kind::kWhole) : key.spelling).read(json, rows_.now());
    values.push_back(value == stand_in(key.spelling.kind, key.descends == key.nulls_first) ? Value()
                                                                                           : value);
  }
  return values;
}

void Hits::start_after(const std::vector<Value>& values) {
  start_ = truth(false);
  for (std::size_t i = values.size(); i-- > 0;) {
    const auto& [value, spelling, descends, nulls_first] = keys_[i];
    const Term is_missing = call("isNull", {value});
    const Term bound = spelling.term(values[i]);
    const Term is_later = is_null(values[i])
                              ? (nulls_first ? negated(is_missing) : truth(false))
                              : any_of({call(descends ? "less" : "greater", {value, bound}),
                                        nulls_first ? truth(false) : is_missing});
    start_ = any_of(
        {is_later,
         all_of({is_null(values[i]) ? is_missing : call("equals", {value, bound}), start_})});
  }
  if (keys_.size() == 1 && !keys_[0].descends) start_place_ = values[0];
}

/// The same start in a form that prunes parts and pages. Nothing if no row is left.
std::optional<Term> Hits::from_place_on(const Target& target) const {
  if (is_null(start_place_) || !target.index->has_places()) return truth(true);
  Terms ways;
  double passed =
      to_double(start_place_) - static_cast<double>(first_place(rows_.targets(), target));
  for (const PartPtr& part : target.table->parts) {
    if (passed < static_cast<double>(part->rows))
      ways.push_back(
          all_of({call("equals", {sql::make_name("_part"), literal(part->name())}),
                  passed < 0 ? truth(true)
                             : call("greater", {sql::make_name("_part_offset"),
                                                literal(static_cast<std::uint64_t>(passed))})}));
    passed -= static_cast<double>(part->rows);
  }
  return ways.empty() ? std::nullopt : std::optional(any_of(std::move(ways)));
}

std::vector<std::vector<Hit>> Hits::find(sql::Select select, std::size_t count,
                                         std::size_t bucket_count, const BucketOf& bucket_of,
                                         const std::string& purpose) {
  std::vector<std::vector<Hit>> all(bucket_count);
  if (count == 0) return all;
  const std::size_t first_key = select.columns.size();
  select.limit_keys = select.columns;
  (first_key > 0 ? select.limit_by : select.limit).count = literal(count);
  const Term is_later = !is_null(start_place_) ? rows_.expose([&](const Target& target) {
    return from_place_on(target).value_or(truth(false));
  })
                                               : truth(true);
  select.where = all_of({select.where.value_or(truth(true)), is_later, start_});
  for (const Key& key : keys_) {
    select.columns.push_back(key.value);
    select.order_by.push_back({key.value, key.descends, key.nulls_first});
  }
  const auto precedes = [&](const Hit& left, const Hit& right) {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const auto order = compare(left.sort[i], right.sort[i]);
      const bool has_null = is_null(left.sort[i]) || is_null(right.sort[i]);
      if (std::is_neq(order))
        return std::is_lt(order) == (has_null ? keys_[i].nulls_first : !keys_[i].descends);
    }
    return false;
  };
  for (const Target& target : rows_.targets()) {
    const Index& index = *target.index;
    // Rows come in the order of their places, so a search in that order can stop early.
    const bool is_in_order =
        keys_.size() == 1 && !keys_[0].descends && index.has_places() && first_key == 0;
    if (is_in_order &&
        (!from_place_on(target) ||
         (all[0].size() == count && to_double(all[0].back().sort[0]) <
                                        static_cast<double>(first_place(rows_.targets(), target)))))
      continue;
    SourceReader reader(index, source_.is_wanted || !fields_.empty());
    sql::Select own = rows_.over_one(select, &target - rows_.targets().data(), reader.columns());
    if (is_in_order) own.order_by.clear();
    if (rows_.listener) rows_.listener(purpose, own);
    rows_.run(own, [&](const Batch& batch) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        const std::optional bucket = bucket_of(batch, row);
        if (!bucket) continue;
        Hit& hit = all[*bucket].emplace_back();
        for (std::size_t i = 0; i < keys_.size(); ++i)
          hit.sort.push_back(value_at(batch.columns[first_key + i], row));
        reader.read(batch, row);
        hit.text = text_of_hit(index, reader, hit.sort);
      }
    });
    for (std::vector<Hit>& hits :
         std::span(all).first(rows_.targets().size() > 1 ? all.size() : 0)) {
      std::ranges::sort(hits, precedes);
      hits.resize(std::min(hits.size(), count));
    }
  }
  return all;
}

void Hits::write_fields(const Index& index, const SourceReader& reader, std::string& out) const {
  std::map<std::string, std::string> lists;
  for (const auto& [pattern, format] : fields_) {
    for (const std::string& path :
         pattern.find('*') != std::string::npos ? index.paths(pattern) : std::vector{pattern}) {
      const Property* property = index.mapping.find(path);
      if (property == nullptr || property->kind >= Kind::kSummary ||
          reader.values(property->column).empty())
        continue;
      Spelling spelling(*property);
      const Json given = {{"format", property->kind == Kind::kDate ? format : Json()}};
      Options options(given, "fields");
      spelling.read_options(options);
      std::string& list = lists[path] = "[";
      for (const Value& value : reader.values(property->column)) {
        property->kind == Kind::kFloat ? write_in_form(value, Form::kFloat, *property, list)
                                       : spelling.write_readable(value, list);
        list += ',';
      }
      list.back() = ']';
    }
  }
  if (lists.empty()) return;
  out += R"(,"fields":{)";
  for (const auto& [path, list] : lists) out += as_json(path) + ':' + list + ',';
  out.back() = '}';
}

BudgetString Hits::text_of_hit(const Index& index, SourceReader& reader,
                               std::span<const Value> sort) const {
  std::string out = fmt::format(R"({{"_index":{},"_id":{},"_score":{})", as_json(index.name),
                                as_json(reader.id()), is_sorted() ? "null" : "1.0");
  if (shows_version_) out += fmt::format(R"(,"_version":{})", reader.version());
  if (source_.is_wanted) {
    std::string source;
    reader.write_source(source);
    (out += R"(,"_source":)") += source_.apply(std::move(source));
  }
  write_fields(index, reader, out);
  for (std::size_t i = 0; i < shown_keys_; ++i) {
    const auto& [value, spelling, descends, nulls_first] = keys_[i];
    out += i == 0 ? R"(,"sort":[)" : ",";
    const Value shown =
        is_null(sort[i]) ? stand_in(spelling.kind, descends == nulls_first) : sort[i];
    if (spelling.kind == Kind::kFloat) {
      write_in_form(shown, Form::kFloat, Property("", {{"type", "float"}}), out);
    } else {
      spelling.has_own_format() && !is_null(sort[i]) ? spelling.write_readable(shown, out)
                                                     : spelling.write(shown, out);
    }
  }
  out += shown_keys_ > 0 ? "]}" : "}";
  return {out.begin(), out.end()};
}

void Hits::write(std::span<const Hit> hits, bool is_sorted, Reply& out) {
  out.next("max_score") += is_sorted || hits.empty() ? "null" : "1.0";
  out.next("hits") += '[';
  for (const Hit& hit : hits) {
    out.next() += hit.text;
    out.pass_on();
  }
  out.text += ']';
}

}  // namespace tallystick::elastic
