#include "storage/byte_streams.h"

#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/byte_streams.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tallystick::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <std::size_t kVarying>
void join_some(const NarrowStreams narrow, const std::uint8_t* streams, std::size_t count,
               std::uint32_t* out) {
  const hn::CappedTag<std::uint32_t, 16> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    auto low = hn::Set(d, static_cast<std::uint32_t>(narrow.top));
    auto high = hn::Set(d, static_cast<std::uint32_t>(narrow.top >> 32));
    for (std::size_t byte = 0; byte < kVarying; ++byte) {
      auto& half = byte < 4 ? low : high;
      const auto stream = hn::PromoteTo(d, hn::LoadU(bytes, streams + byte * count + i));
      half = hn::Or(half, hn::ShiftLeftSame(stream, static_cast<int>(byte % 4 * 8)));
    }
    narrow.width == 4 ? hn::StoreU(low, d, out + i)
                      : hn::StoreInterleaved2(low, high, d, out + 2 * i);
  }
}

void join_streams(const NarrowStreams& narrow, const std::uint8_t* streams, std::size_t count,
                  std::uint32_t* out) {
  constexpr std::array kJoins = {join_some<0>, join_some<1>, join_some<2>, join_some<3>,
                                 join_some<4>, join_some<5>, join_some<6>, join_some<7>};
  kJoins[narrow.varying](narrow, streams, count, out);
}

}  // namespace tallystick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallystick {
namespace {

std::optional<std::uint64_t> bits_of(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) return *natural;
  return std::nullopt;
}

}  // namespace

HWY_EXPORT(join_streams);

std::optional<NarrowStreams> NarrowStreams::of(const Bounds& bounds, std::size_t width) {
  const std::optional least = bits_of(bounds.least);
  const std::optional greatest = bits_of(bounds.greatest);
  if (!least || !greatest) return std::nullopt;
  const std::size_t varying = (std::bit_width(*least ^ *greatest) + 7) / 8;
  if (varying >= width) return std::nullopt;
  return NarrowStreams{width, varying, *least >> 8 * varying << 8 * varying};
}

void NarrowStreams::join(const std::uint8_t* streams, std::size_t count, std::uint8_t* out) const {
  HWY_DYNAMIC_DISPATCH(join_streams)(*this, streams, count, reinterpret_cast<std::uint32_t*>(out));
}

}  // namespace tallystick
#endif
