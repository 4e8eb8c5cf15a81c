#include "column/encoding.h"

#include <algorithm>
#include <bit>

#include "base/numbers.h"
#include "column/decimal.h"
#include "column/key_index.h"
#include "column/wide_values.h"

namespace tallystick {
namespace {

template <typename T>
constexpr std::uint64_t kSignBit = std::uint64_t{1} << (8 * sizeof(T) - 1);

template <typename T>
using FloatBits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <typename T>
void put_number(const Vector& flat, std::size_t row, char* out) {
  const T value = canonical_key<T>(flat, row);
  std::uint64_t bits = 0;
  if constexpr (std::is_floating_point_v<T>) {
    bits = std::bit_cast<FloatBits<T>>(value) ^ (std::signbit(value) ? UINT64_MAX : kSignBit<T>);
  } else {
    bits = static_cast<std::uint64_t>(value) ^ (std::is_signed_v<T> ? kSignBit<T> : 0);
  }
  bits = __builtin_bswap64(bits << (64 - 8 * sizeof(T)));
  std::memcpy(out, &bits, sizeof(T));
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

template <typename T>
T take_number(std::string_view& bytes) {
  const std::string_view taken = take_bytes(bytes, sizeof(T));
  if (taken.size() < sizeof(T)) return T{};
  std::uint64_t bits = 0;
  std::memcpy(&bits, taken.data(), sizeof(T));
  bits = __builtin_bswap64(bits) >> (64 - 8 * sizeof(T));
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(
        static_cast<FloatBits<T>>((bits & kSignBit<T>) != 0 ? bits ^ kSignBit<T> : ~bits));
  } else {
    return static_cast<T>(bits ^ (std::is_signed_v<T> ? kSignBit<T> : 0));
  }
}

void put_text(std::string_view text, Bytes& out) {
  for (std::size_t zero = 0; (zero = text.find('\0')) != std::string_view::npos;
       text.remove_prefix(zero + 1)) {
    out.append(text.substr(0, zero + 1)) += '\xFF';
  }
  out.append(text).append(2, '\0');
}

/// With its escapes.
std::string_view take_text(std::string_view& bytes) {
  std::size_t end = bytes.find('\0');
  while (end < bytes.size() - 1 && end != std::string_view::npos && bytes[end + 1] != '\0')
    end = bytes.find('\0', end + 2);
  const std::string_view text = take_bytes(bytes, end);
  take_bytes(bytes, 2);
  return text;
}

bool take_null(const DataType& type, std::string_view& bytes) {
  return type.nullable && take_one_more(bytes);
}

void skip_present(const DataType& type, std::string_view& bytes) {
  const auto skip_parts = [&] {
    for (const DataType& part : type.parts) take_encoded(part, bytes);
  };
  if (type.is_tuple()) {
    skip_parts();
  } else if (type.is_nested()) {
    while (take_one_more(bytes)) skip_parts();
  } else if (type.is_string() || type.is_state()) {
    take_text(bytes);
  } else {
    take_bytes(bytes, type.is_encoded() ? sizeof(Int128) : type.width());
  }
}

/// `rest` lies at the end of `whole`.
void move_gaps(const DataType& type, std::span<char> whole, std::string_view& rest) {
  const auto here = [&] { return whole.last(rest.size()); };
  if (type.nullable && !rest.empty()) {
    char& flag = here()[0];
    const bool is_null = take_null(type, rest);
    flag = static_cast<char>(!is_null);
    if (is_null) return;
  }
  if (type.is_float()) {
    const std::span<char> number = here().first(std::min(type.width(), rest.size()));
    if (std::isnan(type.id == TypeId::kFloat32 ? take_number<float>(rest)
                                               : take_number<double>(rest)))
      std::ranges::fill(number, 0);
  } else if (!type.is_nested()) {
    skip_present(type, rest);
  } else {
    for (bool is_first = true; type.is_tuple() ? is_first : take_one_more(rest); is_first = false) {
      for (const DataType& part : type.parts) move_gaps(part, whole, rest);
    }
  }
}

Bytes default_bytes(const DataType& type) {
  Bytes bytes;
  if (type.is_wide()) {
    const WideDecimal zero = to_wide(0, type);
    bytes.append(zero.data(), zero.size());
  } else if (!type.is_tuple()) {
    bytes += kNoMore;
  } else {
    for (const DataType& part : type.parts) {
      Column column(part.physical());
      column.append(default_value(part));
      encode_value(part, column.view(), 0, bytes);
    }
  }
  return bytes;
}

}  // namespace

void encode_value(const DataType& type, const Vector& flat, std::size_t row, Bytes& out) {
  if (type.nullable) {
    out += static_cast<char>(flat.is_null(row));
    if (flat.is_null(row)) return;
  }
  dispatch(flat.physical, [&]<typename T>() {
    if constexpr (!kIsString<T>) {
      std::array<char, sizeof(T)> bytes;
      put_number<T>(flat, row, bytes.data());
      out.append(bytes.data(), bytes.size());
    } else if (const T value = flat.as<T>()[row]; !type.is_encoded()) {
      put_text(value, out);
    } else if (value.empty()) {
      out += default_bytes(type);
    } else {
      out += value;
    }
  });
}

void encode_array(const DataType& element, const Vector& flat, Bytes& out) {
  for (std::size_t row = 0; row < flat.size; ++row)
    encode_value(element, flat, row, out += kOneMore);
  out += kNoMore;
}

std::string_view take_encoded(const DataType& type, std::string_view& bytes) {
  const std::string_view all = bytes;
  if (!take_null(type, bytes)) skip_present(type, bytes);
  return all.substr(0, all.size() - bytes.size());
}

bool may_hold_gaps(const DataType& type) {
  return type.nullable || type.is_float() ||
         (type.is_nested() && std::ranges::any_of(type.parts, may_hold_gaps));
}

void put_gaps_first(const DataType& type, std::span<char> encoded) {
  std::string_view rest(encoded.data(), encoded.size());
  move_gaps(type, encoded, rest);
}

Vector DecodedValue::take(const DataType& type, std::string_view& bytes) {
  is_null_ = static_cast<std::uint8_t>(take_null(type, bytes));
  const Physical physical = type.physical();
  dispatch(physical, [&]<typename T>() {
    T& value = *new (value_.data()) T();
    if (is_null_ != 0) return;
    if constexpr (!kIsString<T>) {
      value = take_number<T>(bytes);
    } else if (type.is_encoded()) {
      value = bytes;
      skip_present(type, bytes);
      value.remove_suffix(bytes.size());
    } else {
      value = take_text(bytes);
      if (value.find('\0') == std::string_view::npos) return;
      text_.clear();
      for (std::size_t i = 0; i < value.size(); i += value[i] == '\0' ? 2 : 1) text_ += value[i];
      value = text_;
    }
  });
  return {physical, 1, value_.data(), is_null_ != 0 ? &is_null_ : nullptr};
}

void decode_value(const DataType& type, std::string_view& bytes, Column& out) {
  if (type.nullable || out.physical() == Physical::kString) {
    out.append(DecodedValue().take(type, bytes));
  } else {
    dispatch_number(out.physical(), [&]<typename T>() { out.push(take_number<T>(bytes)); });
  }
}

Value default_value(const DataType& type) {
  if (type.nullable) return {};
  if (type.is_encoded()) return std::string(default_bytes(type));
  if (type.is_state()) return std::string(kStateOfNoRows);
  if (type.is_fixed_string()) return std::string(type.length, '\0');
  if (type.is_enum()) return std::int64_t{type.members[0].code};
  return type.physical() == Physical::kString ? Value("") : Value(std::uint64_t{0});
}

std::span<const std::string_view> RowEncoder::encode(std::span<const Vector> columns) {
  const std::size_t rows = columns[0].size;
  rows_.resize(rows);
  const auto is_fixed = [](const DataType& type) {
    return !type.nullable && type.physical() != Physical::kString;
  };
  if (std::ranges::all_of(types_, is_fixed)) {
    std::size_t width = 0;
    for (const DataType& type : types_) width += type.width();
    bytes_.resize(rows * width);
    for (char* field = bytes_.data(); const Vector column : columns) {
      dispatch_number(column.physical, [&]<typename T>() {
        for (std::size_t row = 0; row < rows; ++row)
          put_number<T>(column, row, field + row * width);
        field += sizeof(T);
      });
    }
    for (std::size_t row = 0; row < rows; ++row) rows_[row] = {&bytes_[row * width], width};
    return rows_;
  }
  bytes_.clear();
  ends_.resize(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < types_.size(); ++i)
      encode_value(types_[i], columns[i], row, bytes_);
    ends_[row] = bytes_.size();
  }
  for (std::size_t row = 0, start = 0; row < rows; start = ends_[row++])
    rows_[row] = {&bytes_[start], ends_[row] - start};
  return rows_;
}

void Elements::unpack(const DataType& type, const Vector& flat) {
  parts.resize(type.parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i].reset(type.parts[i].physical());
  rows.clear();
  for (std::uint32_t row = 0; row < flat.size; ++row) {
    std::string_view bytes = flat.is_null(row) ? "" : flat.as<std::string_view>()[row];
    while (type.is_tuple() ? rows.size() == row : take_one_more(bytes)) {
      for (std::size_t i = 0; i < parts.size(); ++i) decode_value(type.parts[i], bytes, parts[i]);
      rows.push_back(row);
    }
  }
}

}  // namespace tallystick
