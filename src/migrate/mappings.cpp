#include "migrate/mappings.h"

#include <utility>
#include "base/text.h"
#include "elastic/mapping.h"
#include "elastic/refusals.h"

namespace tallystick::migrate {
namespace {

using elastic::members_of;

/// Empty if these mappings are taken.
std::string complaint_about(const Json& mappings, elastic::Mapping& taken) {
  try {
    taken.merge(mappings, true);
    return "";
  } catch (const elastic::Refusal& refusal) {
    return refusal.what();
  }
}

Json carry_fields(const Json& properties, const std::string& prefix,
                  std::vector<std::string>& losses) {
  Json carried = Json::object();
  for (const auto& [name, given] : members_of(properties, "properties")) {
    const std::string path = prefix + name;
    Json own = given;
    own.erase("properties");
    if (text_in(own, "type").find("_vector") != std::string::npos)
      losses.push_back(
          fmt::format("The field {} is copied only if it is in _source. Elasticsearch 9.2 and "
                      "later leave vectors out of that.",
                      excerpt(path)));
    elastic::Mapping taken;
    if (const std::string complaint = complaint_about({{"properties", {{path, own}}}}, taken);
        !complaint.empty()) {
      losses.push_back(
          fmt::format("The field {} stays only in _source: {}", excerpt(path), complaint));
      own = {{"type", "flattened"}};  // Any value fits it, and searching it is an error.
      if (elastic::Mapping fresh; complaint_about({{"properties", {{path, own}}}}, fresh).empty())
        elastic::add_member(carried, name, own);
      continue;
    }
    if (member(own, "type") == "half_float")
      losses.push_back(fmt::format(
          "The field {} keeps more digits than a half_float, so its results will differ.",
          excerpt(path)));
    for (const auto& [part, property] : taken.all()) {
      if (!property.refusal.empty())
        losses.push_back(fmt::format("The field {} stays only in _source: {}.", excerpt(part),
                                     property.refusal));
    }
    if (given.contains("properties") && taken.find(path)->kind == elastic::Kind::kObject)
      own["properties"] = carry_fields(given["properties"], path + '.', losses);
    elastic::add_member(carried, name, std::move(own));
  }
  return carried;
}

}  // namespace

Layout::Layout(const Json& about) {
  for (const auto& [name, value] : members_of(member(about, "mappings"), "mappings")) {
    elastic::Mapping taken;
    if (name == "properties") {
      mappings[name] = carry_fields(value, "", losses);
    } else if (name == "_source") {
      has_sources = member(value, "enabled") != false;
      if (value.contains("includes") || value.contains("excludes"))
        losses.push_back("Fields that the mapping keeps out of _source are not copied: " +
                         printable(dump(value)));
    } else if (const std::string complaint = complaint_about({{name, value}}, taken);
               complaint.empty()) {
      mappings[name] = value;
    } else if (value.is_object() && name == "runtime") {
      for (const auto& field : members_of(value, name))
        losses.push_back(fmt::format("The runtime field {} is left out.", excerpt(field.first)));
    } else {
      losses.push_back(fmt::format("The mapping's {} is left out: {}", excerpt(name), complaint));
    }
  }
  const Json& index = member(member(about, "settings"), "index");
  const Json& limits = member(index, "mapping");
  for (const char* name : {"total_fields", "ignore_malformed"}) {
    if (limits.contains(name)) settings["mapping"][name] = limits[name];
  }
  if (member(index, "sort").contains("field")) settings["sort.field"] = index["sort"]["field"];
  if (member(member(index, "analysis"), "analyzer").contains("default"))
    losses.emplace_back("The default analyzer is left out, so texts have the standard one.");
  for (const char* name : {"default_pipeline", "final_pipeline"}) {
    if (!index.contains(name) || index[name] == "_none") continue;
    has_pipeline = true;
    losses.push_back(
        fmt::format("The pipeline {} is left out. Documents are copied as it has made them.",
                    excerpt(text_in(index, name))));
  }
  if (about.contains("aliases")) aliases = about["aliases"];
}

bool establish(Peer& peer, const std::string& name, Layout& layout) {
  const std::string path = '/' + escaped(name);
  const auto create = [&] {
    return peer.send(
        {"PUT", path, dump({{"settings", layout.settings}, {"mappings", layout.mappings}})});
  };
  const bool is_new = !peer.send({"HEAD", path}).is_ok() && create().is_ok();
  if (!is_new) {
    // Another may have made it meanwhile. If not, this says why it cannot be made.
    if (!peer.send({"HEAD", path}).is_ok())
      peer.ask("PUT", path, {{"settings", layout.settings}, {"mappings", layout.mappings}});
    peer.ask("PUT", path + "/_mapping", layout.mappings);
  }
  for (const auto& [alias, about] : members_of(layout.aliases, "aliases")) {
    const Answer answer =
        peer.send({"PUT", fmt::format("{}/_alias/{}", path, escaped(alias)), dump(about)});
    if (answer.is_passing()) throw Setback("An alias cannot be made: " + answer.reason());
    if (!answer.is_ok())
      layout.losses.push_back(
          fmt::format("The alias {} is left out: {}", excerpt(alias), answer.reason()));
  }
  return is_new;
}

}  // namespace tallystick::migrate
