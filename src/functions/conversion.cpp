#include <array>

#include <fmt/format.h>
#include "column/encoding.h"
#include "column/time_zone.h"
#include "functions/cast.h"
#include "functions/evaluator.h"
#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;

ExpressionPtr cast_argument(const Call& call, const DataType& target, CastMode mode) {
  DataType type = target.plain().or_null(call.type(0).nullable || mode == CastMode::kOrNull);
  type.low_cardinality = call.type(0).low_cardinality && type.can_be_low_cardinality();
  return make_cast(call.arguments[0], type, mode, call.settings);
}

/// Argument i as a time zone, or else the zone of the first argument.
std::string zone_argument(const Call& call, std::size_t i) {
  if (i >= call.size()) return call.type(0).time_zone;
  TimeZone::check(call.constant_string(i));
  return call.constant_string(i);
}

ExpressionPtr to_time_zone(Call& call) {
  call.require(0, call.type(0).is_time(), "a time");
  DataType type = call.type(0);
  type.time_zone = zone_argument(call, 1);
  return make_cast(call.arguments[0], type, CastMode::kExplicit, call.settings);
}

template <TypeId kTarget, CastMode kMode = CastMode::kExplicit>
ExpressionPtr to_type(Call& call) {
  if (kMode != CastMode::kExplicit) call.require(0, call.type(0).is_string(), "a string");
  DataType target = kTarget;
  if (kTarget == kDateTime) {
    target.time_zone = zone_argument(call, 1);
  } else if (kTarget == kDateTime64) {
    const std::int64_t digits = call.constant_integer(1);
    call.require(1, digits >= 0 && digits <= 9, "from 0 to 9");
    target = DataType::date_time64(static_cast<int>(digits), zone_argument(call, 2));
  } else if (call.size() == 2 && call.type(0).is_time()) {
    call.arguments[0] = to_time_zone(call);
  } else if (call.size() == 2 && call.type(0).is_number() && kTarget != kString) {
    call.arguments[0] = call.other("toDateTime", call.arguments);
  }
  return cast_argument(call, target, kMode);
}

template <int kDigits, CastMode kMode = CastMode::kExplicit>
ExpressionPtr to_decimal(Call& call) {
  if (kMode != CastMode::kExplicit) call.require(0, call.type(0).is_string(), "a string");
  const std::int64_t scale = call.constant_integer(1);
  call.require(1, scale >= 0 && scale <= kDigits, fmt::format("from 0 to {}", kDigits));
  return cast_argument(call, DataType::decimal(kDigits, static_cast<int>(scale)), kMode);
}

template <CastMode kMode>
ExpressionPtr cast(Call& call) {
  const DataType type = DataType::parse(call.constant_string(1));
  if (type.is_map() && call.type(0).is_tuple() && call.type(0).parts.size() == 2) {
    const auto field = [&](std::uint64_t position) {
      return call.other("tupleElement", {call.arguments[0], make_literal(position)});
    };
    call.arguments[0] = call.other("mapFromArrays", {field(1), field(2)});
  }
  const bool gives_null = kMode == CastMode::kExplicit && type.nullable && call.type(0).is_string();
  return make_cast(call.arguments[0], type, gives_null ? CastMode::kOrNull : kMode, call.settings);
}

ExpressionPtr cast_or_null(Call& call) {
  const DataType type = DataType::parse(call.constant_string(1)).plain();
  call.require(1, type.can_be_null(), "a type that can be NULL");
  call.arguments.pop_back();
  const ExpressionPtr exact = make_cast(make_column(0, call.type(0).plain(), ""), type.or_null(),
                                        CastMode::kExact, call.settings);
  Kernel kernel = [exact](const KernelInput& input, Column& out) {
    Evaluator evaluator({&exact, 1}, std::array<ColumnId, 1>{0});
    const auto converts = [&](const Vector& values) {
      try {
        out.append(evaluator.evaluate({values.size, {values}}).columns[0]);
      } catch (const RowError&) {
        return false;
      }
      return true;
    };
    out.clear();
    if (converts(input.arguments[0])) return;
    for (std::size_t row = 0; row < input.rows; ++row) {
      if (!converts(input.arguments[0].slice(row, 1))) out.append(Value());
    }
  };
  return call.computed_by(type.or_null(), {.kernel = std::move(kernel), .shows_type = true});
}

template <TypeId kTarget>
ExpressionPtr to_type_or_default(Call& call) {
  const DataType type = kTarget;
  const ExpressionPtr fallback =
      call.size() > 1 ? make_cast(call.arguments[1], type, CastMode::kExact, call.settings)
                      : make_literal(default_value(type), type);
  const ExpressionPtr converted =
      call.type(0).is_string()
          ? cast_argument(call, type, CastMode::kOrNull)
          : call.other("accurateCastOrNull", {call.arguments[0], make_literal(type.name())});
  return call.other("ifNull", {converted, fallback});
}

ExpressionPtr to_fixed_string(Call& call) {
  call.require(0, call.type(0).is_string(), "a string");
  return cast_argument(call, DataType::fixed_string(call.constant_integer(1)), CastMode::kExplicit);
}

ExpressionPtr to_nullable(Call& call) {
  return make_cast(call.arguments[0], call.type(0).or_null(), CastMode::kExplicit, call.settings);
}

ExpressionPtr to_low_cardinality(Call& call) {
  DataType type = call.type(0);
  type.low_cardinality = true;
  return make_cast(call.arguments[0], type, CastMode::kExplicit, call.settings);
}

ExpressionPtr to_type_name(Call& call) { return make_literal(call.type(0).name()); }

ExpressionPtr default_of_type(Call& call) {
  return make_literal(default_value(call.type(0)), call.type(0));
}

ExpressionPtr ignore(Call& call) {
  return call.computed_by(kUInt8, {[](const KernelInput& input, Column& out) {
                            std::fill_n(out.overwrite<std::uint8_t>(input.rows), input.rows, 0);
                          }});
}

ExpressionPtr materialize(Call& call) {
  return call.computed_by(call.type(0), {.kernel = copy_values, .is_random = true});
}

template <TypeId kTarget>
constexpr FunctionDefinition or_null(std::string_view name) {
  return {name, 1, 1, to_type<kTarget, CastMode::kOrNull>, "Reads a string; NULL if it cannot."};
}

template <TypeId kTarget>
constexpr FunctionDefinition or_zero(std::string_view name) {
  return {name, 1, 1, to_type<kTarget, CastMode::kOrZero>, "Reads a string; 0 if it cannot."};
}

template <TypeId kTarget>
constexpr FunctionDefinition or_default(std::string_view name) {
  return {name,
          1,
          2,
          to_type_or_default<kTarget>,
          "Converts; the second argument, or 0, if it cannot.",
          kHandlesNulls};
}

constexpr std::string_view kWraps = "Converts, cutting off a fraction and wrapping around.";

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"CAST", 2, 2, cast<CastMode::kExplicit>, "CAST(x AS T), CAST(x, 'T') or x::T.", kHandlesNulls},
    {"accurateCast", 2, 2, cast<CastMode::kExact>,
     "As CAST, but a value that would change is an error.", kHandlesNulls},
    {"accurateCastOrNull", 2, 2, cast_or_null, "The same, or NULL."},
    {"toUInt8", 1, 1, to_type<kUInt8>, kWraps},
    {"toUInt16", 1, 1, to_type<kUInt16>, kWraps},
    {"toUInt32", 1, 1, to_type<kUInt32>, kWraps},
    {"toUInt64", 1, 1, to_type<kUInt64>, kWraps},
    {"toInt8", 1, 1, to_type<kInt8>, kWraps},
    {"toInt16", 1, 1, to_type<kInt16>, kWraps},
    {"toInt32", 1, 1, to_type<kInt32>, kWraps},
    {"toInt64", 1, 1, to_type<kInt64>, kWraps},
    {"toInt128", 1, 1, to_type<kInt128>, kWraps},
    {"toUInt128", 1, 1, to_type<kUInt128>, kWraps},
    {"toFloat32", 1, 1, to_type<kFloat32>, "The nearest Float32."},
    {"toFloat64", 1, 1, to_type<kFloat64>, "The nearest Float64."},
    {"toDecimal32", 2, 2, to_decimal<9>,
     "toDecimal32(x, scale): a Decimal of 9 digits. A longer fraction is cut off."},
    {"toDecimal64", 2, 2, to_decimal<18>, "The same with 18 digits."},
    {"toDecimal128", 2, 2, to_decimal<38>, "The same with 38 digits."},
    {"toBool", 1, 1, to_type<kBool>, "Whether a number is not 0, or a string says true."},
    {"toString", 1, 2, to_type<kString>, "The value as text; a time in the given zone."},
    {"toFixedString", 2, 2, to_fixed_string, "toFixedString(s, n): filled with zeros to n bytes."},
    {"toUUID", 1, 1, to_type<kUuid>, "Reads 32 hexadecimal digits, with dashes or without."},
    {"toIPv4", 1, 1, to_type<kIpv4>, "The address of a string or a number."},
    {"toIPv6", 1, 1, to_type<kIpv6>, "The same. One of IPv4 becomes ::ffff:a.b.c.d."},
    {"toDate", 1, 2, to_type<kDate>, "A date from 1970 to 2149; of a time, in the given zone."},
    {"toDate32", 1, 2, to_type<kDate32>, "A date in any year from 1 to 9999."},
    {"toDateTime", 1, 2, to_type<kDateTime>, "A time to the second, in the given zone."},
    {"toDateTime64", 2, 3, to_type<kDateTime64>, "toDateTime64(x, digits[, zone])."},
    {"toTimeZone", 2, 2, to_time_zone, "The same moment, shown in another zone."},
    or_null<kUInt8>("toUInt8OrNull"),
    or_zero<kUInt8>("toUInt8OrZero"),
    or_null<kUInt16>("toUInt16OrNull"),
    or_zero<kUInt16>("toUInt16OrZero"),
    or_null<kUInt32>("toUInt32OrNull"),
    or_zero<kUInt32>("toUInt32OrZero"),
    or_null<kUInt64>("toUInt64OrNull"),
    or_zero<kUInt64>("toUInt64OrZero"),
    or_null<kInt8>("toInt8OrNull"),
    or_zero<kInt8>("toInt8OrZero"),
    or_null<kInt16>("toInt16OrNull"),
    or_zero<kInt16>("toInt16OrZero"),
    or_null<kInt32>("toInt32OrNull"),
    or_zero<kInt32>("toInt32OrZero"),
    or_null<kInt64>("toInt64OrNull"),
    or_zero<kInt64>("toInt64OrZero"),
    or_null<kFloat32>("toFloat32OrNull"),
    or_zero<kFloat32>("toFloat32OrZero"),
    or_null<kFloat64>("toFloat64OrNull"),
    or_zero<kFloat64>("toFloat64OrZero"),
    or_null<kDate>("toDateOrNull"),
    or_zero<kDate>("toDateOrZero"),
    or_null<kDate32>("toDate32OrNull"),
    or_zero<kDate32>("toDate32OrZero"),
    or_null<kInt128>("toInt128OrNull"),
    or_zero<kInt128>("toInt128OrZero"),
    or_null<kUInt128>("toUInt128OrNull"),
    or_zero<kUInt128>("toUInt128OrZero"),
    or_null<kUuid>("toUUIDOrNull"),
    or_zero<kUuid>("toUUIDOrZero"),
    or_null<kIpv4>("toIPv4OrNull"),
    or_zero<kIpv4>("toIPv4OrZero"),
    or_null<kIpv6>("toIPv6OrNull"),
    or_zero<kIpv6>("toIPv6OrZero"),
    or_null<kDateTime>("toDateTimeOrNull"),
    or_zero<kDateTime>("toDateTimeOrZero"),
    {"toDateTime64OrNull", 2, 3, to_type<kDateTime64, CastMode::kOrNull>,
     "Reads a string; NULL if it cannot."},
    {"toDateTime64OrZero", 2, 3, to_type<kDateTime64, CastMode::kOrZero>,
     "Reads a string; 0 if it cannot."},
    {"toDecimal32OrNull", 2, 2, to_decimal<9, CastMode::kOrNull>,
     "Reads a string; NULL if it cannot."},
    {"toDecimal32OrZero", 2, 2, to_decimal<9, CastMode::kOrZero>,
     "Reads a string; 0 if it cannot."},
    {"toDecimal64OrNull", 2, 2, to_decimal<18, CastMode::kOrNull>,
     "Reads a string; NULL if it cannot."},
    {"toDecimal64OrZero", 2, 2, to_decimal<18, CastMode::kOrZero>,
     "Reads a string; 0 if it cannot."},
    {"toDecimal128OrNull", 2, 2, to_decimal<38, CastMode::kOrNull>,
     "Reads a string; NULL if it cannot."},
    {"toDecimal128OrZero", 2, 2, to_decimal<38, CastMode::kOrZero>,
     "Reads a string; 0 if it cannot."},
    or_default<kUInt8>("toUInt8OrDefault"),
    or_default<kUInt16>("toUInt16OrDefault"),
    or_default<kUInt32>("toUInt32OrDefault"),
    or_default<kUInt64>("toUInt64OrDefault"),
    or_default<kInt8>("toInt8OrDefault"),
    or_default<kInt16>("toInt16OrDefault"),
    or_default<kInt32>("toInt32OrDefault"),
    or_default<kInt64>("toInt64OrDefault"),
    or_default<kFloat32>("toFloat32OrDefault"),
    or_default<kFloat64>("toFloat64OrDefault"),
    {"toNullable", 1, 1, to_nullable, "The same value, with a Nullable type."},
    {"toLowCardinality", 1, 1, to_low_cardinality, "The same value, with a LowCardinality type."},
    {"toTypeName", 1, 1, to_type_name, "The name of the argument's type.", kHandlesNulls},
    {"defaultValueOfArgumentType", 1, 1, default_of_type, "0, '', NULL or the like.",
     kHandlesNulls},
    {"ignore", 0, kAnyNumber, ignore, "Computes its arguments, and gives 0.", kHandlesNulls},
    {"materialize", 1, 1, materialize, "The same value, no longer a constant."},
});

}  // namespace

FunctionFamily conversion_functions() { return {"Conversion", kDefinitions}; }

}  // namespace tallystick
