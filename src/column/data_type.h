#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include <array>
#include <vector>
#include "base/error.h"

namespace tallystick {

/// How values lie in memory. Kernels are compiled for these, and never for SQL types.
/// Each has a fixed width: a string is a std::string_view of bytes that are held elsewhere.
enum class Physical : std::uint8_t {
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat32,
  kFloat64,
  kString,
};

enum class TypeId : std::uint8_t {
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat32,
  kFloat64,
  kString,
  kBool,
  kDate,
  kDate32,
  kDateTime,
  kDateTime64,
  kNothing,  ///< The type of NULL.
  kDecimal,
  kArray,
  kTuple,
  kMap,
  kAggregateFunction,
  kInterval,  ///< A count of the unit that `scale` picks from kIntervalUnits.
  kInt128,
  kUInt128,
  kUuid,
  kIpv4,
  kIpv6,
  kEnum8,
  kEnum16,
  kFixedString,
};

inline constexpr auto kIntervalUnits =
    std::to_array<std::string_view>({"Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter",
                                     "Year", "Millisecond", "Microsecond", "Nanosecond"});

inline constexpr int kMostDecimalDigits = 38;
inline constexpr std::size_t kDeepestType = 32;

inline constexpr std::uint32_t kLongestFixedString = 0xFFFFFF;

struct EnumMember {
  std::int16_t code;
  std::string name;

  friend bool operator==(const EnumMember&, const EnumMember&) = default;
};

struct DataType {
  TypeId id = TypeId::kNothing;
  bool nullable = false;
  /// Shows in the name only. Whether a vector has a dictionary is decided by its data.
  bool low_cardinality = false;
  std::uint8_t scale = 0;      ///< Digits of a DateTime64 or Decimal after the point.
  std::uint8_t precision = 0;  ///< All digits of a Decimal.
  std::uint32_t length = 0;    ///< Of a FixedString.
  std::string time_zone;       ///< Empty for the session's.
  /// An array's element, a tuple's fields, a map's key and value, or an aggregate's arguments.
  std::vector<DataType> parts;
  std::vector<std::string> field_names;  ///< Of a tuple that has them.
  std::vector<EnumMember> members;       ///< Of an Enum, in the order of their codes.
  /// The aggregate of a state, with its parameters. Any other type with one is a
  /// SimpleAggregateFunction, which shows in the name only.
  std::string function;

  DataType() = default;
  DataType(TypeId type_id) : id(type_id), nullable(type_id == TypeId::kNothing) {}
  [[nodiscard]] static DataType integer(bool is_signed, std::size_t bytes);
  [[nodiscard]] static DataType date_time(std::string zone);
  [[nodiscard]] static DataType date_time64(int digits, std::string zone);

  [[nodiscard]] static DataType decimal(int digits, int fraction_digits);
  [[nodiscard]] static DataType fixed_string(std::int64_t bytes);
  /// Throws if it would be nested deeper than kDeepestType.
  [[nodiscard]] static DataType nested(TypeId kind, std::vector<DataType> of);
  [[nodiscard]] static DataType array(DataType element) {
    return nested(TypeId::kArray, {std::move(element)});
  }
  [[nodiscard]] static DataType tuple(std::vector<DataType> fields,
                                      std::vector<std::string> names = {});
  /// Reads a name such as "Nullable(DateTime64(3, 'UTC'))", and throws if it is no type of ours.
  [[nodiscard]] static DataType parse(std::string_view text);
  [[nodiscard]] std::string name() const;

  [[nodiscard]] Physical physical() const;
  [[nodiscard]] std::size_t width() const;
  /// Without Nullable, LowCardinality and SimpleAggregateFunction.
  [[nodiscard]] DataType plain() const;
  [[nodiscard]] DataType or_null(bool wanted = true) const;

  [[nodiscard]] bool is_integer() const { return id <= TypeId::kInt64 || id == TypeId::kBool; }
  [[nodiscard]] bool is_float() const { return id == TypeId::kFloat32 || id == TypeId::kFloat64; }
  [[nodiscard]] bool is_number() const { return is_integer() || is_float(); }
  [[nodiscard]] bool is_signed() const {
    return (id >= TypeId::kInt8 && id <= TypeId::kFloat64) || id == TypeId::kInt128;
  }
  [[nodiscard]] bool is_string() const { return id == TypeId::kString || is_fixed_string(); }
  [[nodiscard]] bool is_fixed_string() const { return id == TypeId::kFixedString; }
  [[nodiscard]] bool is_enum() const { return id == TypeId::kEnum8 || id == TypeId::kEnum16; }
  [[nodiscard]] bool is_wide_integer() const {
    return id == TypeId::kInt128 || id == TypeId::kUInt128;
  }
  [[nodiscard]] bool is_address() const { return id == TypeId::kIpv4 || id == TypeId::kIpv6; }
  /// Whether its values are no strings, but SQL and JSON write them as such.
  [[nodiscard]] bool is_quoted() const {
    return is_temporal() || is_enum() || is_address() || id == TypeId::kUuid;
  }
  /// Whether its values are 16 bytes, as column/wide_values.h describes them.
  [[nodiscard]] bool is_wide() const {
    return precision > 18 || is_wide_integer() || id == TypeId::kUuid || id == TypeId::kIpv6;
  }
  [[nodiscard]] bool is_date() const { return id == TypeId::kDate || id == TypeId::kDate32; }
  [[nodiscard]] bool is_time() const {
    return id == TypeId::kDateTime || id == TypeId::kDateTime64;
  }
  [[nodiscard]] bool is_temporal() const { return is_date() || is_time(); }
  [[nodiscard]] bool is_nothing() const { return id == TypeId::kNothing; }
  [[nodiscard]] bool is_decimal() const { return id == TypeId::kDecimal; }
  [[nodiscard]] bool is_array() const { return id == TypeId::kArray; }
  [[nodiscard]] bool is_tuple() const { return id == TypeId::kTuple; }
  [[nodiscard]] bool is_map() const { return id == TypeId::kMap; }
  [[nodiscard]] bool is_state() const { return id == TypeId::kAggregateFunction; }
  [[nodiscard]] bool is_interval() const { return id == TypeId::kInterval; }
  [[nodiscard]] bool is_nested() const { return is_array() || is_tuple() || is_map(); }
  /// Whether its values are strings of bytes as column/encoding.h describes them.
  [[nodiscard]] bool is_encoded() const { return is_nested() || is_wide(); }
  [[nodiscard]] bool can_be_null() const { return !is_nested() && !is_state(); }

  [[nodiscard]] bool can_be_low_cardinality() const {
    return can_be_null() && !is_nothing() && !is_decimal() && !is_enum() &&
           id != TypeId::kDateTime64;
  }
  /// Null if the Enum has none with this code.
  [[nodiscard]] const EnumMember* member(std::int64_t code) const;

  friend bool operator==(const DataType&, const DataType&) = default;
};

/// The digits of the narrowest of ClickHouse's kinds of Decimal that has this many.
[[nodiscard]] constexpr int stored_digits(int digits) {
  return digits <= 9 ? 9 : (digits <= 18 ? 18 : kMostDecimalDigits);
}

/// The smallest type that holds every value of both, if there is one.
[[nodiscard]] std::optional<DataType> common_type(const DataType& left, const DataType& right);

/// As common_type, but also Int64 with Float64 or UInt64, whose values must then be checked.
[[nodiscard]] std::optional<DataType> widened_type(const DataType& left, const DataType& right);

[[nodiscard]] constexpr std::size_t width_of(Physical physical) {
  if (physical == Physical::kString) return sizeof(std::string_view);
  if (physical >= Physical::kFloat32) return physical == Physical::kFloat32 ? 4 : 8;
  return std::size_t{1} << (static_cast<int>(physical) % 4);
}

/// The dispatchers call `visit.operator()<T>()` with the C++ type of `physical`.
template <typename Visit>
decltype(auto) dispatch_integer(Physical physical, Visit&& visit) {
  switch (physical) {
    case Physical::kUInt8:
      return visit.template operator()<std::uint8_t>();
    case Physical::kUInt16:
      return visit.template operator()<std::uint16_t>();
    case Physical::kUInt32:
      return visit.template operator()<std::uint32_t>();
    case Physical::kUInt64:
      return visit.template operator()<std::uint64_t>();
    case Physical::kInt8:
      return visit.template operator()<std::int8_t>();
    case Physical::kInt16:
      return visit.template operator()<std::int16_t>();
    case Physical::kInt32:
      return visit.template operator()<std::int32_t>();
    case Physical::kInt64:
      return visit.template operator()<std::int64_t>();
    default:
      broken_invariant();
  }
}

template <typename Visit>
decltype(auto) dispatch_number(Physical physical, Visit&& visit) {
  if (physical == Physical::kFloat32) return visit.template operator()<float>();
  if (physical == Physical::kFloat64) return visit.template operator()<double>();
  return dispatch_integer(physical, visit);
}

template <typename Visit>
decltype(auto) dispatch(Physical physical, Visit&& visit) {
  if (physical == Physical::kString) return visit.template operator()<std::string_view>();
  return dispatch_number(physical, visit);
}

/// The names that types begin with, each with the one that it stands for if it is an alias.
[[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> type_family_names();

template <typename T>
inline constexpr bool kIsString = std::is_same_v<T, std::string_view>;

}  // namespace tallystick
