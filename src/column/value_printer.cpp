#include "column/value_printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "base/text.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/encoding.h"
#include "column/number_text.h"
#include "column/wide_values.h"

namespace tallystick {
namespace {

void append_padded(std::int64_t value, std::size_t digits, std::string& out) {
  const fmt::format_int text(value);
  if (text.size() < digits) out.append(digits - text.size(), '0');
  out.append(text.data(), text.size());
}

void append_date(std::int64_t day, std::string& out) {
  const CivilDate date = to_civil(day);
  append_padded(date.year, 4, out);
  append_padded(date.month, 2, out += '-');
  append_padded(date.day, 2, out += '-');
}

}  // namespace

ValuePrinter::ValuePrinter(DataType type, const Settings& settings, Notation notation)
    : type_(std::move(type)), notation_(notation), zone_(type_, settings) {
  const bool is_long = (type_.is_integer() || type_.is_wide_integer()) && type_.width() >= 8 &&
                       settings.output_format_json_quote_64bit_integers;
  const bool is_quoted = type_.is_quoted() && !type_.is_enum();
  if (notation == Notation::kJson && (is_quoted || is_long)) quote_ = "\"";
  if (notation == Notation::kSql && is_quoted) quote_ = "'";
  if (!type_.is_nested()) return;
  for (const DataType& part : type_.parts)
    parts_.emplace_back(part, settings, std::max(notation, Notation::kSql));
}

void ValuePrinter::append(const Vector& vector, std::size_t row, std::string& out) {
  const bool is_json = notation_ == Notation::kJson;
  if (vector.is_null(row)) {
    out += is_json ? "null" : "NULL";
    return;
  }
  out += quote_;
  dispatch(vector.physical, [&]<typename T>() {
    const T value = vector.as<T>()[row];
    if constexpr (kIsString<T>) {
      append_string(value, out);
    } else if constexpr (std::is_floating_point_v<T>) {
      is_json && !std::isfinite(value) ? void(out += "null") : append_float(value, out);
    } else if (type_.id == TypeId::kBool) {
      out += value != 0 ? "true" : "false";
    } else if (const EnumMember* member =
                   type_.is_enum() ? type_.member(static_cast<std::int64_t>(value)) : nullptr) {
      append_string(member->name, out);
    } else if (type_.id == TypeId::kIpv4) {
      append_bits(value, type_.id, out);
    } else if (type_.is_date()) {
      append_date(std::clamp(static_cast<std::int64_t>(value), kFirstDay, kLastDay), out);
    } else if (type_.is_time()) {
      append_time(static_cast<std::int64_t>(value), out);
    } else if (type_.is_decimal()) {
      append_decimal(value, type_.scale, out);
    } else {
      const fmt::format_int digits(value);
      out.append(digits.data(), digits.size());
    }
  });
  out += quote_;
}

void ValuePrinter::append_string(std::string_view bytes, std::string& out) {
  if (type_.is_nested()) {
    append_nested(bytes, out);
  } else if (type_.is_decimal()) {
    append_decimal(from_wide_decimal(bytes), type_.scale, out);
  } else if (type_.is_wide()) {
    append_bits(from_wide(bytes, type_), type_.id, out);
  } else if (notation_ == Notation::kJson) {
    append_json(bytes, out);
  } else if (notation_ == Notation::kSql) {
    append_escaped(bytes, '\'', out += '\'');
    out += '\'';
  } else {
    out += bytes;
  }
}

void ValuePrinter::append_nested(std::string_view bytes, std::string& out) {
  const bool is_json = notation_ == Notation::kJson;
  const bool has_names = is_json && !type_.field_names.empty();
  const std::string_view brackets =
      type_.is_map() || has_names ? "{}" : (type_.is_array() || is_json ? "[]" : "()");
  DecodedValue room;
  const auto append_part = [&](std::size_t i) {
    parts_[i].append(room.take(type_.parts[i], bytes), 0, out);
  };
  out += brackets[0];
  for (std::size_t i = 0; type_.is_tuple() ? i < parts_.size() : take_one_more(bytes); ++i) {
    if (i > 0) out += ',';
    if (has_names) append_json(type_.field_names[i], out);
    if (type_.is_map()) {
      const std::size_t key = out.size();
      append_part(0);
      if (is_json && out[key] != '"') {
        const std::string bare = out.substr(key);
        append_json(bare, out.erase(key));
      }
    }
    if (has_names || type_.is_map()) out += ':';
    append_part(type_.is_tuple() ? i : parts_.size() - 1);
  }
  out += brackets[1];
}

std::string ValuePrinter::text(const Vector& vector, std::size_t row) {
  std::string out;
  append(vector, row, out);
  return out;
}

void ValuePrinter::append_time(std::int64_t ticks, std::string& out) {
  const std::int64_t per_second = kPowersOfTen[type_.scale];
  const std::int64_t local = zone_.to_local(floor_divide(ticks, per_second));
  const std::int64_t day = floor_divide(local, kSecondsPerDay);
  const std::int64_t second = local - day * kSecondsPerDay;
  append_date(day, out);
  append_padded(second / 3600, 2, out += ' ');
  append_padded(second / 60 % 60, 2, out += ':');
  append_padded(second % 60, 2, out += ':');
  if (type_.scale > 0) {
    append_padded((ticks % per_second + per_second) % per_second, type_.scale, out += '.');
  }
}

}  // namespace tallystick
