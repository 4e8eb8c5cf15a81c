#include <fmt/ranges.h>
#include <set>
#include "base/text.h"
#include "base/version.h"
#include "elastic/handlers.h"

namespace tallystick::elastic {

namespace {

constexpr std::string_view kName = "tallystick";

Json shown_settings(const Index& index, bool is_flat) {
  Json all = {{"number_of_shards", "1"},
              {"number_of_replicas", "0"},
              {"provided_name", index.name},
              {"uuid", std::to_string(index.about->id)}};
  for (const auto& [name, value] : members_of(member(index.stored, "settings"), ""))
    all[name] = value;
  Json shown = Json::object();
  for (const auto& [name, value] : members_of(all, "")) {
    Json* place = &shown;
    for (const std::string& key :
         is_flat ? std::vector{"index." + name} : split("index." + name, ".")) {
      if (!place->is_object()) *place = Json::object();
      place = &(*place)[key];
    }
    *place = value;
  }
  return shown;
}

Json capabilities(const Property& property) {
  const bool works = property.kind < Kind::kObject &&
                     (property.refusal.empty() || property.kind == Kind::kSummary);
  return {{"type", property.type_name()},
          {"metadata_field", false},
          {"searchable", works},
          {"aggregatable", works && property.kind != Kind::kText}};
}

/// With an empty `unit`, in the one that suits it.
std::string size_text(std::uint64_t bytes, const std::string& unit) {
  constexpr auto kUnits = std::to_array<std::string_view>({"b", "kb", "mb", "gb", "tb", "pb"});
  const auto* fixed = std::ranges::find(kUnits, unit);
  if (fixed != kUnits.end()) return std::to_string(bytes >> (10 * (fixed - kUnits.begin())));
  if (!unit.empty()) illegal("[bytes] must be one of {}.", fmt::join(kUnits, ", "));
  const std::size_t power =
      std::min<std::size_t>((std::bit_width(bytes | 1) - 1) / 10, kUnits.size() - 1);
  return fmt::format("{:g}{}",
                     std::floor(static_cast<double>(bytes) * 10 / std::pow(1024, power)) / 10,
                     kUnits[power]);
}

/// With the counts as numbers, so that they sort.
Json line_of(const Target& target) {
  std::uint64_t stored = 0;
  for (const PartPtr& part : target.table->parts) stored += part->rows;
  const Table& table = *target.table;
  const auto if_known = [&](std::uint64_t number) {
    return table.about->takes_rows() ? Json(number) : Json();
  };
  return {{"health", "green"},
          {"status", "open"},
          {"index", target.index->name},
          {"uuid", table.about->id},
          {"pri", 1},
          {"rep", 0},
          {"docs.count", if_known(table.rows())},
          {"docs.deleted", if_known(stored - table.rows())},
          {"store.size", table.bytes()},
          {"pri.store.size", table.bytes()}};
}

std::string aligned(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths(lines.empty() ? 0 : lines[0].size());
  for (const auto& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const auto& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      text += i + 1 < line.size() ? fmt::format("{:{}} ", line[i], widths[i]) : line[i] + '\n';
  }
  return text;
}

}  // namespace

void describe_server(Call& call) {
  call.answer({{"name", kName},
               {"cluster_name", kName},
               {"cluster_uuid", kName},
               {"version",
                {{"number", call.shared.version},
                 {"build_flavor", "default"},
                 {"minimum_wire_compatibility_version", "7.17.0"},
                 {"minimum_index_compatibility_version", "7.0.0"}}},
               {"tallystick",
                {{"version", kOwnVersion},
                 {"notice", "This is Tallystick. It is no product of Elastic's or ClickHouse's."}}},
               {"tagline", "You Know, for Search"}});
}

void describe_license(Call& call) {
  call.answer(
      {{"license", {{"status", "active"}, {"type", "basic"}, {"uid", kName}, {"issuer", kName}}}});
}

void describe_health(Call& call) {
  const std::size_t count = call.targets().size();
  Json health = {{"cluster_name", kName},     {"status", "green"},
                 {"timed_out", false},        {"number_of_nodes", 1},
                 {"number_of_data_nodes", 1}, {"active_primary_shards", count},
                 {"active_shards", count},    {"active_shards_percent_as_number", 100.0}};
  for (const char* name : {"relocating_shards", "initializing_shards", "unassigned_shards",
                           "delayed_unassigned_shards", "number_of_pending_tasks",
                           "number_of_in_flight_fetch", "task_max_waiting_in_queue_millis"})
    health[name] = 0;
  call.answer(health);
}

void describe_indices(Call& call) {
  const bool only_mapping = call.part("form").ends_with("/_mapping");
  const bool only_settings = call.part("form").ends_with("/_settings");
  Json all = Json::object();
  for (const Target& target : call.targets()) {
    Json own;
    if (!only_mapping && !only_settings) own["aliases"] = members_of(target.index->aliases(), "");
    if (!only_settings) own["mappings"] = target.index->mapping.shown();
    if (!only_mapping) own["settings"] = shown_settings(*target.index, call.flag("flat_settings"));
    add_member(all, target.index->name, std::move(own));
  }
  call.answer(all, all.empty() && call.request.method == "HEAD" ? 404 : 200);
}

void describe_aliases(Call& call) {
  const std::string names = call.part("name");
  const std::vector<std::string> patterns =
      split(names.empty() || names == "_all" ? "*" : names, ",");
  Json all = Json::object();
  for (const Target& target : call.targets()) {
    Json own = Json::object();
    for (const auto& [alias, about] : members_of(target.index->aliases(), "")) {
      if (std::ranges::any_of(patterns,
                              [&](const std::string& one) { return matches(one, alias); }))
        own[alias] = about;
    }
    if (names.empty() || !own.empty()) add_member(all, target.index->name, {{"aliases", own}});
  }
  if (all.empty() && !names.empty() &&
      (names.find('*') == std::string::npos || call.request.method == "HEAD"))
    refuse(404, "aliases_not_found_exception", "alias {} missing", marked(names));
  call.answer(all);
}

void describe_streams(Call& call) {
  Json all = Json::array();
  for (const Target& target : call.targets()) {
    const Index& index = *target.index;
    if (!index.stored.contains("stream") && index.name == call.part("index"))
      fail_for_missing(index.name);
    if (!index.stored.contains("stream")) continue;
    all.push_back(
        {{"name", index.name},
         {"timestamp_field", {{"name", "@timestamp"}}},
         {"indices",
          {{{"index_name", index.name}, {"index_uuid", std::to_string(index.about->id)}}}},
         {"generation", 1},
         {"status", "GREEN"},
         {"template", index.stored["stream"]}});
  }
  call.answer({{"data_streams", all}});
}

void describe_fields(Call& call) {
  const Json body = parse_json(call.body);
  Options options(body, "field_caps");
  const std::vector<std::string> patterns =
      names_of(options.has("fields") ? options["fields"] : Json(call.parameter("fields")));
  options.ignore("index_filter");
  options.finish();
  if (patterns.empty() || patterns[0].empty()) illegal("specified fields can't be null or empty");
  Json indices = Json::array();
  std::map<std::string, Json> fields;
  for (const Target& target : call.targets()) {
    indices.push_back(target.index->name);
    for (const auto& [path, property] : target.index->mapping.all()) {
      const auto asks = [&](const std::string& one) {
        return matches(one, path) ||
               (property.kind == Kind::kObject && one.starts_with(path + '.'));
      };
      if (std::ranges::none_of(patterns, asks)) continue;
      Json& own = fields[path][property.type_name()];
      if (own.is_null()) own = capabilities(property);
      own["indices"].push_back(target.index->name);
    }
  }
  Json all = Json::object();
  for (auto& [path, types] : fields) {
    if (types.size() == 1) types.front().erase("indices");
    add_member(all, path, std::move(types));
  }
  call.answer({{"indices", indices}, {"fields", all}});
}

void list_indices(Call& call) {
  std::vector<Json> lines;
  for (const Target& target : call.targets()) lines.push_back(line_of(target));
  std::vector<std::string> columns = split(
      "health status index uuid pri rep docs.count docs.deleted store.size pri.store.size", " ");
  const auto known = [all = columns](const std::string& name) {
    if (std::ranges::count(all, name) == 0)
      illegal("There is no column {}, only {}.", marked(name), fmt::join(all, ", "));
    return name;
  };
  std::vector<std::string> keys = names_of(member(call.parameters, "s"));
  for (const std::string& key : std::views::reverse(keys)) {
    const std::string name = known(key.substr(0, key.find(':')));
    std::ranges::stable_sort(lines, [&](const Json& left, const Json& right) {
      return key.ends_with(":desc") ? right[name] < left[name] : left[name] < right[name];
    });
  }
  if (!call.parameter("h").empty()) columns = split(call.parameter("h"), ",");
  Json objects = Json::array();
  std::vector<std::vector<std::string>> texts(call.flag("v") ? 1 : 0, columns);
  for (const Json& line : lines) {
    Json& object = objects.emplace_back();
    std::vector<std::string>& cells = texts.emplace_back();
    for (const std::string& name : columns) {
      const Json& value = line[known(name)];
      cells.push_back(value.is_null()
                          ? ""
                          : (name.ends_with(".size")
                                 ? size_text(value.get<std::uint64_t>(), call.parameter("bytes"))
                                 : text_of(value)));
      object[name] = value.is_null() ? value : Json(cells.back());
    }
  }
  const std::string format = call.parameter("format");
  if (format == "json" ||
      (format.empty() && call.request.header("accept").find("json") != std::string_view::npos))
    return call.answer(objects);
  if (!format.empty() && format != "text" && format != "txt")
    illegal("[format] must be [json] or [text].");
  call.out.content_type = "text/plain; charset=UTF-8";
  call.out.text = aligned(texts);
}

}  // namespace tallystick::elastic
