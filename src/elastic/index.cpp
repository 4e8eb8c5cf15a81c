#include "elastic/index.h"

#include <algorithm>

namespace tallystick::elastic {
namespace {

Term normal_form(Term value, const DataType& type) {
  if (type.is_date()) return call("toDateTime64", {std::move(value), literal(3L), literal("UTC")});
  if (type.id == TypeId::kIpv4) return call("toIPv6", {std::move(value)});
  if (type.is_decimal()) return call("toFloat64", {std::move(value)});
  const bool is_normal =
      type.is_number() || type.is_time() || type.id == TypeId::kString || type.id == TypeId::kIpv6;
  return is_normal ? value : call("toString", {std::move(value)});
}

/// Whether the values of a column are of the kind that is declared.
bool fits(const Property& property, const DataType& type) {
  const Kind own = Property(property.path, Property::declaration_for(type)).kind;
  return own == (property.kind == Kind::kText ? Kind::kKeyword : property.kind);
}

const Property& own_property(const std::string& name) {
  static const Property kId("_id", {{"type", "keyword"}});
  static const Property kIndex("_index", {{"type", "keyword"}});
  return name == "_id" ? kId : kIndex;
}

}  // namespace

Term FieldValues::any(const Change& test) const {
  return is_array ? call("arrayExists", {lambda(test(element())), term}) : test(term);
}

FieldValues FieldValues::changed(const Change& change) const {
  if (!is_array) return {change(term)};
  Term each = change(element());
  return {each.kind == Term::Kind::kName ? term : call("arrayMap", {lambda(std::move(each)), term}),
          true};
}

Term FieldValues::exists() const { return call(is_array ? "notEmpty" : "isNotNull", {term}); }

Term FieldValues::as_array() const {
  if (is_array) return term;
  return call("if", {exists(), call("array", {call("assumeNotNull", {term})}), call("array")});
}

Term milliseconds(Term date) {
  return call("toUnixTimestamp64Milli", {call("toDateTime64", {std::move(date), literal(3L)})});
}

Index::Index(DefinitionPtr definition)
    : about(std::move(definition)),
      name(index_name(about->name)),
      stored(parse_json(about->index)) {
  if (stored.value("version", 0) > kVersion)
    illegal("The index {} was made by a later release of Tallystick.", marked(name));
  mapping = Mapping(member(stored, "mapping"));
  stored.erase("mapping");
  for (const ColumnDefinition& own : about->columns) {
    if (own.kind == ColumnKind::kHidden) continue;
    columns_[own.name] = &own;
    if (own.name == "_id" || own.name == "_doc_count" ||
        (!stored.empty() && (own.name == "_version" || own.name == "_source")))
      continue;
    const Property* declared = mapping.find(own.name);
    const Property* around = mapping.find(own.name.substr(0, own.name.rfind('.')));
    if (declared != nullptr ? !fits(*declared, own.type)
                            : around == nullptr || around->kind != Kind::kSummary)
      mapping.put(own.name, Property::declaration_for(own.type));
  }
  for (const auto& [path, property] : mapping.all()) {
    for (const std::string& other : names_of(member(property.declared, "copy_to")))
      copied_to_.insert(other);
  }
}

const ColumnDefinition* Index::column(std::string_view column_name) const {
  const auto found = columns_.find(column_name);
  return found != columns_.end() ? found->second : nullptr;
}

FieldValues Index::stored_values(const ColumnDefinition& column) {
  FieldValues values{sql::make_name(column.name), column.type.is_array()};
  const DataType& type = values.is_array ? column.type.parts[0] : column.type;
  if (values.is_array && type.nullable)
    values.term = call(
        "arrayMap", {lambda(call("assumeNotNull", {element()})),
                     call("arrayFilter", {lambda(call("isNotNull", {element()})), values.term})});
  return values.changed([&](Term value) { return normal_form(std::move(value), type); });
}

std::optional<IndexField> Index::field(const std::string& path) const {
  if (path == "_id" || path == "_index")
    return IndexField{{path == "_id" ? id() : literal(name)}, &own_property(path)};
  const Property* property = mapping.find(path);
  if (property != nullptr && property->type_name() == "alias")
    property = mapping.find(text_of(member(property->declared, "path")));
  const auto refuse_it = [&](std::string_view reason) {
    illegal("The field {} cannot be searched: {}.", marked(path), reason);
  };
  if (copied_to_.contains(property != nullptr ? property->column : path))
    refuse_it("[copy_to] is not supported");
  for (std::size_t dot = 0;
       property == nullptr && (dot = path.find('.', dot + 1)) != std::string::npos;) {
    const Property* around = mapping.find(std::string_view(path).substr(0, dot));
    if (around != nullptr && around->kind == Kind::kOther && !around->refusal.empty())
      refuse_it(around->refusal);
  }
  if (property == nullptr) return std::nullopt;
  if (property->kind == Kind::kSummary && column(property->path + ".max") != nullptr)
    return IndexField{{sql::make_name(property->path + ".max")}, property};
  if (!property->refusal.empty()) refuse_it(property->refusal);
  if (property->kind >= Kind::kObject) return std::nullopt;
  const ColumnDefinition* own = column(property->column);
  FieldValues values = own != nullptr ? stored_values(*own) : FieldValues{null_of(property->type)};
  if (const Json& constant = member(property->declared, "value"); !constant.is_null())
    values = {literal(text_of(constant))};
  if (property->ignore_above != UINT64_MAX) {
    const auto is_short = [&](Term text) {
      return call("lessOrEquals",
                  {call("lengthUTF8", {std::move(text)}), literal(property->ignore_above)});
    };
    values.term = values.is_array ? call("arrayFilter", {lambda(is_short(element())), values.term})
                                  : call("if", {is_short(values.term), values.term, literal({})});
  }
  if (property->lowercases)
    values = values.changed([](Term text) { return call("lowerUTF8", {std::move(text)}); });
  return IndexField{values, property};
}

std::vector<std::string> Index::paths(std::string_view pattern) const {
  std::vector<std::string> found;
  for (const auto& [path, property] : mapping.all()) {
    if (property.kind < Kind::kSummary && property.refusal.empty() &&
        column(property.column) != nullptr && !copied_to_.contains(property.column) &&
        matches(pattern, path))
      found.push_back(path);
  }
  return found;
}

Term Index::id() const {
  if (const ColumnDefinition* own = column("_id"))
    return own->type.plain() == TypeId::kString ? sql::make_name("_id")
                                                : call("toString", {sql::make_name("_id")});
  if (has_places())
    return call("concat", {sql::make_name("_part"), literal("-"),
                           call("toString", {sql::make_name("_part_offset")})});
  Terms values;
  for (const auto& [own_name, own] : columns_) {
    if (!own->type.is_state()) values.push_back(sql::make_name(own->name));
  }
  return call("hex", {call("MD5", {call("toString", {call("tuple", std::move(values))})})});
}

bool Index::takes_documents() const {
  const auto has = [&](std::string_view own, TypeId type) {
    return column(own) != nullptr && column(own)->type == type;
  };
  return !stored.empty() && about->engine == Engine::kMergeTree && has("_id", TypeId::kString) &&
         has("_version", TypeId::kUInt64) && has("_source", TypeId::kString);
}

std::string index_name(const TableName& table) {
  return table.database == "default" ? table.name : table.database + ':' + table.name;
}

TableName table_named(std::string_view index) {
  const std::size_t colon = index.find(':');
  if (colon == std::string_view::npos || colon == 0) return {"default", std::string(index)};
  return {std::string(index.substr(0, colon)), std::string(index.substr(colon + 1))};
}

}  // namespace tallystick::elastic
