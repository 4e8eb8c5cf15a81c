#include "functions/wide_integers.h"

#include <fmt/format.h>
#include <cmath>

#include "column/wide_values.h"

namespace tallystick {

namespace {

using enum TypeId;

/// Any value of Int128 or UInt128.
struct Whole {
  [[nodiscard]] UInt128 size() const { return is_negative ? -bits : bits; }
  friend bool operator==(const Whole&, const Whole&) = default;

  UInt128 bits = 0;
  bool is_negative = false;
};

Whole whole_at(const Vector& flat, std::size_t row, const DataType& type) {
  const UInt128 bits =
      type.is_wide() ? from_wide(flat.as<std::string_view>()[row], type) : units_at(flat, row);
  return {bits, type.is_signed() && static_cast<Int128>(bits) < 0};
}

/// Without its fraction. Nothing if it has no such value.
std::optional<Whole> whole_of(double real) {
  if (!(real >= -0x1p127 && real < 0x1p128)) return std::nullopt;
  return real <= -1 ? Whole{static_cast<UInt128>(static_cast<Int128>(real)), true}
                    : Whole{static_cast<UInt128>(std::abs(real))};
}

/// Wraps around. Returns whether the value is kept.
bool push_whole(const Whole& value, const DataType& type, Column& out) {
  if (type.is_float()) {
    const auto push = [&]<typename T>(T size) {
      out.push<T>(value.is_negative ? -size : size);
      return whole_of(value.is_negative ? -size : size) == value;
    };
    return type.id == kFloat32 ? push(static_cast<float>(value.size()))
                               : push(static_cast<double>(value.size()));
  }
  if (type.is_wide()) {
    out.push(std::string_view(to_wide(value.bits, type).data(), sizeof(UInt128)));
  } else {
    dispatch_integer(out.physical(), [&]<typename T>() {
      out.push<T>(type.id == kBool ? value.bits != 0 : value.bits);
    });
  }
  return whole_at(out.view(), out.size() - 1, type) == value;
}

Whole with_sign(UInt128 size, bool is_negative) {
  return {is_negative ? -size : size, is_negative && size != 0};
}

DataType integer_type(bool is_signed, std::size_t bytes) {
  return bytes > 8 ? DataType(is_signed ? kInt128 : kUInt128) : DataType::integer(is_signed, bytes);
}

struct Operation {
  std::string_view name;
  Whole (*apply)(const Whole&, const Whole&);
  bool divides = false;
};

constexpr auto kOperations = std::to_array<Operation>({
    {"plus", [](const Whole& a, const Whole& b) { return Whole{a.bits + b.bits}; }},
    {"minus", [](const Whole& a, const Whole& b) { return Whole{a.bits - b.bits}; }},
    {"multiply", [](const Whole& a, const Whole& b) { return Whole{a.bits * b.bits}; }},
    {"negate", [](const Whole& a, const Whole&) { return Whole{-a.bits}; }},
    {"abs", [](const Whole& a, const Whole&) { return Whole{a.size()}; }},
    {"intDiv",
     [](const Whole& a, const Whole& b) {
       return with_sign(a.size() / b.size(), a.is_negative != b.is_negative);
     },
     true},
    {"modulo",
     [](const Whole& a, const Whole& b) { return with_sign(a.size() % b.size(), a.is_negative); },
     true},
});

DataType result_type(std::string_view name, const DataType& left, const DataType& right) {
  if (name == "modulo")
    return integer_type(left.is_signed(),
                        right.width() * (left.is_signed() && right.width() < 8 ? 2 : 1));
  const bool has_sign = left.is_signed() || right.is_signed();
  if (name == "intDiv") return integer_type(has_sign, left.width());
  return name == "minus" || name == "negate" || (has_sign && name != "abs") ? kInt128 : kUInt128;
}

}  // namespace

Computation wide_cast(const DataType& from, const DataType& to, CastMode mode) {
  const bool is_exact = mode == CastMode::kExact || to.id == kIpv4;
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    const Vector& given = input.arguments[0];
    out.clear();
    for (std::size_t row = 0; row < input.rows; ++row) {
      const double real = !from.is_float() ? 0
                                           : (from.id == kFloat32 ? given.as<float>()[row]
                                                                  : given.as<double>()[row]);
      const std::optional<Whole> found =
          from.is_float() ? whole_of(real) : whole_at(given, row, from);
      Whole value = found.value_or(Whole());
      if (from.is_address() && to.is_address()) value.bits ^= kMappedIpv4;
      const bool is_kept = push_whole(value, to, out) && real == std::trunc(real);
      if ((found && (is_kept || !is_exact)) || input.is_unwanted(row)) continue;
      throw RowError(
          {ErrorCode::kCannotConvertType,
           fmt::format("A value of {} does not fit {}.", from.plain().name(), to.plain().name())},
          row);
    }
  };
  return {.kernel = std::move(kernel), .may_fail = is_exact || from.is_float()};
}

ExpressionPtr wide_arithmetic(Call& call) {
  const DataType left = call.type(0);
  const DataType right = call.type(call.size() - 1);
  if (!left.is_wide_integer() && !right.is_wide_integer()) return nullptr;
  for (std::size_t i = 0; i < call.size(); ++i)
    call.require(i, call.type(i).is_number() || call.type(i).is_wide_integer(), "a number");
  const auto* operation = std::ranges::find(kOperations, call.name, &Operation::name);
  if (left.is_float() || right.is_float() || operation == kOperations.end()) {
    call.convert_all(kFloat64);
    return nullptr;
  }
  const DataType type = result_type(call.name, left, right);
  Kernel kernel = [=](const KernelInput& input, Column& out) {
    out.clear();
    for (std::size_t row = 0; row < input.rows; ++row) {
      const Whole b = whole_at(input.arguments.back(), row, right);
      const bool is_by_zero = operation->divides && b.bits == 0;
      if (is_by_zero && !input.is_unwanted(row))
        throw RowError({ErrorCode::kDivisionByZero, "Division by zero."}, row);
      push_whole(is_by_zero ? b : operation->apply(whole_at(input.arguments[0], row, left), b),
                 type, out);
    }
  };
  return call.computed_by(type, {.kernel = std::move(kernel), .may_fail = operation->divides});
}

}  // namespace tallystick
