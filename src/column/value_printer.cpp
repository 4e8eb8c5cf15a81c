#include "column/value_printer.h"

#include <fmt/format.h>

#include "column/calendar.h"
#include "column/number_text.h"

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

ValuePrinter::ValuePrinter(DataType type, const Settings& settings)
    : type_(std::move(type)), zone_(type_, settings) {}

void ValuePrinter::append(const Vector& vector, std::size_t row, std::string& out) {
  dispatch(vector.physical, [&]<typename T>() {
    const T value = vector.as<T>()[row];
    if constexpr (kIsString<T>) {
      out += value;
    } else if constexpr (std::is_floating_point_v<T>) {
      append_float(value, out);
    } else if (type_.id == TypeId::kBool) {
      out += value != 0 ? "true" : "false";
    } else if (type_.is_date()) {
      append_date(static_cast<std::int64_t>(value), out);
    } else if (type_.is_time()) {
      append_time(static_cast<std::int64_t>(value), out);
    } else {
      const fmt::format_int digits(value);
      out.append(digits.data(), digits.size());
    }
  });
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
