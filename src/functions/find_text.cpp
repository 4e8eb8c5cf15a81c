#include "functions/find_text.h"

#include <hwy/highway.h>
#include <bit>
#include <cstring>

namespace tallystick {

std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr std::size_t kLongestCompared = 32;
  if (wanted.empty() || from >= text.size() || wanted.size() > text.size() - from)
    return wanted.empty() && from <= text.size() ? from : std::string_view::npos;
  if (wanted.size() > kLongestCompared) {
    const void* found = memmem(&text[from], text.size() - from, wanted.data(), wanted.size());
    return found != nullptr ? static_cast<const char*>(found) - text.data()
                            : std::string_view::npos;
  }
  // Only places with the first and the last byte are compared. Most texts are too short to gain
  // from wider vectors than any processor has.
  const hn::CappedTag<std::uint8_t, 16> d;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto first = hn::Set(d, wanted.front());
  const auto last = hn::Set(d, wanted.back());
  const std::size_t end = text.size() - wanted.size() + 1;
  for (std::size_t at = from; at < end; at += hn::Lanes(d)) {
    const auto fits = hn::And(hn::Eq(hn::LoadU(d, bytes + at), first),
                              hn::Eq(hn::LoadU(d, bytes + at + wanted.size() - 1), last));
    for (std::uint64_t places = hn::BitsFromMask(d, fits); places != 0; places &= places - 1) {
      const std::size_t place = at + std::countr_zero(places);
      if (place < end && std::memcmp(bytes + place, wanted.data(), wanted.size()) == 0)
        return place;
    }
  }
  return std::string_view::npos;
}

}  // namespace tallystick
