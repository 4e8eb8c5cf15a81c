#include "formats/binary/wire.h"

#include "base/text.h"
#include "column/calendar.h"
#include "column/wide_values.h"

namespace tallystick {

namespace {

std::size_t wire_width(const DataType& type) {
  if (type.is_fixed_string()) return type.length;
  return type.is_decimal() && type.precision <= 9 ? 4 : type.width();
}

bool has_wire_form(const DataType& type) {
  return !type.is_state() && (!type.is_tuple() || !type.parts.empty()) &&
         (!type.low_cardinality || !type.is_nested()) &&
         std::ranges::all_of(type.parts, has_wire_form);
}

bool is_valid(std::int64_t value, const DataType& type) {
  if (type.is_temporal())
    return value >= temporal_range(type).first && value <= temporal_range(type).second;
  if (type.is_decimal()) return fits_decimal(value, type);
  if (type.is_enum()) return type.member(value) != nullptr;
  return type.id == TypeId::kBool ? value <= 1 : !type.is_nothing();
}

}  // namespace

void check_wire_type(const Field& field) {
  if (!has_wire_form(field.type))
    fail(ErrorCode::kNotImplemented, "Column {}: {} is not supported in Native and RowBinary.",
         printable(field.name), printable(field.type.name()));
}

bool is_written_as_held(const DataType& type) {
  return (type.is_number() && type.id != TypeId::kBool) || type.id == TypeId::kDate ||
         type.id == TypeId::kDateTime || type.id == TypeId::kIpv4 || type.is_interval();
}

void require_intact(bool holds, const Cursor& in, std::string_view what) {
  if (!holds)
    fail(ErrorCode::kIncorrectData,
         "The file is damaged or of another format: {} before byte {} is not valid.", what,
         in.offset());
}

void put_count(std::uint64_t count, Bytes& out) {
  for (; count >= 0x80; count >>= 7) out += static_cast<char>(count | 0x80);
  out += static_cast<char>(count);
}

void put_string(std::string_view text, Bytes& out) {
  put_count(text.size(), out);
  out += text;
}

void put_plain(const DataType& type, const Vector& flat, std::size_t row, Bytes& out) {
  const std::size_t end = out.size() + wire_width(type);
  if (type.id == TypeId::kString) {
    put_string(flat.is_null(row) ? "" : flat.as<std::string_view>()[row], out);
    return;
  }
  if (flat.is_null(row)) {
    out.resize(end);
    return;
  }
  if (type.is_wide()) {
    const UInt128 bits = swap_wire_order(from_wide(flat.as<std::string_view>()[row], type), type);
    out.append(reinterpret_cast<const char*>(&bits), sizeof(bits));
  } else if (type.is_fixed_string()) {
    out.append(flat.as<std::string_view>()[row]).resize(end);
  } else {
    out.append(flat.as<char>() + row * type.width(), wire_width(type));
  }
}

std::uint64_t take_count(Cursor& in) {
  std::uint64_t count = 0;
  for (int shift = 0;; shift += 7) {
    require_intact(shift < 64, in, "a count");
    const auto byte = static_cast<std::uint8_t>(in.take(1)[0]);
    count |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return count;
  }
}

std::string_view take_string(Cursor& in) { return in.take(take_count(in)); }

void take_plain(const DataType& type, Cursor& in, Column& out, bool is_null) {
  const std::string_view bytes =
      type.id == TypeId::kString ? take_string(in) : in.take(wire_width(type));
  if (is_null) {
    out.append(Value());
    return;
  }
  bool holds = true;
  dispatch(out.physical(), [&]<typename T>() {
    if constexpr (!kIsString<T>) {
      const T value = bytes.size() < sizeof(T)
                          ? static_cast<T>(load_unaligned<std::int32_t>(bytes.begin()))
                          : load_unaligned<T>(bytes.begin());
      if constexpr (std::is_integral_v<T>) holds = is_valid(static_cast<std::int64_t>(value), type);
      out.push(value);
    } else if (type.is_wide()) {
      const UInt128 bits = swap_wire_order(load_unaligned<UInt128>(bytes.begin()), type);
      holds = !type.is_decimal() || fits_decimal(static_cast<Int128>(bits), type);
      out.push(T(to_wide(bits, type).data(), sizeof(bits)));
    } else {
      out.push(bytes);
    }
  });
  if (!holds)
    fail(ErrorCode::kOutOfRange, "The value before byte {} is outside {}.", in.offset(),
         printable(type.plain().name()));
}

}  // namespace tallystick
