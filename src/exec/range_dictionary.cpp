#include "exec/range_dictionary.h"

#include <algorithm>

#include "base/numbers.h"

namespace tallystick {
namespace {

constexpr Int128 kWidestRange = 1 << 16;

}  // namespace

/// Widens the range to the values of `flat`, unless that would make it too wide.
template <typename T>
bool RangeDictionary::cover(const Vector& flat) {
  T least = std::numeric_limits<T>::max();
  T greatest = std::numeric_limits<T>::min();
  for (std::size_t row = 0; row < flat.size; ++row) {
    if (flat.is_null(row)) continue;
    least = std::min(least, flat.as<T>()[row]);
    greatest = std::max(greatest, flat.as<T>()[row]);
  }
  if (least > greatest) return false;
  Int128 first = to_order_key(least);
  Int128 last = to_order_key(greatest);
  if (id_ != 0) {
    first = std::min<Int128>(first, first_);
    last = std::max<Int128>(last, last_);
  }
  has_given_up_ = last - first >= kWidestRange;
  if (has_given_up_) return false;
  if (id_ == 0 || first < first_) {
    // Codes change when the start moves, so it moves further than it must.
    if (id_ != 0)
      first = std::max({first - (last - first) / 2, last - kWidestRange + 1,
                        Int128{to_order_key(std::numeric_limits<T>::min())}});
    first_ = static_cast<std::int64_t>(first);
    id_ = new_dictionary_id();
    entries_.reset(flat.physical);
    entries_.append(Value());
  }
  last_ = static_cast<std::int64_t>(last);
  const std::size_t known = entries_.size() - 1;
  const auto count = static_cast<std::size_t>(last_ - first_) + 1;
  T* added = entries_.extend<T>(count - known);
  for (std::size_t i = known; i < count; ++i)
    *added++ = from_order_key<T>(first_ + static_cast<std::int64_t>(i));
  return true;
}

Vector RangeDictionary::encode(const Vector& flat) {
  if (has_given_up_ || flat.has_dictionary() || flat.physical >= Physical::kFloat32) return flat;
  return dispatch_integer(flat.physical, [&]<typename T>() {
    const std::size_t rows = flat.size;
    const T* __restrict values = flat.as<T>();
    codes_.resize(rows);
    Code* __restrict codes = codes_.data();
    const auto write_codes = [&] {
      const auto first = static_cast<std::uint64_t>(from_order_key<T>(first_));
      const auto span = static_cast<std::uint64_t>(last_ - first_);
      // The top bit is set by a distance that is negative, or greater than the span.
      std::uint64_t outside = 0;
      for (std::size_t row = 0; row < rows; ++row) {
        const std::uint64_t distance = static_cast<std::uint64_t>(values[row]) - first;
        codes[row] = static_cast<Code>(distance) + 1;
        outside |= distance | (span - distance);
      }
      return outside >> 63 == 0;
    };
    if (id_ == 0 || !write_codes()) {
      if (!cover<T>(flat)) return flat;
      write_codes();
    }
    for (std::size_t row = 0; flat.nulls != nullptr && row < rows; ++row)
      codes[row] = flat.nulls[row] != 0 ? 0 : codes[row];
    return entries_.view().with_codes(codes_, id_);
  });
}

}  // namespace tallystick
