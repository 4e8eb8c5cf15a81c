#include "formats/json/decoder.h"

#include <fmt/format.h>
#include <charconv>
#include <numeric>

#include "formats/json/records.h"
#include "formats/nesting.h"
#include "formats/source.h"
#include "formats/text/dialect.h"

namespace tallystick {
namespace {

template <typename Work>
void within(const std::string& key, Work work) {
  with_context(work, [&] { return "Key " + excerpt(key); });
}

/// `text` ends with a quote that `start` cannot pass. Keys are too short to pay for a call of
/// memcmp.
bool starts_with(const char* text, std::string_view start) {
  return std::ranges::all_of(start, [&](char c) { return *text++ == c; });
}

JsonKind kind_for(const DataType& type) {
  if (type.is_nested()) return type.is_array() ? JsonKind::array : JsonKind::object;
  if (type.id == TypeId::kBool) return JsonKind::boolean;
  return type.is_number() ? JsonKind::number : JsonKind::string;
}

}  // namespace

JsonDecoder::JsonDecoder(const JsonForm& form, bool is_inferred, const Settings& settings,
                         bool has_strings)
    : form_(form),
      is_inferred_(is_inferred),
      is_strict_(settings.strict_values || is_inferred),
      fills_gaps_(!is_strict_ || settings.input_format_null_as_default),
      has_strings_(has_strings),
      tries_usual_rows_(settings.use_simd_decoding && !has_strings),
      usual_kind_(form.is_open || form.type.is_nested() ? JsonKind::null : kind_for(form.type)),
      parser_(form.type.is_nested() && !has_strings ? DataType() : form.type, settings,
              form.spelling),
      all_parts_(form.parts.size()),
      rooms_(columns_for(form.type.parts)) {
  parts_.reserve(form.parts.size());
  for (const JsonForm& part : form.parts)
    parts_.emplace_back(part, is_inferred, settings, has_strings);
  for (const std::string& name : form.type.field_names) {
    keys_.add(name);
    append_json(name, written_keys_.emplace_back());
    written_keys_.back().erase(0, 1);
  }
  std::iota(all_parts_.begin(), all_parts_.end(), 0);
}

void JsonDecoder::refuse(std::string_view what) const {
  if (!is_inferred_)
    fail(ErrorCode::kCannotParseInput, "{} cannot be read as {}.", what, form_.type.plain().name());
  throw TypeWidened(
      ErrorCode::kCannotParseInput,
      fmt::format("{} does not fit the rows before it. Give file() a structure.", what));
}

void JsonDecoder::add_record(std::string_view record, std::span<const std::size_t> wanted,
                             bool minds_new_keys, std::span<Column> columns) {
  if (!record_parser_) {
    record_parser_ = std::make_unique<simdjson::ondemand::parser>();
    if (tries_usual_rows_) usual_row_ = std::make_unique<UsualRow>(form_.type.field_names);
  }
  const auto has_usual = [&](std::size_t part) {
    return parts_[part].is_usual(usual_row_->fields()[part].kind);
  };
  if (!usual_row_ || !usual_row_->read(record) || !std::ranges::all_of(wanted, has_usual))
    return parse_record(*record_parser_, record, [&](simdjson::ondemand::object row) {
      add_row(row, wanted, minds_new_keys, columns);
    });
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::size_t part = wanted[i];
    within(keys_.names()[part],
           [&] { parts_[part].add_usual(usual_row_->fields()[part], columns[i]); });
  }
}

bool JsonDecoder::is_usual(JsonKind kind) const {
  return kind == usual_kind_ || kind == JsonKind::null ||
         (!is_inferred_ && usual_kind_ != JsonKind::null);
}

void JsonDecoder::add_usual(const UsualRow::Field& field, Column& out) {
  const TypeId type = form_.type.id;
  if (field.kind == JsonKind::null) return add_missing(out);
  if (type == TypeId::kString) return out.push(field.text);
  if (type == TypeId::kInt64 && field.is_small_whole) return out.push(field.small_whole());
  if (type != TypeId::kDateTime) return add_text(field.text, out);
  // Neighbouring events often have the same second.
  if (!field.text.empty() && field.text == last_text_) return out.push(last_time_);
  add_text(field.text, out);
  if (const Vector added = out.view(); !added.is_null(added.size - 1)) {
    last_text_ = field.text;
    last_time_ = added.as<std::uint32_t>()[added.size - 1];
  }
}

void JsonDecoder::add_row(simdjson::ondemand::object row, std::span<const std::size_t> wanted,
                          bool minds_new_keys, std::span<Column> columns) {
  column_of_part_.resize(parts_.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) column_of_part_[wanted[i]] = &columns[i];
  const std::size_t before = columns.empty() ? 0 : columns[0].size();
  std::size_t likely = 0;
  for (auto field : row) {
    std::optional<std::size_t> part = likely;
    std::string_view key;
    if (likely >= written_keys_.size() ||
        !starts_with(field.key().value().raw(), written_keys_[likely])) {
      key = field.unescaped_key().value();
      part = keys_.find(key, likely);
    }
    if (!part && minds_new_keys) refuse("The key " + excerpt(key));
    if (!part) continue;
    likely = *part + 1;
    Column* out = column_of_part_[*part];
    if (out == nullptr) continue;
    if (out->size() > before) refuse("A second value for " + excerpt(keys_.names()[*part]));
    within(keys_.names()[*part], [&] { parts_[*part].add(field.value().value(), *out); });
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (columns[i].size() == before)
      within(keys_.names()[wanted[i]], [&] { parts_[wanted[i]].add_missing(columns[i]); });
  }
}

void JsonDecoder::add_missing(Column& out) const {
  const DataType& type = form_.type;
  if (!fills_gaps_ && !type.nullable && !type.is_nested())
    fail(ErrorCode::kNullInPlainColumn,
         "The value is missing, which {0} cannot hold. Declare Nullable({0}), or set "
         "input_format_null_as_default = 1.",
         type.plain().name());
  out.append(default_value(type));
}

void JsonDecoder::add(JsonValue value, Column& out) {
  const DataType& type = form_.type;
  const JsonKind kind = kind_of(value);
  if (kind == JsonKind::null && value.is_null()) {
    add_missing(out);
  } else if (has_strings_ && kind == JsonKind::string) {
    const std::string_view text = value.get_string();
    text == "ᴺᵁᴸᴸ" && type.nullable ? add_missing(out)
                                    : (form_.is_open ? refuse(excerpt(text)) : add_text(text, out));
  } else if (form_.is_open || (kind != kind_for(type) && !type.is_string() &&
                               (is_inferred_ || (type.is_nested() && !type.is_tuple())))) {
    refuse(excerpt(trim(value.raw_json().value())));
  } else if (type.is_nested()) {
    add_nested(value, kind, out);
  } else if (std::int64_t whole = 0; type.id == TypeId::kInt64 && kind == JsonKind::number &&
                                     value.get(whole) == simdjson::SUCCESS) {
    out.push(whole);
  } else if (kind == JsonKind::string) {
    add_text(value.get_string(), out);
  } else if (kind == JsonKind::boolean) {
    add_text(
        value.get_bool() ? (type.is_string() ? "true" : "1") : (type.is_string() ? "false" : "0"),
        out);

  } else {
    add_text(trim(kind == JsonKind::number ? value.raw_json_token() : value.raw_json().value()),
             out);
  }
}

void JsonDecoder::add_text(std::string_view text, Column& out) {
  if (form_.type.id == TypeId::kString || form_.type.is_state()) {
    out.push(text);
    return;
  }
  const bool is_literal = form_.type.is_string() || form_.type.is_enum();
  if (!is_literal) text = trim(text);
  if (!is_literal && means_missing(text)) {
    add_missing(out);
    return;
  }
  dispatch(out.physical(), [&]<typename T>() {
    T value{};
    const ParseStatus status = parser_.parse(text, value);
    if (is_inferred_ && (status != ParseStatus::kExact || would_lose_its_form(text, form_.type))) {
      if (form_.type.id != TypeId::kBool && status != ParseStatus::kNoSuchDay)
        refuse(excerpt(text));
    }
    if (status >= ParseStatus::kTooLarge || (status != ParseStatus::kExact && is_strict_))
      throw parser_.complaint(text, status);
    out.push(value);
  });
}

void JsonDecoder::add_nested(JsonValue value, JsonKind kind, Column& out) {
  const DataType& type = form_.type;
  for (Column& room : rooms_) room.clear();
  if (kind == JsonKind::array) {
    add_elements(value);
  } else if (kind != JsonKind::object || (type.is_tuple() && type.field_names.empty())) {
    refuse(excerpt(trim(value.raw_json().value())));
  } else if (type.is_tuple()) {
    add_row(value.get_object().value(), all_parts_, is_inferred_, rooms_);
  } else {
    for (auto field : value.get_object()) {
      parts_[0].add_text(field.unescaped_key().value(), rooms_[0]);
      parts_[1].add(field.value().value(), rooms_[1]);
    }
  }
  bytes_.clear();
  encode_rows(type, rooms_, 0, rooms_.empty() ? 0 : rooms_[0].size(), bytes_);
  out.push(std::string_view(bytes_));
}

void JsonDecoder::add_elements(JsonValue value) {
  const bool is_tuple = form_.type.is_tuple();
  std::size_t count = 0;
  for (auto element : value.get_array()) {
    const std::size_t part = is_tuple ? count++ : 0;
    if (part < parts_.size()) parts_[part].add(element.value(), rooms_[part]);
  }
  if (is_tuple && count != parts_.size()) refuse(fmt::format("An array of {} values", count));
}

}  // namespace tallystick
