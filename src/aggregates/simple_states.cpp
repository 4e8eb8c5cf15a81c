#include "aggregates/simple_states.h"

#include <cmath>

#include "column/decimal.h"

namespace tallystick {

void to_order_keys(const Vector& values, Buffer<std::int64_t>& out) {
  out.resize(values.size);
  dispatch_number(values.physical, [&]<typename T>() {
    // Adding 0 turns -0 into 0.
    std::transform(values.as<T>(), values.as<T>() + values.size, out.begin(),
                   [](T value) { return to_order_key<T>(value + T{0}); });
  });
}

void to_reals(const Vector& values, const DataType& type, Buffer<long double>& out) {
  out.resize(values.size);
  if (type.is_decimal() || type.scale > 0) {
    const auto unit = static_cast<long double>(kWidePowersOfTen[type.scale]);
    for (std::size_t row = 0; row < values.size; ++row)
      out[row] = static_cast<long double>(units_at(values, row)) / unit;
  } else {
    dispatch_number(values.physical,
                    [&]<typename T>() { std::copy_n(values.as<T>(), values.size, out.begin()); });
  }
}

void to_masks(std::span<const Vector> conditions, Buffer<std::uint32_t>& out) {
  out.assign(conditions[0].size, 0);
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    const auto* flags = conditions[i].as<std::uint8_t>();
    for (std::size_t row = 0; row < out.size(); ++row) out[row] |= (flags[row] != 0 ? 1U : 0U) << i;
  }
}

void to_weights(const Vector& integers, Buffer<std::uint64_t>& out) {
  out.resize(integers.size);
  dispatch_integer(integers.physical, [&]<typename T>() {
    for (std::size_t row = 0; row < out.size(); ++row) {
      const T weight = integers.as<T>()[row];
      if (std::cmp_less(weight, 0))
        fail(ErrorCode::kBadArguments, "A weight or a position cannot be negative, but one is {}.",
             weight);
      out[row] = static_cast<std::uint64_t>(weight);
    }
  });
}

long double order_key_to_real(std::int64_t key, Physical physical) {
  return dispatch_number(physical,
                         [&]<typename T>() -> long double { return from_order_key<T>(key); });
}

void push_order_key(std::int64_t key, Column& out) {
  dispatch_number(out.physical(), [&]<typename T>() { out.push(from_order_key<T>(key)); });
}

void push_real(long double number, Column& out) {
  dispatch_number(out.physical(), [&]<typename T>() {
    if (std::is_integral_v<T> &&
        !(number >= std::numeric_limits<T>::lowest() && number <= std::numeric_limits<T>::max())) {
      fail(ErrorCode::kOutOfRange,
           "The result {} does not fit its type. Convert the values with toFloat64.",
           static_cast<double>(number));
    }
    out.push(static_cast<T>(number));
  });
}

void push_array(const DataType& element, const Column& elements, Column& out) {
  Bytes bytes;
  encode_array(element, elements.view(), bytes);
  out.push(std::string_view(bytes));
}

}  // namespace tallystick
