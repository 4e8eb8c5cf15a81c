#include "elastic/search.h"

#include "elastic/aggregations.h"

namespace tallystick::elastic {

namespace {

Term slice_of(const Json& slice, Rows& rows) {
  if (slice.is_null()) return truth(true);
  Options options(slice, "slice");
  std::ignore = options.required("id");
  const std::uint64_t own = options.count("id", 0);
  const std::uint64_t count = options.count("max", 0, 2);
  options.ignore("field");
  options.finish();
  if (own >= count) illegal("The [max] of a slice must be greater than its [id].");
  return rows.expose([&](const Target& target) {
    return call(
        "equals",
        {call("modulo", {call("cityHash64", {target.index->id()}), literal(count)}), literal(own)});
  });
}

/// What the three parameters for `_source` come to, as a body has it.
Json source_in(const Json& parameters) {
  const Json& source = member(parameters, "_source");
  if (source == "false") return false;
  const Json& includes = member(parameters, "_source_includes");
  return {{"includes", includes.is_null() && source != "true" ? source : includes},
          {"excludes", member(parameters, "_source_excludes")}};
}

}  // namespace

Search::Search(Options& options, Rows& rows, bool has_typed_keys, bool shows_place)
    : plan_{rows, rows.count(), has_typed_keys},
      top_(plan_, nullptr),
      counts_apart_(options.has("post_filter") || !plan_.count.is_call_of("count")),
      wants_total_(!options.has("track_total_hits") || options.text("track_total_hits") != "false"),
      from_(options.count("from", 0)),
      size_(options.count("size", 10)) {
  if (from_ > kMostHits || size_ > kMostHits - from_)
    illegal(
        "Result window is too large, from + size must be at most [{}]. Use [search_after] or a "
        "scroll.",
        kMostHits);
  options.ignore("stats");
  options.choice("profile", {"false"});
  options.choice("terminate_after", {"0"});
  if (!options["runtime_mappings"].empty()) illegal("[runtime_mappings] is not supported.");
  top_.shape = Level::Shape::kOne;
  top_.conditions = {rows.condition(options["query"]), slice_of(options["slice"], rows)};
  hit_condition_ = all_of({all_of(top_.conditions), rows.condition(options["post_filter"])});
  // As in Elasticsearch, an answer over no index has no aggregations.
  if (rows.targets().empty()) return;
  for (const char* key : {"aggs", "aggregations"}) add_aggregations(options[key], top_);
  hits_.emplace(options, rows, shows_place);
  if (options.has("search_after")) {
    if (from_ > 0) illegal("[from] must be 0 when [search_after] is used.");
    after_ = hits_->read_sort_values(options["search_after"]);
  }
  options.finish();
}

void Search::aggregate() {
  if (wants_total_) total_ = 0;
  if (!hits_) return;
  if (!top_.children.empty() || (wants_total_ && !counts_apart_)) {
    top_.shown.push_back({top_.add()});
    const auto scan = [&] { top_.scan([&](const Level::Group& group) { top_.load(0, group); }); };
    if (!top_.cells.empty()) scan();
    top_.compute_within(false);
    // A grouping of all rows has counted them too.
    const auto counter = std::ranges::find_if(top_.children, [](const auto& child) {
      return child->inner() != nullptr && child->inner()->total;
    });
    if (top_.cells.empty())
      counter != top_.children.end() ? void(top_.counts[0] = (*counter)->inner()->total.value_or(0))
                                     : scan();
    top_.run_pipelines();
  }
  if (wants_total_)
    total_ = counts_apart_ ? count_rows(plan_.rows, hit_condition_) : top_.counts[0];
}

std::vector<Hit> Search::hits_after(const std::vector<Value>& last, std::size_t count) {
  if (!hits_) return {};
  if (!last.empty()) hits_->start_after(last);
  return std::move(hits_->find(
      {.where = hit_condition_}, count, 1, [](const Batch&, std::size_t) { return 0; }, "hits")[0]);
}

std::vector<Hit> Search::page() {
  std::vector<Hit> hits = hits_after(after_, size_ > 0 ? from_ + size_ : 0);
  hits.erase(hits.begin(),
             hits.begin() + static_cast<std::ptrdiff_t>(std::min(from_, hits.size())));
  return hits;
}

void Search::write_aggregations(Reply& out) const {
  if (top_.children.empty()) return;
  out.next("aggregations") += '{';
  top_.write_children(0, out);
  out.text += '}';
}

Json with_parameters(Json body, const Json& parameters) {
  std::ignore = members_of(body, "The body");
  for (const auto& [name, value] : members_of(parameters, "")) {
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, name) > 0;
    };
    if (is_one_of({"size", "from", "track_total_hits", "version"})) body[name] = value;
    if (is_one_of({"stored_fields", "docvalue_fields"})) body[name] = names_of(value);
    if (name.starts_with("_source")) body["_source"] = source_in(parameters);
    for (const std::string& key : names_of(name == "sort" ? value : Json())) {
      const std::size_t colon = key.rfind(':');
      if (Json& sort = body["sort"]; !sort.is_array())
        sort = sort.is_null() ? Json::array() : Json::array({sort});
      body["sort"].push_back(colon == std::string::npos
                                 ? Json(key)
                                 : Json{{key.substr(0, colon), key.substr(colon + 1)}});
    }
  }
  if (parameters.contains("q"))
    body["query"] = {{"query_string",
                      {{"query", member(parameters, "q")},
                       {"default_field", member(parameters, "df")},
                       {"default_operator", member(parameters, "default_operator")},
                       {"lenient", member(parameters, "lenient")}}}};
  return body;
}

std::uint64_t count_rows(Rows& rows, Term condition) {
  std::uint64_t count = 0;
  if (rows.targets().empty()) return count;
  const sql::Select select =
      rows.over_all({.columns = {call("count")}, .where = std::move(condition)});
  if (rows.listener) rows.listener("", select);
  rows.run(select, [&](const Batch& batch) {
    count = batch.rows > 0 ? batch.columns[0].as<std::uint64_t>()[0] : count;
  });
  return count;
}

}  // namespace tallystick::elastic
