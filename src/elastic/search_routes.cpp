#include <fmt/ranges.h>
#include "base/override.h"
#include "base/text.h"
#include "elastic/date_math.h"
#include "elastic/handlers.h"
#include "elastic/search.h"

namespace tallystick::elastic {

namespace {

/// While the result lives, the request sees the tables as the cursor does.
Override<VisibleTables> go_back(const Cursor& cursor, BindContext& context) {
  return {context.tables, cursor.tables.with_temporary(context.tables.catalog_of({}))};
}

void limit_time(const Call& call, const std::string& timeout) {
  const std::int64_t time = timeout.empty() || timeout == "-1" ? 0 : duration_of(timeout);
  call.deadline = time > 0 ? Call::Clock::now() +
                                 std::chrono::milliseconds(std::min<std::int64_t>(time, INT32_MAX))
                           : Call::Clock::time_point::max();
}

/// Up to the list of hits, whose object it leaves open.
void write_start(const Call& call, std::optional<std::uint64_t> total, Reply& out) {
  out.next("took") += fmt::format(R"({},"timed_out":false,{},"hits":{{)", call.took(), kShards);
  if (total)
    out.next("total") += call.flag("rest_total_hits_as_int")
                             ? std::to_string(*total)
                             : fmt::format(R"({{"value":{},"relation":"eq"}})", *total);
}

/// Writes the members of the answer. With a `listener`, it writes none.
void answer_search(const Call& call, std::string_view names, const Json& leniency, const Json& body,
                   Reply& out, const decltype(Rows::listener)& listener = {}) {
  Options options(body, "search");
  limit_time(call, options.text("timeout", call.parameter("timeout")));
  Options point(options["pit"], "pit");
  const std::string id = point.text("id");
  if (options.has("pit") && !names.empty()) illegal("[indices] cannot be used with point in time.");
  const std::shared_ptr<Cursor> cursor =
      options.has("pit")
          ? call.shared.cursors.take(id, call.user(), point.text("keep_alive"), false)
          : std::make_shared<Cursor>(Cursor{call.context.tables, call.targets(names, leniency)});
  point.finish();
  const auto moment = go_back(*cursor, call.context);
  Rows rows(cursor->targets, call.context, time_now());
  rows.listener = listener;
  Search search(options, rows, call.flag("typed_keys"), !id.empty());
  search.aggregate();
  const std::vector<Hit> hits = search.page();
  if (listener) return;
  if (!id.empty()) write_text(id, out.next("pit_id"));
  write_start(call, search.total(), out);
  Hits::write(hits, search.is_sorted(), out);
  out.text += '}';
  search.write_aggregations(out);
}

/// A sorted page takes a pass over all rows, so it reads several, and more each time.
void read_ahead(Search& search, Cursor& cursor) {
  constexpr std::size_t kMostAhead = 20'000;
  constexpr std::size_t kMostBytes = 8 << 20;
  const std::size_t wanted = std::max(cursor.next_read, search.size());
  const std::vector<Hit> hits = search.hits_after(cursor.last, wanted);
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < hits.size() && (kept < search.size() || bytes < kMostBytes);
       ++kept)
    bytes += cursor.ahead.emplace_back(hits[kept].text).size();
  if (kept > 0) cursor.last = hits[kept - 1].sort;
  cursor.has_read_all = kept == hits.size() && kept < wanted;
  cursor.next_read = kept < hits.size() ? kept : std::min(wanted * 4, kMostAhead);
}

std::vector<Hit> take_page(Cursor& cursor, std::size_t size) {
  std::vector<Hit> hits(std::min(size, cursor.ahead.size()));
  for (std::size_t i = 0; i < hits.size(); ++i) hits[i].text.assign(cursor.ahead[i]);
  cursor.ahead.erase(cursor.ahead.begin(),
                     cursor.ahead.begin() + static_cast<std::ptrdiff_t>(hits.size()));
  return hits;
}

void write_page(const Call& call, const std::string& id, std::uint64_t total, bool is_sorted,
                std::span<const Hit> hits) {
  call.out.text = R"({"_scroll_id":)" + as_json(id);
  write_start(call, total, call.out);
  Hits::write(hits, is_sorted, call.out);
  call.out.text += '}';
}

void start_scroll(const Call& call, Json body) {
  for (const char* key : {"pit", "search_after", "from"}) {
    if (!member(body, key).is_null() && member(body, key) != 0)
      illegal("[{}] cannot be used in a scroll.", key);
  }
  body.erase("track_total_hits");
  Options options(body, "search");
  limit_time(call, options.text("timeout", call.parameter("timeout")));
  Cursor cursor{call.context.tables, call.targets(), time_now(), body};
  Rows rows(cursor.targets, call.context, cursor.now);
  Search search(options, rows, call.flag("typed_keys"), false);
  if (search.size() == 0) illegal("[size] cannot be [0] in a scroll context");
  search.aggregate();
  read_ahead(search, cursor);
  const std::uint64_t total = cursor.total = search.total().value_or(0);
  cursor.is_sorted = search.is_sorted();
  for (const char* key : {"aggs", "aggregations", "timeout"}) cursor.search.erase(key);
  const std::vector<Hit> hits = take_page(cursor, search.size());
  write_page(call,
             call.shared.cursors.open(std::move(cursor), call.user(), call.parameter("scroll")),
             total, search.is_sorted(), hits);
  search.write_aggregations(call.out);
}

/// The answer to one search of several, or its error.
std::string answer_one(const Call& call, const Json& header, const Json& body) {
  Reservation room;
  std::size_t counted = 0;
  Reply out{.text = "{", .send = [&](std::string& text) {
              room.grow(text.size() - std::exchange(counted, text.size()));
            }};
  try {
    Options options(header, "the header of a search");
    options.ignore(
        "allow_no_indices allow_partial_search_results ccs_minimize_roundtrips expand_wildcards "
        "ignore_throttled ignore_unavailable preference request_cache routing search_type");
    const std::string names = options.has("index")
                                  ? fmt::to_string(fmt::join(names_of(options["index"]), ","))
                                  : call.part("index");
    options.finish();
    Json leniency = call.parameters;
    leniency.update(header);
    answer_search(call, names, leniency, body, out);
    return out.text + R"(,"status":200})";
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return Refusal::of(error).body();
  }
}

}  // namespace

void search(Call& call) {
  const Json body = with_parameters(parse_json(call.body), call.parameters);
  if (call.parameter("scroll").empty()) {
    call.out.text = "{";
    answer_search(call, call.part("index"), call.parameters, body, call.out);
  } else {
    start_scroll(call, body);
  }
  call.out.text += '}';
}

void count(Call& call) {
  const Json body = with_parameters(parse_json(call.body), call.parameters);
  Options options(body, "count");
  Rows rows(call.targets(), call.context, time_now());
  const Term condition = rows.condition(options["query"]);
  options.finish();
  call.out.text = fmt::format(R"({{"count":{},{}}})", count_rows(rows, condition), kShards);
}

void search_many(Call& call) {
  constexpr std::size_t kMostSearches = 1000;
  std::vector<Json> lines;
  // An empty line where a header is due stands for an empty header.
  for (const auto line :
       std::views::split(call.body.substr(0, call.body.find_last_not_of(" \r\n") + 1), '\n')) {
    if (lines.size() >= 2 * kMostSearches)
      illegal("A request may have at most {} searches.", kMostSearches);
    lines.push_back(parse_json({line.begin(), line.end()}));
  }
  if (lines.empty() || lines.size() % 2 != 0)
    illegal("Each search needs one line for its header, and one for its body.");
  call.out.text = R"({"responses":[)";
  for (std::size_t i = 0; i < lines.size(); i += 2) {
    const std::string answer = answer_one(call, lines[i], lines[i + 1]);
    call.out.next() += answer;
    call.out.pass_on();
  }
  call.out.text += fmt::format(R"(],"took":{}}})", call.took());
}

void show_sql(Call& call) {
  Json queries = Json::array();
  answer_search(call, call.part("index"), call.parameters,
                with_parameters(parse_json(call.body), call.parameters), call.out,
                [&](const std::string& purpose, const sql::Select& select) {
                  queries.push_back({{"for", purpose}, {"sql", select_text(select)}});
                });
  call.answer({{"queries", queries}});
}

void scroll(Call& call) {
  const Json body = parse_json(call.body);
  Options options(body, "scroll");
  const std::string id = options.text(
      "scroll_id", call.part("id").empty() ? call.parameter("scroll_id") : call.part("id"));
  const std::string keep_alive = options.text("scroll", call.parameter("scroll"));
  options.finish();
  const std::shared_ptr<Cursor> cursor =
      call.shared.cursors.take(id, call.user(), keep_alive, true);
  const auto moment = go_back(*cursor, call.context);
  Rows rows(cursor->targets, call.context, cursor->now);
  Options asked(cursor->search, "search");
  const std::size_t size = asked.count("size", 10);
  if (cursor->ahead.size() < size && !cursor->has_read_all) {
    Search search(asked, rows, false, false);
    read_ahead(search, *cursor);
  }
  write_page(call, id, cursor->total, cursor->is_sorted, take_page(*cursor, size));
  call.out.text += '}';
}

void close_scrolls(Call& call) {
  const Json body = parse_json(call.body);
  std::size_t closed = 0;
  for (const std::string& id :
       names_of(body.contains("scroll_id") ? body["scroll_id"]
                                           : Json(call.part("id") + call.parameter("scroll_id"))))
    closed += call.shared.cursors.close(id, call.user(), true).size();
  call.answer({{"succeeded", true}, {"num_freed", closed}},
              closed > 0 || call.part("id") == "_all" ? 200 : 404);
}

void open_point(Call& call) {
  if (call.parameter("keep_alive").empty()) illegal("[keep_alive] is not specified");
  const Json body = parse_json(call.body);
  Options(body, "pit").finish();
  const std::string id = call.shared.cursors.open({call.context.tables, call.targets()},
                                                  call.user(), call.parameter("keep_alive"));
  call.out.text =
      call.part("form").ends_with("_pit")
          ? fmt::format(R"({{"id":"{}",{}}})", id, kShards)
          : fmt::format(R"({{"pit_id":"{}",{},"creation_time":{}}})", id, kShards, time_now());
}

void close_points(Call& call) {
  const Json body = parse_json(call.body);
  const bool is_elastic = call.part("form").ends_with("_pit");
  Json closed = Json::array();
  for (const std::string& id :
       names_of(call.part("form").ends_with("_all") ? "_all"
                                                    : member(body, is_elastic ? "id" : "pit_id"))) {
    for (const std::string& own : call.shared.cursors.close(id, call.user(), false))
      closed.push_back({{"successful", true}, {"pit_id", own}});
  }
  is_elastic
      ? call.answer({{"succeeded", true}, {"num_freed", closed.size()}}, closed.empty() ? 404 : 200)
      : call.answer({{"pits", closed}});
}

}  // namespace tallystick::elastic
