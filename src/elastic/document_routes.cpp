#include "base/text.h"
#include "elastic/date_math.h"
#include "elastic/handlers.h"
#include "elastic/search.h"
#include "elastic/writes.h"
#include "tables/replacements.h"

namespace tallystick::elastic {

namespace {

std::uint64_t delete_from(Target target, const Json& query, const Call& call) {
  const auto lock = call.shared.lock(*target.index);
  ReservedTable reserved(*target.index->about, call.context);
  keep_parts_few(reserved);
  target.table = reserved.table();
  target.index = call.shared.targets.of(reserved.about());
  Rows rows({target}, call.context, time_now());
  const sql::Select select =
      rows.over_all({.columns = {sql::make_name("_part"), sql::make_name("_part_offset")},
                     .where = rows.condition(query)});
  const FoundRows found = find_rows(bind_select(select, call.context), call.context);
  if (!found.empty()) replace_rows(reserved, found, {});
  std::uint64_t count = 0;
  for (const auto& [part, own] : found) count += own.size();
  return count;
}

/// The answer to a get, for each id. It ends with `found`.
std::vector<std::string> look_up(const std::string& index, std::span<const std::string_view> ids,
                                 const Call& call, std::string* last_source = nullptr) {
  const Target target = call.only_target(index);
  call.context.require(kMayRead, target.index->about->name);
  const SourceFilter filter(member(with_parameters(Json::object(), call.parameters), "_source"));
  const auto all =
      call.shared.ids.find(*target.index, target.table, ids, filter.is_wanted, call.context);
  std::vector<std::string> answers;
  for (const std::string_view id : ids) {
    const auto found = all.find(std::string(id));
    std::string& out = answers.emplace_back(
        fmt::format(R"({{"_index":{},"_id":{},)", as_json(target.index->name), as_json(id)));
    if (found != all.end()) out += fmt::format(R"("_version":{},)", found->second.version);
    const std::string source =
        found == all.end() || !filter.is_wanted ? "" : filter.apply(found->second.source);
    if (!source.empty()) out += fmt::format(R"("_source":{},)", source);
    if (last_source != nullptr) *last_source = source;
    out += fmt::format(R"("found":{}}})", found != all.end());
  }
  return answers;
}

}  // namespace

void get_document(Call& call) {
  const std::string id = call.part("id");
  std::string source;
  call.out.text =
      look_up(call.part("index"), std::array<std::string_view, 1>{id}, call, &source)[0];
  call.out.status = call.out.text.ends_with("true}") ? 200 : 404;
  if (split(call.part("form"), "/")[2] != "_source") return;
  if (source.empty())
    refuse(404, "resource_not_found_exception", "Document not found {}", marked(id));
  call.out.text = source;
}

void get_documents(Call& call) {
  constexpr std::size_t kMost = 100'000;
  const Json body = parse_json(call.body);
  Options options(body, "mget");
  std::vector<std::string> ids;
  std::map<std::string, std::vector<std::size_t>> places;
  for (const Json& one : list_of(options["docs"])) {
    Options own(one, "docs");
    places[own.text("_index", call.part("index"))].push_back(ids.size());
    ids.push_back(text_of(own.required("_id")));
    own.ignore("routing");
    own.finish();
  }
  for (const Json& id : list_of(options["ids"])) {
    places[call.part("index")].push_back(ids.size());
    ids.push_back(text_of(id));
  }
  options.finish();
  if (ids.empty() || ids.size() > kMost || places.contains(""))
    illegal("[mget] needs from 1 to {} documents, each with an index.", kMost);
  std::vector<std::string> answers(ids.size());
  Reservation room;
  for (const auto& [index, own] : places) {
    std::vector<std::string_view> wanted;
    for (const std::size_t place : own) wanted.push_back(ids[place]);
    try {
      for (std::size_t i = 0; std::string& answer : look_up(index, wanted, call))
        room.grow((answers[own[i++]] = std::move(answer)).size());
    } catch (const Refusal& refusal) {
      for (const std::size_t place : own)
        answers[place] = fmt::format(R"({{"_index":{},"_id":{},"error":{}}})", as_json(index),
                                     as_json(ids[place]), refusal.cause());
    }
  }
  call.out.text = R"({"docs":[)";
  for (const std::string& answer : answers) call.out.next() += answer;
  call.out.text += "]}";
}

void delete_by_query(Call& call) {
  const Json body = with_parameters(parse_json(call.body), call.parameters);
  Options options(body, "delete_by_query");
  const Json& query = options.required("query");
  options.ignore("conflicts");
  options.finish();
  Options(call.parameters, "delete_by_query").choice("wait_for_completion", {"true"});
  const std::vector<Target> targets = call.targets();
  for (const Target& target : targets) {
    require_change(kMayChangeRows, target.index->about->name, call.context);
    require_writable(*target.index);
    std::ignore = Rows({target}, call.context, 0).condition(query);
  }
  std::uint64_t count = 0;
  for (const Target& target : targets) count += delete_from(target, query, call);
  call.answer({{"took", call.took()},
               {"timed_out", false},
               {"total", count},
               {"deleted", count},
               {"batches", count > 0 ? 1 : 0},
               {"version_conflicts", 0},
               {"noops", 0},
               {"retries", {{"bulk", 0}, {"search", 0}}},
               {"throttled_millis", 0},
               {"requests_per_second", -1.0},
               {"throttled_until_millis", 0},
               {"failures", Json::array()}});
}

}  // namespace tallystick::elastic
