#include "migrate/copier.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>
#include <utility>
#include "base/text.h"

namespace tallystick::migrate {

void Copier::add_slices(const std::string& index, std::vector<Slice>& slices) {
  // All writes up to a checkpoint are done, so a refresh after reading it shows them.
  const Json statistics =
      from_.ask("GET", fmt::format("/{}/_stats/docs?level=shards", escaped(index)));
  const Json& own = member(member(statistics, "indices"), index);
  const Json settings = from_.ask("GET", fmt::format("/{}/_settings", escaped(index)));
  const Json& about = member(member(member(settings, index), "settings"), "index");
  std::vector<Slice> added;
  for (int number = 0; number < elastic::number_of(member(about, "number_of_shards")); ++number) {
    const std::string shard = std::to_string(number);
    const std::span copies = list_of(member(member(own, "shards"), shard));
    const auto primary = std::ranges::find_if(copies, [](const Json& copy) {
      return member(member(copy, "routing"), "primary") == true;
    });
    if (primary == copies.end())
      throw Setback(fmt::format("The shard {} of {} is not available.", shard, excerpt(index)));
    const Json& numbers = member(*primary, "seq_no");
    if (!numbers.is_object())
      fail(ErrorCode::kNotImplemented,
           "{} has no sequence numbers. It must be OpenSearch, or Elasticsearch 7 or later.",
           from_.name());
    const std::int64_t end = count_in(numbers, "max_seq_no") + 1;
    const std::int64_t sure = count_in(numbers, "global_checkpoint") + 1;
    const double documents =
        std::max(1.0, static_cast<double>(count_in(member(*primary, "docs"), "count")));
    const double density = documents / static_cast<double>(std::max<std::int64_t>(end, 1));
    // A slice is what an interruption loses. But its ends cut through the source's segments, and a
    // page that is not all of neighbours takes that eight times as long.
    const auto page = static_cast<double>(options_.page_size);
    const auto width = static_cast<std::int64_t>(std::clamp(documents / 4, 20 * page, 200 * page) /
                                                 std::min(density, 1.0));
    const std::string name = fmt::format("{}/{}", text_in(about, "uuid"), shard);
    for (const Stretch gap : state_.gaps(key_of(index), name, end)) {
      for (std::int64_t first = gap.first, next = 0; first < gap.end; first = next) {
        next = std::min({first + width, gap.end, first < sure ? sure : end});
        added.push_back({index,
                         shard,
                         name,
                         {first, next},
                         static_cast<std::int64_t>(static_cast<double>(next - first) * density),
                         next <= sure});
      }
    }
  }
  if (!added.empty()) from_.ask("POST", fmt::format("/{}/_refresh", escaped(index)));
  slices.insert(slices.end(), added.begin(), added.end());
}

std::int64_t Copier::catch_up(const std::vector<std::string>& indices, bool settles) {
  std::vector<Slice> slices;
  for (const std::string& index : indices)
    persist(options_.attempts, [&] { add_slices(index, slices); });
  // The shards take turns, which spreads the load and keeps the rows nearly in their order.
  std::ranges::stable_sort(
      slices, {}, [](const Slice& slice) { return std::tie(slice.index, slice.stretch.first); });
  std::int64_t writes = 0;
  for (const Slice& slice : slices) {
    writes += slice.stretch.end - slice.stretch.first;
    context_.monitor().splits_total += slice.documents;
  }
  context_.run_tasks(slices.size(), [&](std::size_t, std::size_t i) {
    persist(options_.attempts, [&] { copy(slices[i], settles); });
    return true;
  });
  return writes;
}

void Copier::copy(const Slice& slice, bool settles) {
  QueryMonitor& monitor = context_.monitor();
  bool is_whole = true;
  std::uint64_t count = 0;
  // Two bulks are written while the next is read. Large bulks leave the target less to merge.
  constexpr std::size_t kPagesOfBulk = 20;
  constexpr std::size_t kBytesOfBulk = 24 << 20;
  std::deque<std::future<bool>> writing;
  std::vector<Page> pages;
  std::size_t bytes = 0;
  const auto await = [&](std::size_t left) {
    for (; writing.size() > left; writing.pop_front()) is_whole = writing.front().get() && is_whole;
  };
  const auto flush = [&] {
    await(settles ? 0 : 1);
    bytes = 0;
    writing.push_back(
        std::async(std::launch::async, [this, settles, own = std::exchange(pages, {})]() mutable {
          const QueryScope scope(context_);
          std::vector<Document> documents;
          documents.reserve(own.empty() ? 0 : own.size() * own[0].documents.size());
          for (Page& page : own) std::ranges::move(page.documents, std::back_inserter(documents));
          return write(std::move(documents), settles);
        }));
  };
  const Json search = {
      {"size", options_.page_size},
      {"seq_no_primary_term", settles},
      {"query",
       {{"bool",
         {{"filter",
           {{"range",
             {{"_seq_no", {{"gte", slice.stretch.first}, {"lt", slice.stretch.end}}}}}}}}}}}};
  scrolls_.acquire();
  std::shared_ptr<void> turn(this, [this](void*) { scrolls_.release(); });
  try {
    scroll(context_, from_,
           fmt::format("/{}/_search?preference=_shards:{}&", escaped(slice.index), slice.shard),
           search, [&](Page page) {
             count += page.documents.size();
             monitor.rows_read += page.documents.size();
             monitor.splits_done += page.documents.size();
             monitor.bytes_read += page.text->size();
             bytes += page.text->size();
             pages.push_back(std::move(page));
             if (settles || pages.size() == kPagesOfBulk || bytes >= kBytesOfBulk) flush();
           });
    // The next slice may begin meanwhile.
    turn.reset();
    flush();
    await(0);
  } catch (const Setback&) {
    monitor.rows_read -= count;
    monitor.splits_done -= count;
    throw;
  }
  if (slice.is_sure) state_.finish(key_of(slice.index), slice.name, slice.stretch, is_whole);
}

bool Copier::write(std::vector<Document> documents, bool settles) {
  constexpr std::int64_t kMostShown = 20;
  constexpr int kMostLooks = 10;
  std::vector<Change> changes;
  changes.reserve(documents.size());
  for (Document& document : documents)
    changes.push_back({"index", settles ? document : std::move(document)});
  std::vector<std::string> refusals;
  persist(options_.attempts, [&] {
    refusals.clear();
    for (const Rejection& one : carry_out(to_, changes))
      refusals.push_back(describe(changes[one.place], one));
    // One that changes each time is written often, so the proxy will soon send it again.
    std::vector<Document> written = settles ? documents : std::vector<Document>();
    for (int looks = 0; looks < kMostLooks && !written.empty(); ++looks) {
      const Page now = fetch(from_, written, false);
      std::erase_if(written, [next = now.documents.begin()](const Document& one) mutable {
        return next++->sequence == one.sequence;
      });
      const Page copied = copy_again(from_, to_, written, refusals);
      for (std::size_t i = 0; i < written.size(); ++i)
        written[i].sequence = copied.documents[i].sequence;
    }
  });
  for (const std::string& refusal : refusals) {
    if (++refused_ <= kMostShown) context_.monitor().warn(refusal);
  }
  return refusals.empty();
}

void Copier::follow(const std::string& index, const std::string& field) {
  const std::string search = fmt::format("/{}/_search?", escaped(index));
  // One time that lies in the future must not hide all documents until then.
  const Json newest = from_.ask("POST", search,
                                {{"size", 0},
                                 {"query", {{"range", {{field, {{"lte", "now"}}}}}}},
                                 {"aggs", {{"a", {{"max", {{"field", field}}}}}}}});
  const Json& latest = member(member(member(newest, "aggregations"), "a"), "value");
  Trail next{latest.is_number() ? latest.get<double>() : 0};
  Trail& trail = trails_.try_emplace(index, next).first->second;
  const auto since = static_cast<std::int64_t>(trail.latest) -
                     static_cast<std::int64_t>(options_.follow_overlap) * 1000;
  const Json range = {{"gte", std::max<std::int64_t>(since, 0)}, {"format", "epoch_millis"}};
  scroll(context_, from_, search,
         {{"size", options_.page_size},
          {"seq_no_primary_term", true},
          {"query", {{"range", {{field, range}}}}}},
         [&](Page page) {
           for (const Document& one : page.documents) next.seen[one.id] = one.sequence;
           std::erase_if(page.documents, [&](const Document& one) {
             const auto seen = trail.seen.find(one.id);
             return seen != trail.seen.end() && seen->second == one.sequence;
           });
           context_.monitor().rows_read += page.documents.size();
           write(std::move(page.documents), true);
         });
  trail = std::move(next);
}

std::int64_t Copier::prune(const std::string& name) {
  constexpr std::size_t kPage = 5000;
  const std::string search = fmt::format("/{}/_search?", escaped(name));
  std::int64_t count = 0;
  scroll(context_, to_, search, {{"size", kPage}, {"_source", false}}, [&](const Page& page) {
    // A search also finds those with a routing of their own.
    from_.ask("POST", fmt::format("/{}/_refresh", escaped(name)));
    Json ids = Json::array();
    for (const Document& one : page.documents) ids.push_back(one.id);
    std::set<std::string> kept;
    scroll(context_, from_, search,
           {{"size", kPage}, {"_source", false}, {"query", {{"ids", {{"values", ids}}}}}},
           [&](const Page& found) {
             for (const Document& one : found.documents) kept.insert(one.id);
           });
    std::vector<Change> changes;
    for (const Document& one : page.documents) {
      if (!kept.contains(one.id)) changes.push_back({"delete", one});
    }
    count += std::ssize(changes) - std::ssize(carry_out(to_, changes));
  });
  return count;
}

}  // namespace tallystick::migrate
