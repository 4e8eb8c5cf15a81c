#include "elastic/sources.h"

#include <algorithm>
#include "column/encoding.h"
#include "elastic/spelling.h"

namespace tallystick::elastic {
namespace {

/// The type of FieldValues::term, after dates have become milliseconds.
DataType element_type(const DataType& stored, Kind kind) {
  if (kind == Kind::kDate) return TypeId::kInt64;
  if (kind == Kind::kAddress) return TypeId::kIpv6;
  return stored.is_number() ? stored.plain()
                            : DataType(kind == Kind::kDouble ? TypeId::kFloat64 : TypeId::kString);
}

std::optional<Json> filtered(const Json& value, const std::string& path, bool is_included,
                             const SourceFilter& filter, bool is_listed = false) {
  const auto has_path = [&](const std::string& pattern) {
    return !path.empty() && (matches(pattern, path) || matches(pattern + ".*", path));
  };
  if (std::ranges::any_of(filter.excludes, has_path)) return std::nullopt;
  is_included = is_included || std::ranges::any_of(filter.includes, has_path);
  if (!value.is_structured()) return is_included ? std::optional(value) : std::nullopt;
  Json kept = value.is_object() ? Json::object() : Json::array();
  for (const auto& [key, inner] : value.items()) {
    std::optional part = filtered(
        inner, value.is_array() ? path : (path.empty() ? key : fmt::format("{}.{}", path, key)),
        is_included, filter, value.is_array());
    if (part)
      value.is_array() ? kept.push_back(std::move(*part)) : add_member(kept, key, std::move(*part));
  }
  // What has lost all its members goes too, unless a field has it.
  const bool is_wanted = is_included && (!is_listed || value.empty());
  return is_wanted || !kept.empty() ? std::optional(std::move(kept)) : std::nullopt;
}

}  // namespace

SourceReader::SourceReader(const Index& index, bool wants_fields) : index_(index) {
  const bool is_own = index.takes_documents();
  columns_ = {index.id(), is_own ? sql::make_name("_version") : literal(1L),
              is_own && wants_fields ? sql::make_name("_source") : literal("")};
  if (!wants_fields) return;
  static const Property kNumber("", {{"type", "double"}});
  for (const ColumnDefinition& column : index.about->columns) {
    const bool is_inner =
        column.name == "_id" || (is_own && (column.name == "_version" || column.name == "_source"));
    const Property* property = index.mapping.find(column.name);
    if (column.kind != ColumnKind::kHidden && !is_inner && !column.type.is_state())
      stored_.emplace(column.name, Stored{property != nullptr ? property : &kNumber});
  }
  for (auto& [name, stored] : stored_) {
    const ColumnDefinition& column = *index.column(name);
    const Kind kind = stored.property->kind;
    stored.is_json = kind == Kind::kOther;
    const FieldValues values = stored.is_json
                                   ? FieldValues{call("toJSONString", {sql::make_name(name)})}
                                   : Index::stored_values(column);
    if (values.is_array) stored.element = element_type(column.type.parts[0], kind);
    columns_.push_back(kind == Kind::kDate ? values.changed(milliseconds).term : values.term);
  }
}

void SourceReader::read(const Batch& batch, std::size_t row) {
  const Vector* column = &batch.columns[batch.columns.size() - columns_.size()];
  id_ = column[0].as<std::string_view>()[row];
  version_ = std::get<std::uint64_t>(column[1].value(row));
  shape_ = column[2].as<std::string_view>()[row];
  column += 3;
  DecodedValue decoded;
  for (auto& [name, stored] : stored_) {
    const Vector& flat = *column++;
    stored.values.clear();
    if (stored.element.is_nothing()) {
      if (!flat.is_null(row)) stored.values.push_back(value_at(flat, row));
      continue;
    }
    for (std::string_view bytes = flat.as<std::string_view>()[row]; take_one_more(bytes);)
      stored.values.push_back(value_at(decoded.take(stored.element, bytes), 0));
  }
}

std::span<const Value> SourceReader::values(std::string_view name) const {
  const auto found = stored_.find(name);
  return found != stored_.end() ? std::span(found->second.values) : std::span<const Value>();
}

void SourceReader::compile(const Json& shape, const std::string& path, std::vector<Piece>& pieces) {
  if (shape.is_structured()) {
    pieces.back().text += shape.is_array() ? '[' : '{';
    for (auto inner = shape.begin(); inner != shape.end(); ++inner) {
      if (inner != shape.begin()) pieces.back().text += ',';
      if (shape.is_object()) pieces.back().text += as_json(inner.key()) + ':';
      compile(*inner, shape.is_array() ? path : (path.empty() ? "" : path + '.') + inner.key(),
              pieces);
    }
    pieces.back().text += shape.is_array() ? ']' : '}';
    return;
  }
  const auto column = stored_.find(path);
  const std::string written = shape.is_string() ? text_of(shape) : "";
  Piece& piece = pieces.back();
  if (!written.empty()) piece.text += written.substr(1);
  if (written.empty() && (shape.is_null() || column == stored_.end())) piece.text += "null";
  if (shape.is_null() || column == stored_.end() || written.starts_with(kHasNoValue)) return;
  piece.column = &column->second;
  piece.is_written = !written.empty();
  if (shape.is_number()) piece.form = static_cast<Form>(shape.get<int>());
  pieces.emplace_back();
}

void SourceReader::write_source(std::string& out) {
  constexpr std::size_t kMostShapes = 1000;
  if (shapes_.size() > kMostShapes) shapes_.clear();
  std::vector<Piece>& pieces = shapes_[shape_];
  if (pieces.empty()) {
    pieces.emplace_back();
    compile(parse_json(shape_), "", pieces);
  }
  for (auto& [name, stored] : stored_) stored.taken = 0;
  for (const auto& [text, column, form, is_written] : pieces) {
    out += text;
    if (column == nullptr) continue;
    const std::size_t place = column->taken++;
    if (is_written) continue;
    place < column->values.size()
        ? write_in_form(column->values[place], form, *column->property, out)
        : void(out += "null");
  }
  out.pop_back();
  write_unmentioned(shape_.empty() && !index_.stored.empty(), out);
  out += '}';
}

void SourceReader::write_unmentioned(bool nests, std::string& out) {
  std::vector<std::string> open;
  const auto write_key = [&](std::string_view key) {
    (out += out.back() == '{' ? "" : ",") += as_json(key) + ':';
  };
  for (const auto& [name, stored] : stored_) {
    if (stored.taken > 0 || stored.values.empty()) continue;
    const std::vector<std::string> keys = nests ? split(name, ".") : std::vector{name};
    const auto shared = std::mismatch(open.begin(), open.end(), keys.begin(), keys.end() - 1).first;
    out.append(open.end() - shared, '}');
    for (open.erase(shared, open.end()); open.size() + 1 < keys.size(); out += '{')
      write_key(open.emplace_back(keys[open.size()]));
    write_key(keys.back());
    const Kind kind = stored.property->kind;
    const Form form = kind == Kind::kDate ? Form::kMilliseconds
                                          : (kind == Kind::kFloat ? Form::kFloat : Form::kDouble);
    if (!stored.element.is_nothing()) out += '[';
    for (const Value& value : stored.values) {
      if (&value != stored.values.data()) out += ',';
      stored.is_json ? void(out += std::get<std::string>(value))
                     : write_in_form(value, form, *stored.property, out);
    }
    if (!stored.element.is_nothing()) out += ']';
  }
  out.append(open.size(), '}');
}

SourceFilter::SourceFilter(const Json& request) {
  if (request.is_object()) {
    Options options(request, "_source");
    includes = names_of(options[options.has("include") ? "include" : "includes"]);
    excludes = names_of(options[options.has("exclude") ? "exclude" : "excludes"]);
    options.finish();
  } else if (request.is_boolean() || request == "true" || request == "false") {
    is_wanted = flag_of(request);
  } else {
    includes = names_of(request);
  }
}

std::string SourceFilter::apply(std::string source) const {
  if (includes.empty() && excludes.empty()) return source;
  return dump(filtered(parse_json(source), "", includes.empty(), *this).value_or(Json::object()));
}

}  // namespace tallystick::elastic
