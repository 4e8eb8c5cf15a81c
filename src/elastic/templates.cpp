#include "elastic/templates.h"

#include "elastic/date_math.h"
#include "elastic/handlers.h"
#include "elastic/notes.h"

namespace tallystick::elastic {

namespace {

/// "index_template", "component_template", "template" or "ilm", from the start of the path.
std::string kind_of(const Call& call) { return split(call.part("form").substr(2), "/")[0]; }

bool applies(const Json& one, const std::string& index) {
  return std::ranges::any_of(names_of(member(one, "index_patterns")),
                             [&](const std::string& pattern) { return matches(pattern, index); });
}

double rank_of(const Json& one, std::string_view key) {
  return member(one, key).is_null() ? 0 : number_of(member(one, key));
}

Blueprint composed(const Json& own, const BindContext& context) {
  Blueprint blueprint;
  if (own.contains("data_stream")) blueprint.mapping.put("@timestamp", {{"type", "date"}});
  for (const std::string& name : names_of(member(own, "composed_of"))) {
    const Json found = find_notes("component_template", name, context);
    if (!found.contains(name) &&
        std::ranges::count(names_of(member(own, "ignore_missing_component_templates")), name) == 0)
      refuse(400, "invalid_index_template_exception", "The component template {} does not exist.",
             marked(name));
    blueprint.add(member(member(found, name), "template"));
  }
  blueprint.add(member(own, "template"));
  return blueprint;
}

Json legacy_layer(const Json& own) {
  return {{"settings", member(own, "settings")},
          {"mappings", member(own, "mappings")},
          {"aliases", member(own, "aliases")}};
}

/// As it is kept.
Json checked(const std::string& kind, Json body, const BindContext& context) {
  Options options(body, kind);
  if (kind == "ilm")
    return {{"version", 1},
            {"modified_date", DateFormat().print(time_now())},
            {"policy", options.required("policy")}};
  options.ignore("_meta deprecated version");
  const Json patterns =
      kind == "component_template" ? Json() : Json(names_of(options.required("index_patterns")));
  if (kind == "template") {
    options.ignore("settings mappings aliases");
    options.number("order", 0);
    Blueprint().add(legacy_layer(body));
  } else {
    options.ignore(kind == "index_template"
                       ? "template composed_of ignore_missing_component_templates data_stream "
                         "allow_auto_create"
                       : "template");
    options.number("priority", 0);
    std::ignore = composed(body, context);
  }
  options.finish();
  if (!patterns.is_null()) body["index_patterns"] = patterns;
  return body;
}

}  // namespace

Blueprint blueprint_for(const std::string& index, const BindContext& context) {
  const Json all = find_notes("index_template", "", context);
  const Json::object_t::value_type* best = nullptr;
  const std::string* rival = nullptr;
  for (const auto& one : members_of(all, "")) {
    const double lead =
        best != nullptr ? rank_of(one.second, "priority") - rank_of(best->second, "priority") : 1;
    if (lead < 0 || !applies(one.second, index)) continue;
    rival = lead == 0 ? &best->first : nullptr;
    best = &one;
  }
  if (rival != nullptr)
    illegal("The templates {} and {} both match {}, with the same [priority].", marked(*rival),
            marked(best->first), marked(index));
  if (best != nullptr) {
    Blueprint blueprint = composed(best->second, context);
    if (best->second.contains("data_stream")) blueprint.stored["stream"] = best->first;
    return blueprint;
  }
  std::vector<Json> layers;
  for (const Json& one : find_notes("template", "", context)) {
    if (applies(one, index)) layers.push_back(one);
  }
  std::ranges::stable_sort(layers, {}, [](const Json& one) { return rank_of(one, "order"); });
  Blueprint blueprint;
  for (const Json& one : layers) blueprint.add(legacy_layer(one));
  return blueprint;
}

void put_template(Call& call) {
  const std::string kind = kind_of(call);
  if (!put_note(kind, call.part("name"), checked(kind, parse_json(call.body), call.context),
                call.context, !call.flag("create")))
    illegal("The template {} already exists.", marked(call.part("name")));
  call.acknowledge();
}

void get_templates(Call& call) {
  const std::string kind = kind_of(call);
  const std::string name = call.part("name");
  // A shipper that may only write asks for them too.
  if (!call.context.sees("default")) call.context.require(kMayRead, {"default", ""});
  const Json found = find_notes(kind, name, call.context);
  if (found.empty() && !name.empty() && name.find('*') == std::string::npos)
    refuse(404, "resource_not_found_exception", "{} matching {} not found",
           kind == "ilm" ? "policy" : "template", marked(name));
  if (!kind.ends_with("_template")) return call.answer(found);
  Json list = Json::array();
  for (const auto& [own, one] : members_of(found, "")) list.push_back({{"name", own}, {kind, one}});
  call.answer({{kind + 's', list}});
}

void delete_template(Call& call) {
  const std::string kind = kind_of(call);
  const std::string name = call.part("name");
  const Json found = find_notes(kind, name, call.context);
  if (found.empty() && name.find('*') == std::string::npos)
    refuse(404, "resource_not_found_exception", "template {} missing", marked(name));
  for (const Json& user : kind == "component_template"
                              ? find_notes("index_template", "", call.context)
                              : Json::object()) {
    for (const std::string& part : names_of(member(user, "composed_of"))) {
      if (found.contains(part))
        illegal("The component template {} is still in use by an index template.", marked(part));
    }
  }
  for (const auto& [own, one] : members_of(found, "")) put_note(kind, own, {}, call.context);
  call.acknowledge();
}

}  // namespace tallystick::elastic
