#include "aggregates/exact_sums.h"

#include <cmath>
#include <span>

namespace tallystick {
namespace {

constexpr int kLeastExponent = -1074;

/// Whether `value` times two to the power of `shift` leaves room for one addition.
bool can_shift(Int128 value, int shift) {
  return shift < 126 && ((value < 0 ? ~value : value) >> (126 - shift)) == 0;
}

/// Adds `limbs`, followed by `fill` without end, to `total`.
void add_limbs(std::span<std::uint64_t> total, std::span<const std::uint64_t> limbs,
               std::uint64_t fill) {
  UInt128 carry = 0;
  for (std::size_t i = 0; i < total.size(); ++i) {
    carry += UInt128{total[i]} + (i < limbs.size() ? limbs[i] : fill);
    total[i] = static_cast<std::uint64_t>(carry);
    carry >>= 64;
  }
}

void add_scaled(std::span<std::uint64_t> total, Int128 mantissa, int exponent) {
  const int position = exponent - kLeastExponent;
  const int shift = position % 64;
  const UInt128 low = static_cast<UInt128>(mantissa) << shift;
  const std::array limbs = {static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(low >> 64),
                            static_cast<std::uint64_t>((mantissa >> 64) >> (64 - shift))};
  add_limbs(total.subspan(position / 64), limbs, mantissa < 0 ? UINT64_MAX : 0);
}

/// Returns whether they were negative.
bool drop_sign(std::span<std::uint64_t> limbs) {
  if (limbs.back() >> 63 == 0) return false;
  for (std::uint64_t& limb : limbs) limb = ~limb;
  add_limbs(limbs, std::array{std::uint64_t{1}}, 0);
  return true;
}

/// It changes `limbs`.
double round_limbs(std::span<std::uint64_t> limbs, int scale) {
  const bool negative = drop_sign(limbs);
  std::size_t top = limbs.size() - 1;
  while (top > 1 && limbs[top] == 0) --top;
  UInt128 leading = (UInt128{limbs[top]} << 64) | limbs[top - 1];
  // More than 64 bits lead, so the last of them can stand for all that follow.
  for (std::size_t i = 0; i + 1 < top; ++i) leading |= limbs[i] != 0 ? 1 : 0;
  const double magnitude = std::ldexp(static_cast<double>(leading),
                                      static_cast<int>(top - 1) * 64 + kLeastExponent + scale);
  return negative ? -magnitude : magnitude;
}

}  // namespace

ExactSums::Wide& ExactSums::wide_of(Sum& sum) {
  if (sum.wide == 0) {
    wides_.push_back({});
    sum.wide = static_cast<std::uint32_t>(wides_.size());
  }
  return wides_[sum.wide - 1];
}

void ExactSums::add(std::size_t index, Int128 mantissa, int exponent) {
  if (mantissa == 0) return;
  Sum& sum = sums_[index];
  if (sum.mantissa != 0) {
    const int common = std::min<int>(sum.exponent, exponent);
    if (can_shift(sum.mantissa, sum.exponent - common) && can_shift(mantissa, exponent - common)) {
      mantissa = (mantissa << (exponent - common)) + (sum.mantissa << (sum.exponent - common));
      exponent = common;
    } else {
      add_scaled(wide_of(sum), sum.mantissa, sum.exponent);
    }
  }
  sum.mantissa = mantissa;
  sum.exponent = static_cast<std::int16_t>(exponent);
}

void ExactSums::merge(std::size_t index, const ExactSums& other, std::size_t other_index) {
  const Sum& source = other.sums_[other_index];
  add(index, source.mantissa, source.exponent);
  sums_[index].specials |= source.specials;
  if (source.wide != 0) add_limbs(wide_of(sums_[index]), other.wides_[source.wide - 1], 0);
}

double ExactSums::rounded(std::size_t index, int scale) const {
  const Sum& sum = sums_[index];
  if (sum.specials == kPlusInfinity) return HUGE_VAL;
  if (sum.specials == kMinusInfinity) return -HUGE_VAL;
  if (sum.specials != 0) return std::nan("");
  // A sum too small for a normal double has fewer than 53 bits, so scaling never rounds again.
  if (sum.wide == 0) return std::ldexp(static_cast<double>(sum.mantissa), sum.exponent + scale);
  Wide total = wides_[sum.wide - 1];
  add_scaled(total, sum.mantissa, sum.exponent);
  return round_limbs(total, scale);
}

void ExactSums::write(std::size_t index, StateWriter& out) const {
  const Sum& sum = sums_[index];
  Wide room;
  std::span<std::uint64_t> limbs = room;
  int exponent = kLeastExponent;
  if (sum.wide != 0) {
    room = wides_[sum.wide - 1];
    if (sum.mantissa != 0) add_scaled(room, sum.mantissa, sum.exponent);
  } else {
    limbs = limbs.first(2);
    limbs[0] = static_cast<std::uint64_t>(sum.mantissa);
    limbs[1] = static_cast<std::uint64_t>(sum.mantissa >> 64);
    exponent = sum.exponent;
  }
  out.natural(sum.specials * 2U + (drop_sign(limbs) ? 1 : 0));
  while (!limbs.empty() && limbs.back() == 0) limbs = limbs.first(limbs.size() - 1);
  for (; !limbs.empty() && limbs[0] == 0; exponent += 64) limbs = limbs.subspan(1);
  if (limbs.empty()) {
    out.whole(0);
    out.natural(0);
    return;
  }
  const std::size_t first = std::countr_zero(limbs[0]);
  const std::size_t end = 64 * limbs.size() - std::countl_zero(limbs.back());
  out.whole(exponent + static_cast<int>(first));
  for (std::size_t bit = first; bit < end; bit += 7) {
    const UInt128 pair =
        limbs[bit / 64] | UInt128{bit / 64 + 1 < limbs.size() ? limbs[bit / 64 + 1] : 0} << 64;
    out.byte(static_cast<std::uint8_t>((pair >> bit % 64 & 0x7F) | (bit + 7 < end ? 0x80 : 0)));
  }
}

void ExactSums::read(std::size_t index, StateReader& in) {
  constexpr int kBitsAtOnce = 17 * 7;
  const std::uint64_t flags = in.natural(15);
  sums_[index].specials |= flags / 2;
  Int128 exponent = in.whole();
  for (bool has_more = true; has_more; exponent += kBitsAtOnce) {
    StateReader::require(exponent >= kLeastExponent && exponent <= 1150);
    Int128 part = 0;
    for (int shift = 0; has_more && shift < kBitsAtOnce; shift += 7) {
      const std::uint8_t next = in.byte();
      part |= Int128{next & 0x7F} << shift;
      has_more = next >= 0x80;
    }
    add(index, flags % 2 != 0 ? -part : part, static_cast<int>(exponent));
  }
}

}  // namespace tallystick
