#include "functions/cast.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "aggregates/aggregate.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/encoding.h"
#include "column/value_parser.h"
#include "column/value_printer.h"
#include "functions/decimals.h"
#include "functions/evaluator.h"
#include "functions/function.h"
#include "functions/library.h"
#include "functions/origin.h"
#include "functions/wide_integers.h"

namespace tallystick {
namespace {

struct Cast {
  DataType from;
  DataType to;
  CastMode mode;
  Settings settings;

  [[noreturn]] void refuse_row(const KernelInput& input, std::size_t row) const {
    const std::string value = ValuePrinter(from, settings).text(input.arguments[0], row);
    throw RowError({ErrorCode::kCannotConvertType,
                    fmt::format("{} does not fit {}.", value, to.plain().name())},
                   row);
  }
};

template <typename To, typename From>
To wrap_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (value >= 0x1p63 && value < 0x1p64)
      return static_cast<To>(static_cast<std::uint64_t>(value));
    return static_cast<To>(std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MIN);
  } else {
    return static_cast<To>(value);
  }
}

/// Every 64-bit integer and every double is exact as a long double.
void widen_exactly(const Vector& numbers, std::span<long double> out) {
  dispatch_number(numbers.physical,
                  [&]<typename T>() { std::copy_n(numbers.as<T>(), numbers.size, out.begin()); });
}

Computation number_to_number(const Cast& cast) {
  Kernel convert = dispatch_number(cast.from.physical(), [&]<typename From>() {
    if (cast.to.id == TypeId::kBool) {
      return unary_kernel<std::uint8_t, From>([](From value) { return value != 0; });
    }
    return dispatch_number(cast.to.physical(), []<typename To>() {
      return unary_kernel<To, From>([](From value) { return wrap_number<To>(value); });
    });
  });
  const bool is_lossless = common_type(cast.from.plain(), cast.to.plain()) == cast.to.plain();
  // A float may be rounded to Float32, as text would be, so long as it stays finite.
  const bool checks_all =
      cast.mode == CastMode::kExact && !(cast.from.is_float() && cast.to.is_float());
  const bool checks_finite = cast.from.is_float() && cast.to.id != TypeId::kBool &&
                             (cast.to.is_integer() || cast.mode == CastMode::kExact);
  if (is_lossless || (!checks_all && !checks_finite))
    return {.kernel = std::move(convert), .keeps_order = is_lossless};
  Kernel checked = [=](const KernelInput& input, Column& out) {
    convert(input, out);
    Buffer<long double> before(input.rows);
    Buffer<long double> after(input.rows);
    widen_exactly(input.arguments[0], before);
    widen_exactly(out.view(), after);
    for (std::size_t row = 0; row < input.rows; ++row) {
      const bool kept = checks_all ? before[row] == after[row]
                                   : std::isfinite(before[row]) == std::isfinite(after[row]);
      if (!kept && !input.is_unwanted(row)) cast.refuse_row(input, row);
    }
  };
  return {.kernel = std::move(checked), .may_fail = true};
}

Computation to_string(const Cast& cast) {
  return {[is_padded = cast.from.is_fixed_string(),
           shared = ValuePrinter(cast.from, cast.settings)](const KernelInput& input, Column& out) {
    ValuePrinter printer = shared;
    auto* texts = out.overwrite<std::string_view>(input.rows);
    std::string text;
    for (std::size_t row = 0; row < input.rows; ++row) {
      text.clear();
      printer.append(input.arguments[0], row, text);
      // A FixedString loses its padding.
      if (is_padded) text.erase(text.find_last_not_of('\0') + 1);
      texts[row] = out.arena().copy(text);
    }
  }};
}

Computation from_string(const Cast& cast) {
  const CastMode mode = cast.mode;
  const bool gives_null = mode == CastMode::kOrNull;
  const bool may_fail = !gives_null && mode != CastMode::kOrZero;
  const bool moves_days = !cast.settings.strict_values;
  // toUInt8OrNull('300') is NULL, where toUInt8('300') wraps around.
  const bool takes_altered = mode != CastMode::kExact && (may_fail || !cast.to.is_integer());
  const Value zero = default_value(cast.to.plain());
  Kernel kernel = [=, shared = ValueParser(cast.to, cast.settings)](const KernelInput& input,
                                                                    Column& out) {
    ValueParser parser = shared;
    const auto* texts = input.arguments[0].as<std::string_view>();
    dispatch(out.physical(), [&]<typename T>() {
      T* values = out.overwrite<T>(input.rows);
      for (std::size_t row = 0; row < input.rows; ++row) {
        const ParseStatus status = parser.parse(texts[row], values[row]);
        const bool is_taken = status == ParseStatus::kExact ||
                              (status == ParseStatus::kNoSuchDay && moves_days) ||
                              (status == ParseStatus::kAltered && takes_altered);
        if constexpr (kIsString<T>)
          values[row] = out.arena().copy(is_taken ? values[row] : std::get<std::string>(zero));
        if (is_taken) continue;
        if constexpr (!kIsString<T>) values[row] = 0;
        if (gives_null) out.edit_nulls()[row] = 1;
        if (may_fail && !input.is_unwanted(row)) {
          throw RowError(parser.complaint(texts[row], status), row);
        }
      }
    });
  };
  return {.kernel = std::move(kernel), .may_fail = may_fail};
}

/// Converts one stored value of a date or time type to another such type, before any clamping.
/// `is_cut` tells whether some of it was dropped.
Int128 convert_ticks(std::int64_t value, const DataType& from, const DataType& to, TimeZone& zone,
                     bool& is_cut) {
  is_cut = false;
  if (from.is_date()) {
    if (to.is_date()) return value;
    return Int128{zone.start_of_day(value)} * kPowersOfTen[to.scale];
  }
  if (to.is_date()) {
    const std::int64_t local = zone.to_local(floor_divide(value, kPowersOfTen[from.scale]));
    is_cut = local % kSecondsPerDay != 0 || value % kPowersOfTen[from.scale] != 0;
    return floor_divide(local, kSecondsPerDay);
  }
  if (to.scale >= from.scale) return Int128{value} * kPowersOfTen[to.scale - from.scale];
  is_cut = value % kPowersOfTen[from.scale - to.scale] != 0;
  return floor_divide(value, kPowersOfTen[from.scale - to.scale]);
}

/// A small number is a day and a large one a Unix time, as in ClickHouse.
Int128 number_to_ticks(long double number, const DataType& to, TimeZone& zone, bool& is_cut) {
  const long double bounded = std::isnan(number) ? 0 : std::clamp(number, -1e12L, 1e12L);
  const long double scaled = bounded * static_cast<long double>(kPowersOfTen[to.scale]);
  const long double whole = to.scale > 0 ? std::round(scaled) : std::trunc(scaled);
  is_cut = std::isnan(number) || (to.scale == 0 && whole != scaled);
  const auto ticks = static_cast<Int128>(whole);
  if (to.is_time() || ticks <= temporal_range(to).second) return ticks;
  return convert_ticks(static_cast<std::int64_t>(ticks), TypeId::kDateTime, to, zone, is_cut);
}

Computation to_temporal(const Cast& cast) {
  const bool checked = cast.mode == CastMode::kExact;
  const TimeZone shared(cast.from.is_time() ? cast.from : cast.to, cast.settings);
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    TimeZone zone = shared;
    const auto [least, greatest] = temporal_range(cast.to);
    std::array<std::int64_t, kBatchRows> ticks;
    dispatch_number(cast.from.physical(), [&]<typename T>() {
      const T* values = input.arguments[0].as<T>();
      for (std::size_t row = 0; row < input.rows; ++row) {
        bool is_cut = false;
        const Int128 exact = cast.from.is_number()
                                 ? number_to_ticks(values[row], cast.to, zone, is_cut)
                                 : convert_ticks(static_cast<std::int64_t>(values[row]), cast.from,
                                                 cast.to, zone, is_cut);
        ticks[row] = static_cast<std::int64_t>(std::clamp<Int128>(exact, least, greatest));
        if (checked && (is_cut || ticks[row] != exact) && !input.is_unwanted(row)) {
          cast.refuse_row(input, row);
        }
      }
    });
    dispatch_integer(out.physical(), [&]<typename T>() {
      std::copy_n(ticks.begin(), input.rows, out.overwrite<T>(input.rows));
    });
  };
  return {.kernel = std::move(kernel),
          .may_fail = checked,
          .keeps_order = cast.from.is_temporal() &&
                         (!cast.from.is_time() || cast.to.is_time() || shared.is_orderly())};
}

Computation time64_to_number(const Cast& cast) {
  const std::int64_t per_second = kPowersOfTen[cast.from.scale];
  return {dispatch_number(cast.to.physical(), [&]<typename To>() {
    return unary_kernel<To, std::int64_t>([=](std::int64_t ticks) {
      if constexpr (std::is_integral_v<To>) {
        return ticks / per_second;
      } else {
        return static_cast<double>(ticks) / static_cast<double>(per_second);
      }
    });
  })};
}

/// From an integer.
Computation to_enum(const Cast& cast) {
  Kernel kernel = [cast](const KernelInput& input, Column& out) {
    dispatch_integer(out.physical(), [&]<typename T>() {
      T* codes = out.overwrite<T>(input.rows);
      for (std::size_t row = 0; row < input.rows; ++row) {
        const Int128 code = units_at(input.arguments[0], row);
        codes[row] = static_cast<T>(code);
        if ((!fits<T>(code) || cast.to.member(codes[row]) == nullptr) && !input.is_unwanted(row))
          cast.refuse_row(input, row);
      }
    });
  };
  return {.kernel = std::move(kernel), .may_fail = true};
}

/// Whether there is a way between two types that are not text, and have no parts.
bool is_convertible(const DataType& from, const DataType& to) {
  for (const auto& [one, other] : {std::pair(&from, &to), std::pair(&to, &from)}) {
    if (!one->can_be_null() || (one->is_decimal() && other->is_date())) return false;
    if (one->is_interval()) return other->is_number();
    if (one->is_enum()) return other->is_integer() || (one == &from && other->is_float());
    if (one->is_address() && other->is_address()) return true;
    if (one->id == TypeId::kIpv4) return other->is_integer() && other->id != TypeId::kBool;
    if (one->id == TypeId::kIpv6 || one->id == TypeId::kUuid) return other->id == TypeId::kUInt128;
    if (one->is_wide_integer() && (other->is_temporal() || other->is_decimal())) return false;
  }
  return true;
}

/// Whether the value becomes a String first.
bool goes_through_text(const DataType& from, const DataType& to) {
  if (from.is_nothing() || from.id == TypeId::kString || to.id == TypeId::kString ||
      from.plain() == to.plain())
    return false;
  return from.is_fixed_string() || to.is_fixed_string() || (from.is_enum() && to.is_enum());
}

/// Converts each part of the arrays, maps or tuples.
Computation nested_to_nested(const Cast& cast) {
  const std::vector<std::string>& names = cast.to.field_names;
  for (std::size_t i = 0; i < cast.from.field_names.size(); ++i) {
    if (std::ranges::count(names, cast.from.field_names[i]) > 0 &&
        names[i] != cast.from.field_names[i])
      fail(ErrorCode::kNotImplemented,
           "{} cannot be converted to {}: reordering the fields of a tuple is not supported.",
           cast.from.name(), cast.to.name());
  }
  std::vector<ExpressionPtr> casts;
  for (std::size_t i = 0; i < cast.from.parts.size(); ++i) {
    const DataType& part = cast.from.parts[i];
    casts.push_back(make_cast(make_column(0, part, ""), cast.to.parts[i],
                              cast.mode == CastMode::kOrNull ? CastMode::kExplicit : cast.mode,
                              cast.settings));
  }
  Kernel kernel = [casts, from = cast.from, to = cast.to](const KernelInput& input, Column& out) {
    Vector given = input.arguments[0];
    if (input.unwanted != nullptr) given.nulls = input.unwanted;
    Elements elements;
    elements.unpack(from, given);
    std::vector<Column> parts = columns_for(to.parts);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Evaluator evaluator({&casts[i], 1}, std::array<ColumnId, 1>{0});
      for (std::size_t first = 0; first < elements.rows.size(); first += kBatchRows) {
        const Vector some = elements.parts[i].view().slice(
            first, std::min(kBatchRows, elements.rows.size() - first));
        try {
          parts[i].append(evaluator.evaluate({some.size, {some}}).columns[0]);
        } catch (const RowError& error) {
          throw RowError(error, elements.rows[first + error.row()]);
        }
      }
    }
    out.clear();
    Bytes bytes;
    for (std::size_t row = 0, at = 0; row < input.rows; ++row) {
      for (bytes.clear(); at < elements.rows.size() && elements.rows[at] == row; ++at) {
        if (!to.is_tuple()) bytes += kOneMore;
        for (std::size_t i = 0; i < parts.size(); ++i)
          encode_value(to.parts[i], parts[i].view(), at, bytes);
      }
      out.push(std::string_view(to.is_tuple() ? bytes : bytes += kNoMore));
    }
  };
  return {.kernel = std::move(kernel),
          .may_fail = std::ranges::any_of(casts, &Expression::may_fail)};
}

Computation choose_computation(Cast cast) {
  const DataType& from = cast.from;
  const DataType& to = cast.to;
  if (from.is_nothing() || to.is_nothing()) {
    if (!from.is_nothing()) {
      fail(ErrorCode::kCannotConvertType, "{} cannot be converted to Nothing.", from.name());
    }
    return {[](const KernelInput& input, Column& out) {
      out.clear();
      out.append(Value(), input.rows);
    }};
  }
  if (from.plain() == to.plain() || (from.id == to.id && from.is_time() && from.scale == to.scale))
    return {.kernel = copy_values, .keeps_order = true};
  if (to.id == TypeId::kString) return to_string(cast);
  if (from.is_string() && !to.is_interval()) return from_string(cast);
  if (from.is_nested() && from.id == to.id && from.parts.size() == to.parts.size())
    return nested_to_nested(cast);
  if (from.is_state() && to.is_state() &&
      bind_state(from, cast.settings).state_kind == bind_state(to, cast.settings).state_kind)
    return {copy_values};
  if (!is_convertible(from, to)) {
    fail(ErrorCode::kCannotConvertType, "{} cannot be converted to {}.", from.plain().name(),
         to.plain().name());
  }
  if (from.is_decimal() || to.is_decimal()) return decimal_cast(from, to, cast.mode);
  if (from.is_wide() || to.is_wide()) return wide_cast(from, to, cast.mode);
  if (to.is_enum()) return to_enum(cast);
  if (to.is_temporal()) return to_temporal(cast);
  if (from.id == TypeId::kDateTime64 && to.id != TypeId::kBool) return time64_to_number(cast);
  if (!from.is_number()) cast.from = static_cast<TypeId>(from.physical());
  if (to.id == TypeId::kIpv4) cast.to = TypeId::kUInt32;
  return number_to_number(cast);
}

/// For a type that is not Nullable: NULL is an error, or with `as_default` the type's zero.
ExpressionPtr without_nulls(const ExpressionPtr& value, const DataType& type, bool as_default) {
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    copy_values(input, out);
    const Vector& given = input.arguments[0];
    const std::size_t width = width_of(given.physical);
    Column absent(given.physical);
    absent.append(default_value(type));
    const void* zero = absent.view().values;
    if (given.physical == Physical::kString) {
      auto* text = absent.edit<std::string_view>();
      *text = out.arena().copy(*text);
    }
    for (std::size_t row = 0; given.nulls != nullptr && row < input.rows; ++row) {
      if (given.nulls[row] == 0) continue;
      if (!as_default && !input.is_unwanted(row)) {
        throw RowError(
            {ErrorCode::kNullInPlainColumn,
             fmt::format("NULL does not fit {0}. Use Nullable({0}).", type.plain().name())},
            row);
      }
      std::memcpy(out.edit<std::byte>() + row * width, zero, width);
    }
  };
  return make_computed(as_default ? "assumeNotNull" : "CAST", type, {value},
                       with_origin({.kernel = std::move(kernel),
                                    .may_fail = !as_default,
                                    .handles_nulls = true,
                                    .shows_type = !as_default,
                                    .keeps_order = !as_default},
                                   {.maker = as_default ? CallOrigin::Maker::kDefaultForNull
                                                        : CallOrigin::Maker::kErrorForNull,
                                    .types = {type.or_null(), type}}));
}

}  // namespace

ExpressionPtr make_cast(const ExpressionPtr& value, const DataType& type, CastMode mode,
                        const Settings& settings) {
  if (value->type == type) return value;
  if (value->type.nullable && !type.nullable) {
    return without_nulls(make_cast(value, type.or_null(), mode, settings), type, false);
  }
  if (goes_through_text(value->type, type))
    return make_cast(
        make_cast(value, DataType(TypeId::kString).or_null(value->type.nullable), mode, settings),
        type, mode, settings);
  constexpr std::array kNames = {"_CAST", "CAST", "castOrNull", "castOrZero", "accurateCast"};
  Computation computation = choose_computation({value->type, type, mode, settings});
  computation.is_implicit_cast = mode == CastMode::kImplicit;
  computation.shows_type = true;
  return make_computed(kNames[static_cast<std::size_t>(mode)], type, {value},
                       with_origin(std::move(computation), {.maker = CallOrigin::Maker::kCast,
                                                            .types = {value->type, type},
                                                            .settings = &settings,
                                                            .mode = mode}));
}

ExpressionPtr make_default_for_null(const ExpressionPtr& value, const DataType& type) {
  return without_nulls(value, type, true);
}

ExpressionPtr make_widened(const ExpressionPtr& value, const DataType& type,
                           const Settings& settings) {
  // A field of an index becomes an array when a document gives it several values.
  if (type.is_array() && !value->type.is_array() && !value->type.is_nothing()) {
    const ExpressionPtr one =
        make_widened(make_call("assumeNotNull", {value}, settings), type.parts[0], settings);
    return make_call("if",
                     {make_call("isNull", {value}, settings),
                      make_literal(default_value(type), type), make_call("array", {one}, settings)},
                     settings);
  }
  return make_cast(value, type,
                   common_type(type, value->type) ? CastMode::kImplicit : CastMode::kExact,
                   settings);
}

ExpressionPtr make_data_cast(const ExpressionPtr& value, const DataType& type,
                             const Settings& settings) {
  const bool drops_nulls = value->type.nullable && !type.nullable &&
                           (!settings.strict_values || settings.input_format_null_as_default);
  const ExpressionPtr cast =
      make_cast(value, type.or_null(drops_nulls),
                settings.strict_values ? CastMode::kExact : CastMode::kExplicit, settings);
  return drops_nulls ? without_nulls(cast, type, true) : cast;
}

ExpressionPtr convert_exactly(const ExpressionPtr& literal, const DataType& type,
                              const Settings& settings) {
  try {
    ExpressionPtr converted = make_cast(literal, type, CastMode::kExact, settings);
    const bool was_rounded =
        literal->type.is_float() && type.is_float() && converted->value != literal->value;
    return was_rounded ? nullptr : converted;
  } catch (const RowError&) {
    return nullptr;
  }
}

}  // namespace tallystick
