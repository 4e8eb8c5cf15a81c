#include "elastic/mapping.h"

#include <algorithm>
#include <array>
#include "base/text.h"
#include "column/number_text.h"

namespace tallystick::elastic {
namespace {

using enum Kind;

struct FieldType {
  std::string_view name;
  Kind kind;
  TypeId id = TypeId::kString;
};

constexpr auto kTypes = std::to_array<FieldType>({
    {"keyword", kKeyword},
    {"wildcard", kKeyword},
    {"constant_keyword", kKeyword},
    {"text", kText},
    {"match_only_text", kText},
    {"long", kWhole, TypeId::kInt64},
    {"integer", kWhole, TypeId::kInt32},
    {"short", kWhole, TypeId::kInt16},
    {"byte", kWhole, TypeId::kInt8},
    {"unsigned_long", kWhole, TypeId::kUInt64},
    {"float", kFloat, TypeId::kFloat32},
    {"half_float", kFloat, TypeId::kFloat32},
    {"double", kDouble, TypeId::kFloat64},
    {"scaled_float", kDouble, TypeId::kFloat64},
    {"boolean", kBoolean, TypeId::kBool},
    {"date", kDate, TypeId::kDateTime64},
    {"ip", kAddress, TypeId::kIpv6},
    {"object", kObject},
});

/// Shippers' templates have some of these, so they are refused only when they are searched.
constexpr std::string_view kOtherTypes =
    " aggregate_metric_double alias binary completion date_nanos date_range dense_vector "
    "double_range flat_object flattened float_range geo_point geo_shape histogram integer_range "
    "ip_range join long_range nested percolator point rank_feature rank_features "
    "search_as_you_type shape sparse_vector token_count version ";

constexpr std::string_view kReservedNames =
    " _id _index _source _version _routing _type _seq_no _ignored _field_names _part _part_offset "
    "_partition_id _shard_num ";

bool is_listed(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         list.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

template <typename... Values>
[[noreturn]] void bad_mapping(fmt::format_string<Values...> format, Values&&... values) {
  throw_refusal(400, "mapper_parsing_exception", format.str, fmt::make_format_args(values...));
}

void read_analysis(Options& options, Property& property) {
  const std::string analyzer = options.text("analyzer", "standard");
  const std::string searcher = options.text("search_analyzer", analyzer);
  const std::string normalizer = options.text("normalizer");
  if (analyzer != "standard" || searcher != "standard")
    property.refusal = fmt::format("the analyzer {} is not supported",
                                   marked(analyzer != "standard" ? analyzer : searcher));
  property.lowercases = normalizer == "lowercase";
  if (!normalizer.empty() && !property.lowercases)
    property.refusal = fmt::format("the normalizer {} is not supported", marked(normalizer));
  property.ignore_above = options.count("ignore_above", UINT64_MAX);
}

bool fits_template(const Json& rule, const std::string& path, std::string_view type) {
  const std::string name = path.substr(path.rfind('.') + 1);
  const auto any_matches = [&](std::string_view key, std::string_view text) {
    return std::ranges::any_of(list_of(member(rule, key)),
                               [&](const Json& one) { return matches(text_of(one), text); });
  };
  const auto allows = [&](std::string_view key, std::string_view text) {
    return member(rule, key).is_null() || any_matches(key, text);
  };
  return allows("match_mapping_type", type) && allows("match", name) &&
         allows("path_match", path) && !any_matches("unmatch_mapping_type", type) &&
         !any_matches("unmatch", name) && !any_matches("path_unmatch", path);
}

void check_templates(const Json& templates) {
  for (const Json& one : list_of(templates)) {
    Options rule(only_member(one, "dynamic_templates").second, "dynamic_templates");
    rule.ignore("match match_mapping_type path_match unmatch unmatch_mapping_type path_unmatch");
    rule.choice("match_pattern", {"simple"});
    std::ignore = members_of(rule.required("mapping"), "mapping");
    rule.finish();
  }
}

/// What dynamic templates call the kind of a value, and what it gets without one.
std::pair<std::string_view, Json> usual_field(const Mapping& mapping, const Json& value) {
  const auto is_on = [&](std::string_view name, bool otherwise) {
    return mapping.option(name).is_null() ? otherwise : flag_of(mapping.option(name));
  };
  if (value.is_object()) return {"object", Json::object()};
  if (value.is_boolean()) return {"boolean", {{"type", "boolean"}}};
  const std::string text = text_of(value);
  bool unused = false;
  const bool is_number = parse_float<double>(text, unused).has_value();
  if (value.is_number() || (is_number && is_on("numeric_detection", false)))
    return parse_integer(text) ? std::pair{"long", Json{{"type", "long"}}}
                               : std::pair{"double", Json{{"type", "float"}}};
  static const Json kUsualFormats = {"strict_date_optional_time",
                                     "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis"};
  const Json& formats = mapping.option("dynamic_date_formats");
  for (const Json& format : list_of(formats.is_null() ? kUsualFormats : formats)) {
    if (is_number || !is_on("date_detection", true) || !DateFormat(text_of(format)).parse(text))
      continue;
    return {"date", format == kUsualFormats[0] ? Json{{"type", "date"}}
                                               : Json{{"type", "date"}, {"format", format}}};
  }
  return {
      "string",
      parse_json(R"({"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}})")};
}

}  // namespace

Property::Property(std::string own_path, Json declaration)
    : declared(std::move(declaration)), path(std::move(own_path)), column(path) {
  Options options(declared, "the mapping of " + path);
  const std::string name = options.text("type", "object");
  const auto* known = std::ranges::find(kTypes, name, &FieldType::name);
  if (known == kTypes.end()) {
    if (!is_listed(kOtherTypes, name))
      bad_mapping("No handler for type {} declared on field {}", marked(name), marked(path));
    refusal = fmt::format("the type {} is not supported", marked(name));
    if (name == "aggregate_metric_double") kind = kSummary;
    return;
  }
  kind = known->kind;
  type = kind == kDate ? DataType::date_time64(3, "UTC") : known->id;
  if (kind == kObject) {
    options.choice("dynamic", {"true", "false", "strict"});
    if (!options.flag("enabled", true)) kind = kOther;
  }
  if (kind == kDate)
    format = options.has("format") ? DateFormat(options.text("format")) : DateFormat();
  if (kind <= kText) read_analysis(options, *this);
  if (name == "scaled_float" && number_of(options.required("scaling_factor")) <= 0)
    bad_mapping("The [scaling_factor] of {} must be above 0.", marked(path));
  if (name == "constant_keyword") options.text("value");
  options.text("null_value");
  options.flag("coerce");
  options.flag("ignore_malformed");
  options.ignore(
      "boost copy_to doc_values eager_global_ordinals fielddata fields index index_options "
      "index_phrases index_prefixes meta norms position_increment_gap print_format similarity "
      "store "
      "subobjects term_vector time_series_dimension time_series_metric");
  options.finish();
}

Json Property::declaration_for(const DataType& type) {
  const DataType& one = type.is_array() ? type.parts[0] : type;
  const auto* same = std::ranges::find(kTypes, one.id, &FieldType::id);
  if (same != kTypes.end()) return {{"type", same->name}};
  if (one.is_integer()) return {{"type", one.width() == 4 ? "long" : "integer"}};
  if (one.is_nested() || one.is_state()) return {{"type", one.is_state() ? "binary" : "flattened"}};
  return {{"type", one.is_temporal()
                       ? "date"
                       : (one.is_address() ? "ip" : (one.is_decimal() ? "double" : "keyword"))}};
}

Mapping::Mapping(const Json& stored) {
  if (stored.is_null()) return;
  options_ = stored.at("options");
  for (const auto& [path, declared] : members_of(stored.at("declared"), "")) put(path, declared);
  for (const auto& [path, declared] : members_of(stored.at("guessed"), ""))
    put(path, declared, true);
}

Json Mapping::stored() const {
  std::array lists = {Json::object(), Json::object()};
  for (const auto& [path, property] : properties_) {
    if (property.column == path)
      add_member(lists[property.is_guessed ? 1 : 0], path, property.declared);
  }
  return {
      {"options", options_}, {"declared", std::move(lists[0])}, {"guessed", std::move(lists[1])}};
}

Json Mapping::properties_under(const std::string& prefix) const {
  Json properties = Json::object();
  for (auto at = properties_.lower_bound(prefix);
       at != properties_.end() && at->first.starts_with(prefix); ++at) {
    const auto& [path, property] = *at;
    // A column of SQL may have a dot in its name, and no object around it.
    const Property* parent = find(std::string_view(path).substr(0, path.rfind('.')));
    const bool is_deeper = path.find('.', prefix.size()) != std::string::npos &&
                           parent != nullptr && parent->kind == kObject;
    if (property.column != path || is_deeper) continue;
    Json shown = property.declared;
    if (property.kind == kObject) {
      Json inner = properties_under(path + '.');
      shown.erase("type");
      inner.empty() ? add_member(shown, "type", "object")
                    : add_member(shown, "properties", std::move(inner));
    }
    add_member(properties, path.substr(prefix.size()), std::move(shown));
  }
  return properties;
}

Json Mapping::shown() const {
  Json shown = options_;
  if (!properties_.empty()) add_member(shown, "properties", properties_under(""));
  return shown;
}

void Mapping::merge(const Json& mappings, bool overrides) {
  Options options(mappings, "mappings");
  for (const char* name : {"_meta", "date_detection", "dynamic", "dynamic_date_formats",
                           "dynamic_templates", "numeric_detection"}) {
    if (options.has(name)) options_[name] = options[name];
  }
  options.choice("dynamic", {"true", "false", "strict"});
  if (options.has("dynamic")) options_["dynamic"] = options.text("dynamic");
  check_templates(options["dynamic_templates"]);
  if (member(options["_source"], "excludes").is_array() ||
      member(options["_source"], "includes").is_array())
    bad_mapping("[excludes] and [includes] of [_source] are not supported.");
  options.ignore("_data_stream_timestamp _routing");
  const Json& properties = options["properties"];
  options.finish();
  merge_properties(properties, "", overrides);
}

void Mapping::merge_properties(const Json& properties, const std::string& prefix, bool overrides) {
  for (const auto& [name, given] : members_of(properties, "properties")) {
    const std::string path = prefix + name;
    check_field_name(path);
    for (std::size_t dot = prefix.size(); (dot = path.find('.', dot + 1)) != std::string::npos;)
      merge_property(path.substr(0, dot), Json::object(), overrides);
    Json declared = Json::object();
    for (const auto& [key, value] : members_of(given, path)) {
      if (key != "properties") add_member(declared, key, value);
    }
    merge_property(path, std::move(declared), overrides);
    if (find(path)->kind == kObject)
      merge_properties(member(given, "properties"), path + '.', overrides);
  }
}

void Mapping::merge_property(const std::string& path, Json declared, bool overrides) {
  const Property fresh(path, declared);
  const Property* old = find(path);
  const bool is_same_type = old != nullptr && old->type_name() == fresh.type_name();
  if (old != nullptr && !is_same_type && !overrides)
    illegal("mapper {} cannot be changed from type {} to {}", marked(path),
            marked(old->type_name()), marked(fresh.type_name()));
  if (is_same_type && (!overrides || fresh.kind == kObject)) {
    // Rows that are stored would otherwise read differently.
    for (const char* name :
         {"analyzer", "enabled", "format", "normalizer", "null_value", "scaling_factor", "value"}) {
      if (!overrides && !member(declared, name).is_null() &&
          member(declared, name) != member(old->declared, name))
        illegal("The [{}] of the field {} cannot be changed.", name, marked(path));
    }
    merge_into(declared = old->declared, fresh.declared);
  }
  if (old != nullptr && !is_same_type)
    std::erase_if(properties_, [&](const auto& one) { return one.first.starts_with(path + '.'); });
  put(path, declared);
}

const Property& Mapping::put(const std::string& path, const Json& declared, bool is_guessed) {
  Property whole(path, declared);
  whole.is_guessed = is_guessed;
  for (const auto& [name, other] : members_of(member(declared, "fields"), "fields")) {
    const std::string own = fmt::format("{}.{}", path, name);
    Property part(own, other);
    part.column = path;
    if (is_guessed) part.ignore_above = UINT64_MAX;
    if (whole.kind > kText || part.kind > kText) {
      part.kind = kOther;
      part.refusal = fmt::format("a multi-field of type {} on one of type {} is not supported",
                                 marked(part.type_name()), marked(whole.type_name()));
    }
    properties_.insert_or_assign(own, std::move(part));
  }
  return properties_.insert_or_assign(path, std::move(whole)).first->second;
}

const Property* Mapping::find(std::string_view path) const {
  const auto found = properties_.find(path);
  return found != properties_.end() ? &found->second : nullptr;
}

void check_field_name(std::string_view path) {
  constexpr std::size_t kLongest = 1000;
  if (trim(path).empty() || path.starts_with('.') || path.ends_with('.') ||
      path.find("..") != std::string_view::npos)
    bad_mapping("A field's name cannot be empty, nor a part of it between dots: {}.", marked(path));
  if (is_listed(kReservedNames, path))
    bad_mapping("Field {} is a metadata field and cannot be added inside a document.",
                marked(path));
  if (path.size() > kLongest ||
      std::cmp_greater_equal(std::ranges::count(path, '.'), Mapping::kDeepest))
    bad_mapping("The field {} is past the limits of {} bytes and {} levels.", marked(path),
                kLongest, Mapping::kDeepest);
}

Guess guess_field(const Mapping& mapping, const std::string& path, const Json& value) {
  auto [type, declared] = usual_field(mapping, value);
  for (const Json& one : list_of(mapping.option("dynamic_templates"))) {
    const Json& rule = only_member(one, "").second;
    if (!fits_template(rule, path, type)) continue;
    Json own = rule.at("mapping");
    const bool is_guess = own.value("type", "{dynamic_type}") == "{dynamic_type}";
    if (is_guess) own["type"] = declared.value("type", "object");
    return {std::move(own), is_guess && type != "string"};
  }
  return {std::move(declared)};
}

}  // namespace tallystick::elastic
