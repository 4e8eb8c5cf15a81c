#include "elastic/index_changes.h"

#include "base/text.h"
#include "column/encoding.h"
#include "elastic/date_math.h"
#include "elastic/rows.h"
#include "plan/stored_texts.h"
#include "tables/create_and_drop.h"
#include "tables/definitions.h"
#include "tables/query_texts.h"

namespace tallystick::elastic {

namespace {

void flatten_into(Json& flat, const std::string& path, const Json& value) {
  if (value.is_object()) {
    for (const auto& [key, inner] : members_of(value, ""))
      flatten_into(flat, path.empty() ? key : fmt::format("{}.{}", path, key), inner);
    return;
  }
  constexpr std::size_t kMostSettings = 1000;
  if (flat.size() >= kMostSettings)
    illegal("An index may have at most {} settings.", kMostSettings);
  flat[path.starts_with("index.") ? path.substr(path.find('.') + 1) : path] =
      value.is_array() || value.is_null() ? value : Json(text_of(value));
}

void add_columns(Definition& table, const Schema& columns) {
  for (const auto& [name, type] : columns) {
    const std::size_t position = table.position_of(name);
    if (position == table.columns.size())
      table.columns.push_back({.name = name, .filler = Value()});
    ColumnDefinition& column = table.columns[position];
    column.type = type;
    if (column.filler) column.filler = default_value(type);
  }
}

void sort_as_set(Definition& table, const Blueprint& blueprint) {
  for (const std::string& path : names_of(member(blueprint.stored["settings"], "sort.field"))) {
    const Property* property = blueprint.mapping.find(path);
    if (property == nullptr || property->kind >= Kind::kSummary)
      illegal("unknown index sort field:{}", marked(path));
    add_columns(table,
                {{property->column, blueprint.mapping.find(property->column)->type.or_null()}});
    table.order_by.push_back(in_quotes(property->column, '`'));
  }
}

bool has_large_numbers(const Index& index, const ColumnDefinition& column, BindContext& context) {
  constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;
  const Term is_large = Index::stored_values(column).any([&](const Term& value) {
    return any_of({call("greater", {value, literal(kLargestExact)}),
                   call("less", {value, literal(-kLargestExact)})});
  });
  bool has_any = false;
  run_select({.columns = {literal(1L)},
              .from = sql::Table{index.table_name()},
              .where = is_large,
              .limit = {.count = literal(1L)}},
             context, [&](const Batch& batch) { has_any = has_any || batch.rows > 0; });
  return has_any;
}

}  // namespace

Json flat_settings(const Json& settings) {
  Json flat = Json::object();
  for (const auto& [key, value] : members_of(settings, "settings")) flatten_into(flat, key, value);
  for (const auto& [name, value] : members_of(flat, "")) {
    if (value.is_null()) continue;
    if ((name.ends_with("_pipeline") && value != "_none") ||
        name.starts_with("analysis.analyzer.default") ||
        (name == "mapping.coerce" && value != "true") ||
        ((name == "blocks.read" || name == "blocks.metadata") && value != "false"))
      illegal("The setting {} is not supported.", marked("index." + name));
    if (name.starts_with("blocks.") || name == "mapping.ignore_malformed")
      std::ignore = flag_of(value);
    if (name == "mapping.total_fields.limit") std::ignore = number_of(value);
  }
  return flat;
}

Json read_alias(const std::string& name, const Json& about) {
  if (name.empty() || name.find_first_of(R"(\/*?"<>| ,#:)") != std::string::npos ||
      name.find_first_of("_-+") == 0)
    refuse(400, "invalid_alias_name_exception", "Invalid alias name {}", marked(name));
  Options options(about, "alias");
  Json alias = Json::object();
  if (options.has("filter")) alias["filter"] = options["filter"];
  if (options.has("is_write_index")) alias["is_write_index"] = options.flag("is_write_index");
  options.ignore("index_routing is_hidden routing search_routing");
  options.finish();
  return alias;
}

void Blueprint::add(const Json& layer) {
  Options options(layer, "index");
  stored["settings"].update(flat_settings(options["settings"]));
  mapping.merge(options["mappings"], true);
  for (const auto& [name, about] : members_of(options["aliases"], "aliases"))
    stored["aliases"][name] = read_alias(name, about);
  options.ignore("lifecycle data_stream_options");
  options.finish();
}

void check_new_index(const std::string& name, const Call& call) {
  constexpr std::size_t kLongest = 255;
  const TableName table = table_named(name);
  const std::string& own = table.name;
  const auto bad_name = [&](std::string_view reason) {
    refuse(400, "invalid_index_name_exception", "Invalid index name {}, {}", marked(name), reason);
  };
  if (own != to_lower(own)) bad_name("must be lowercase");
  if (own.find_first_of(R"(\/*?"<>| ,#:)") != std::string::npos || printable(own) != own)
    bad_name(R"(must not contain a space or any of \/*?"<>|,#:)");
  if (own.empty() || own == "." || own == ".." || own.find_first_of("_-+") == 0)
    bad_name("must not be empty, '.' or '..', nor start with '_', '-', or '+'");
  if (own.size() > kLongest) bad_name("is longer than 255 bytes");
  require_change(kMayAdminister, table, call.context);
  if (call.context.tables.shared().find(table))
    refuse(400, "resource_already_exists_exception", "index {} already exists", marked(name));
  if (!call.shared.targets.resolve(name, call.context, {.ignores_missing = true}).empty())
    bad_name("already exists as alias");
}

void create_index(const std::string& name, const Blueprint& blueprint, const Call& call) {
  check_new_index(name, call);
  Definition table;
  table.name = table_named(name);
  table.database = table.name.database;
  table.time_zone = zone_of(call.context.settings());
  table.columns = {{.name = "_id",
                    .type = TypeId::kString,
                    .default_text = "toString(generateUUIDv4())",
                    .codecs = {"ZSTD"}},
                   {.name = "_version",
                    .type = TypeId::kUInt64,
                    .default_text = "1",
                    .kind = ColumnKind::kMaterialized},
                   {.name = "_source",
                    .type = TypeId::kString,
                    .default_text = "''",
                    .kind = ColumnKind::kMaterialized}};
  add_columns(table, missing_columns(blueprint.mapping, table));
  sort_as_set(table, blueprint);
  for (ColumnDefinition& column : table.columns) column.filler.reset();
  Json stored = blueprint.stored;
  stored["settings"]["creation_date"] = std::to_string(time_now());
  table.index = index_text(stored, blueprint.mapping);
  complete_definition(table, call.context);
  call.context.tables.shared_catalog().commit([&](Draft& draft) {
    require_free(draft, table.name);
    for (const auto& [alias, about] : members_of(stored["aliases"], "")) {
      if (alias == name || draft.find(table_named(alias)))
        refuse(400, "invalid_alias_name_exception", "Invalid alias name {}, an index has that name",
               marked(alias));
    }
    draft.unsettle(table.name, "has been replaced");
    table.id = ++draft.last_number;
    draft.put({std::make_shared<const Definition>(table)});
    return true;
  });
  call.context.tables.refresh();
}

std::string index_text(Json stored, const Mapping& mapping) {
  stored["version"] = Index::kVersion;
  stored["mapping"] = mapping.stored();
  return dump(stored);
}

void change_index(ReservedTable& reserved, const Json& stored, const Mapping& mapping,
                  const Schema& columns) {
  const auto table = std::make_shared<Definition>(*reserved.about());
  add_columns(*table, columns);
  table->index = index_text(stored, mapping);
  if (!columns.empty()) complete_definition(*table, reserved.context());
  reserved.commit([&](Draft& draft, const TableName& name) {
    if (draft.get(name)->about != reserved.about())
      illegal("The index was renamed meanwhile, so nothing is done. Try again.");
    draft.edit(name).about = table;
  });
}

Schema missing_columns(const Mapping& mapping, const Definition& table) {
  // Shippers' templates declare thousands of fields, of which a document has few. Those get their
  // columns with their first values.
  constexpr std::size_t kMostAtOnce = 256;
  Schema columns;
  for (const auto& [path, property] : mapping.all()) {
    if (property.has_own_column() && table.position_of(path) == table.columns.size())
      columns.push_back({path, property.type.or_null()});
  }
  return columns.size() <= kMostAtOnce ? columns : Schema();
}

std::string why_fixed(const Index& index, const ColumnDefinition& column, bool to_double,
                      BindContext& context) {
  const Definition& table = *index.about;
  const auto is_in = [&](const std::string& text) { return mentions(text, column.name); };
  if (is_in(table.partition_by) || std::ranges::any_of(table.order_by, is_in))
    return "the index is sorted or partitioned by it";
  if (std::ranges::any_of(table.projections, is_in, &sql::Projection::query))
    return "a projection uses it";
  if (std::ranges::any_of(table.expiries, is_in, &sql::Expiry::text))
    return "the table's TTL uses it";
  if (!column.default_text.empty() ||
      std::ranges::any_of(table.columns, is_in, &ColumnDefinition::default_text))
    return "it has a default, or one uses it";
  for (const TablePtr& view : context.tables.shared().views_of(table.name)) {
    if (is_in(view->about->query))
      return fmt::format(
          "the view {} uses it. Drop that view or stop its transform, send the document again, and "
          "then restore it",
          marked(view->about->name.name));
  }
  return to_double && has_large_numbers(index, column, context)
             ? "it has whole numbers that a double cannot hold"
             : "";
}

}  // namespace tallystick::elastic
