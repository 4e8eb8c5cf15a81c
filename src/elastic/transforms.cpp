#include "elastic/date_math.h"
#include "elastic/handlers.h"
#include "elastic/index_changes.h"
#include "elastic/notes.h"
#include "elastic/pivot.h"
#include "tables/create_and_drop.h"

namespace tallystick::elastic {

namespace {

constexpr std::string_view kKind = "transform";

std::string destination_of(const Json& configuration) {
  return text_of(member(member(configuration, "dest"), "index"));
}

/// Null unless the transform is started.
TablePtr feed_of(const Json& configuration, const Call& call) {
  const TablePtr states =
      call.context.tables.shared().find(states_of(table_named(destination_of(configuration))));
  return states && states->about->is_materialized() ? states : nullptr;
}

Json read_configuration(const Call& call) {
  const Json body = parse_json(call.body);
  Options options(body, "transform");
  options.ignore("_meta description dest frequency id settings source sync");
  for (const char* key : {"latest", "retention_policy"}) {
    if (options.has(key)) illegal("[{}] is not supported in a transform.", key);
  }
  std::ignore = options.required("pivot");
  options.finish();
  return body;
}

/// By their ids.
Json named_transforms(const Call& call) {
  const std::string id = call.part("id");
  Json found = Json::object();
  for (const Json all = find_notes(kKind, id, call.context);
       const auto& [own, configuration] : members_of(all, "")) {
    if (call.context.sees(table_named(destination_of(configuration)).database))
      add_member(found, own, configuration);
  }
  if (found.empty() && !id.empty() && id != "_all" && id.find('*') == std::string::npos)
    refuse(404, "resource_not_found_exception", "Transform with id {} could not be found",
           marked(id));
  return found;
}

Json statistics_of(const std::string& id, const Json& configuration, const Call& call) {
  const TablePtr feed = feed_of(configuration, call);
  Json all = {{"id", id},
              {"state", !feed ? "stopped" : "started"},
              {"health", {{"status", feed && !feed->drift.empty() ? "yellow" : "green"}}}};
  if (feed && !feed->drift.empty())
    all["reason"] = "It differs from its source: " + feed->drift + '.';
  return all;
}

}  // namespace

void put_transform(Call& call) {
  Json configuration = read_configuration(call);
  Options destination(member(configuration, "dest"), "dest");
  const std::string name = text_of(destination.required("index"));
  destination.finish();
  const std::string id = call.part("id");
  for (const Json all = find_notes(kKind, "", call.context);
       const auto& [other, about] : members_of(all, "")) {
    if (other != id && destination_of(about) == name)
      illegal("The transform {} writes to {} already.", marked(other), marked(name));
  }
  if (!call.flag("defer_validation"))
    std::ignore = bind_select(Pivot(configuration, call).summary.preview(), call.context);
  if (!call.context.tables.shared().find(states_of(table_named(name)))) check_new_index(name, call);
  configuration["id"] = id;
  configuration["create_time"] = time_now();
  if (!put_note(kKind, id, configuration, call.context, false))
    refuse(409, "resource_already_exists_exception", "Transform with id {} already exists",
           marked(id));
  call.acknowledge();
}

void get_transforms(Call& call) {
  Json list = Json::array();
  for (const Json all = named_transforms(call);
       const auto& [id, configuration] : members_of(all, ""))
    list.push_back(call.part("form").ends_with("/_stats") ? statistics_of(id, configuration, call)
                                                          : configuration);
  call.answer({{"count", list.size()}, {"transforms", list}});
}

void delete_transform(Call& call) {
  for (const Json all = named_transforms(call);
       const auto& [id, configuration] : members_of(all, "")) {
    const TableName destination = table_named(destination_of(configuration));
    require_change(kMayAdminister, destination, call.context);
    if (feed_of(configuration, call) && !call.flag("force"))
      refuse(409, "status_exception",
             "Cannot delete transform {} as the task is running. Stop the task first", marked(id));
    freeze_summary(destination, call.context);
    if (call.flag("delete_dest_index") &&
        call.context.tables.shared().find(states_of(destination))) {
      detach_summaries(destination, call.context);
      drop_table({.table = destination, .if_exists = true}, call.context);
    }
    put_note(kKind, id, {}, call.context);
  }
  call.acknowledge();
}

void start_transform(Call& call) {
  for (const Json all = named_transforms(call);
       const auto& [id, configuration] : members_of(all, "")) {
    if (feed_of(configuration, call))
      refuse(409, "status_exception", "Cannot start transform {} as it is already started.",
             marked(id));
    const Pivot pivot(configuration, call);
    const IndexPtr old =
        call.shared.targets.for_writing(destination_of(configuration), call.context);
    pivot.summary.create(destination_of(configuration), old ? old->stored : Json::object(), {},
                         call);
  }
  call.acknowledge();
}

void stop_transform(Call& call) {
  for (const Json& configuration : named_transforms(call)) {
    require_change(kMayAdminister, table_named(destination_of(configuration)), call.context);
    freeze_summary(table_named(destination_of(configuration)), call.context);
  }
  call.acknowledge();
}

void preview_transform(Call& call) {
  constexpr std::uint64_t kShown = 100;
  const Json all =
      call.part("id").empty() ? Json::array({read_configuration(call)}) : named_transforms(call);
  if (all.size() != 1) illegal("A preview is of one transform.");
  const Pivot pivot(all.front(), call);
  sql::Select select = pivot.summary.preview();
  select.limit.count = literal(kShown);
  Reply& out = call.out;
  out.text = R"({"preview":[)";
  pivot.rows.run(select, [&](const Batch& batch) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      out.next() += '{';
      for (const Vector* column = batch.columns.data();
           const auto& [path, spelling] : pivot.fields) {
        write_text(path, out.next());
        spelling.write_readable(value_at(*column++, row), out.text += ':');
      }
      out.text += '}';
    }
  });
  out.text += "]}";
}

}  // namespace tallystick::elastic
