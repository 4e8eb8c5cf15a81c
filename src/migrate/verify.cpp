#include "migrate/commands.h"

#include <algorithm>
#include <random>
#include "base/text.h"
#include "migrate/comparison.h"
#include "migrate/journal.h"
#include "migrate/recount.h"
#include "migrate/scroll.h"

namespace tallystick::migrate {
namespace {

/// Takes out of an answer what the recount does not give: texts of numbers, and empty buckets.
void make_plain(Json& json) {
  if (json.is_object()) {
    for (auto one = json.begin(); one != json.end();)
      one =
          one.key().ends_with("_as_string") && one->is_string() ? json.erase(one) : std::next(one);
  }
  if (json.is_array())
    std::erase_if(json.get_ref<Json::array_t&>(),
                  [](const Json& bucket) { return member(bucket, "doc_count") == 0; });
  if (!json.is_structured()) return;
  for (Json& inner : json) make_plain(inner);
}

/// Leaves `count` random buckets of each aggregation at the top.
void draw_sample(std::size_t count, std::vector<Recount>& recounts, Json& results) {
  std::mt19937 random(std::random_device{}());
  for (Recount& recount : recounts) {
    Json& result = results[recount.name()];
    if (!result.contains("buckets")) continue;
    Json::array_t drawn;
    std::ranges::sample(result["buckets"].get<Json::array_t>(), std::back_inserter(drawn),
                        static_cast<std::ptrdiff_t>(count), random);
    recount.restrict_to(result["buckets"] = drawn);
    result.erase("sum_other_doc_count");
  }
}

Json merged_mappings(Peer& peer, const std::string& index) {
  Json mappings = Json::object();
  for (const Json& one : peer.ask("GET", fmt::format("/{}/_mapping", escaped(index))))
    elastic::merge_into(mappings, member(one, "mappings"));
  return mappings;
}

}  // namespace

int run_verify(const VerifyOptions& options, QueryContext& context, const Say& say) {
  constexpr std::chrono::seconds kPatience(300);
  constexpr int kAttempts = 5;
  constexpr std::size_t kMostShown = 20;
  Peer from(options.from, kPatience);
  Peer against(options.against.url.empty() ? options.from : options.against, kPatience);
  Json given = parse_or_null(read_text(options.file));
  if (!given.is_object())
    fail(ErrorCode::kCannotParseText, "{} must have the body of a search, as an object of JSON.",
         printable(options.file));
  sharpen(given, false);
  std::vector<std::string> unchecked;
  std::vector<Recount> recounts =
      Recount::all_within(given, merged_mappings(from, options.index), unchecked);
  for (const std::string& sentence : unchecked) say(sentence);
  if (recounts.empty())
    fail(ErrorCode::kNotImplemented, "The search has no aggregation that can be checked.");

  const std::string path = fmt::format("/{}/_search", escaped(options.index));
  const Json query = given.contains("query") ? given["query"] : Json{{"match_all", Json::object()}};
  Json answer;
  persist(kAttempts, [&] {
    answer = against.ask(
        "POST", path,
        {{"size", 0}, {"track_total_hits", true}, {"query", query}, {"aggs", given["aggs"]}});
  });
  Json& results = answer["aggregations"];
  make_plain(results);
  if (options.sample > 0) draw_sample(options.sample, recounts, results);

  Recount::Group all;
  persist(kAttempts, [&] {
    all = {};
    scroll(context, from, path + '?', {{"size", 5000}, {"query", query}}, [&](const Page& page) {
      for (const Document& one : page.documents) {
        if (one.source.empty()) fail(ErrorCode::kNotImplemented, "The index keeps no _source.");
        Recount::add(recounts, elastic::parse_json(one.source), all);
      }
      context.monitor().rows_read += page.documents.size();
      context.monitor().bytes_read += page.text->size();
    });
  });
  Json exact = Json::object();
  Recount::write(recounts, all, exact);

  std::vector<Finding> findings = compare_aggregations(given["aggs"], results, exact);
  if (const std::int64_t total = count_in(member(member(answer, "hits"), "total"), "value");
      total != all.count)
    findings.push_back({Verdict::kDifferent, "hits.total", total, all.count});
  std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
  for (const Finding& one : std::span(findings).first(std::min(findings.size(), kMostShown)))
    say(one.text("answer", "recount"));
  const Verdict verdict = worst_of(findings).verdict;
  say(fmt::format(
      "Recounted {} documents of {}. The answer of {}: {}.", all.count, from.name(), against.name(),
      verdict == Verdict::kApproximate ? "approximate" : kVerdictNames[static_cast<int>(verdict)]));
  return verdict == Verdict::kDifferent ? 1 : 0;
}

}  // namespace tallystick::migrate
