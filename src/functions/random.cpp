#include <array>
#include <random>

#include "column/wide_values.h"
#include "functions/library.h"

namespace tallystick {
namespace {

std::mt19937_64& generator() {
  thread_local std::mt19937_64 engine = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return engine;
}

/// An argument only tells one call from another: the same call twice gives the same value.
template <typename Distribution>
ExpressionPtr draw(Call& call, const DataType& type, Distribution shared) {
  using T = Distribution::result_type;
  Kernel kernel = [shared](const KernelInput& input, Column& out) {
    Distribution distribution = shared;
    std::mt19937_64& engine = generator();
    for (T& value : std::span(out.overwrite<T>(input.rows), input.rows))
      value = distribution(engine);
  };
  return call.computed_by(type,
                          {.kernel = std::move(kernel), .argument_count = 0, .is_random = true});
}

template <typename T>
ExpressionPtr random_integer(Call& call) {
  return draw(call, DataType::integer(false, sizeof(T)), std::uniform_int_distribution<T>());
}

ExpressionPtr random_canonical(Call& call) {
  return draw(call, TypeId::kFloat64, std::uniform_real_distribution<double>());
}

ExpressionPtr random_constant(Call&) { return make_literal(generator()() >> 32, TypeId::kUInt32); }

ExpressionPtr random_uuid(Call& call) {
  Kernel kernel = [](const KernelInput& input, Column& out) {
    const DataType type = TypeId::kUuid;
    constexpr UInt128 kMarkedBits = UInt128{0xF000} << 64 | UInt128{3} << 62;
    constexpr UInt128 kVersion4 = UInt128{0x4000} << 64 | UInt128{2} << 62;
    out.clear();
    for (std::size_t row = 0; row < input.rows; ++row) {
      const UInt128 high = generator()();
      const UInt128 bits = ((high << 64 | generator()()) & ~kMarkedBits) | kVersion4;
      out.push(std::string_view(to_wide(bits, type).data(), sizeof(bits)));
    }
  };
  return call.computed_by(TypeId::kUuid,
                          {.kernel = std::move(kernel), .argument_count = 0, .is_random = true});
}

ExpressionPtr random_normal(Call& call) {
  std::array<double, 2> parameters{};
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    call.require(i, call.type(i).is_number() && !is_null(call.arguments[i]->value),
                 "a constant number");
    call.convert(i, TypeId::kFloat64);
    parameters[i] = std::get<double>(call.arguments[i]->value);
  }
  call.require(1, parameters[1] > 0, "above 0");
  return draw(call, TypeId::kFloat64, std::normal_distribution(parameters[0], parameters[1]));
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"rand rand32", 0, 1, random_integer<std::uint32_t>,
     "A random UInt32. Equal calls in a query give equal values; rand(1) and rand(2) do not.",
     kHandlesNulls},
    {"rand64", 0, 1, random_integer<std::uint64_t>, "A random UInt64.", kHandlesNulls},
    {"randCanonical", 0, 1, random_canonical, "A random Float64 from 0 up to 1.", kHandlesNulls},
    {"randConstant", 0, 1, random_constant, "One random UInt32 for all rows.", kHandlesNulls},
    {"generateUUIDv4", 0, 1, random_uuid, "A random UUID. It is no secret.", kHandlesNulls},
    {"randNormal", 2, 3, random_normal,
     "randNormal(mean, deviation): a normally distributed Float64.", kHandlesNulls},
});

}  // namespace

FunctionFamily random_functions() { return {"Random numbers", kDefinitions}; }

}  // namespace tallystick
