#include "formats/json/usual_row.h"

#include <hwy/highway.h>

#include <bit>

#include "base/numbers.h"
#include "base/text.h"

namespace tallystick {
namespace {

namespace simd = hwy::HWY_NAMESPACE;
constexpr simd::FixedTag<std::int8_t, 16> kBytes;

/// The first byte that `test` marks, or some place at or past `end`. It reads up to 32 bytes
/// further.
template <typename Test>
[[gnu::always_inline]] inline const char* find(const char* next, const char* end, Test test) {
  const auto marks_at = [&](const char* place) {
    return simd::BitsFromMask(
        kBytes, test(simd::LoadU(kBytes, reinterpret_cast<const std::int8_t*>(place))));
  };
  for (; next < end; next += 32) {
    if (const std::uint64_t marks = marks_at(next) | marks_at(next + 16) << 16; marks != 0)
      return next + std::countr_zero(marks);
  }
  return next;
}

/// The first quote, backslash, control character or byte past ASCII.
const char* end_of_plain(const char* next, const char* end) {
  return find(next, end, [](auto bytes) {
    return simd::Or(simd::Lt(bytes, simd::Set(kBytes, ' ')),
                    simd::Or(simd::Eq(bytes, simd::Set(kBytes, '"')),
                             simd::Eq(bytes, simd::Set(kBytes, '\\'))));
  });
}

const char* end_of_digits(const char* next, const char* end) {
  return find(next, end, [](auto bytes) {
    return simd::Or(simd::Lt(bytes, simd::Set(kBytes, '0')),
                    simd::Gt(bytes, simd::Set(kBytes, '9')));
  });
}

/// Of eight digits, each in a byte from 0 to 9.
std::uint64_t number_in(std::uint64_t digits) {
  digits = (digits * 10 + (digits >> 8)) & 0x00FF'00FF'00FF'00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000'FFFF'0000'FFFF;
  return (digits * 10'000 + (digits >> 32)) & 0xFFFF'FFFF;
}

bool starts_with(const char* text, std::string_view start) {
  if (start.size() >= 8 && start.size() <= 16) {
    const std::size_t last = start.size() - 8;
    return ((load_unaligned<std::uint64_t>(text) ^ load_unaligned<std::uint64_t>(start.data())) |
            (load_unaligned<std::uint64_t>(text + last) ^
             load_unaligned<std::uint64_t>(&start[last]))) == 0;
  }
  if (start.size() < 4) return std::ranges::equal(start, std::string_view(text, start.size()));
  const auto differs = [&](std::size_t at) {
    return load_unaligned<std::uint32_t>(text + at) ^ load_unaligned<std::uint32_t>(&start[at]);
  };
  std::uint32_t differences = differs(start.size() - 4);
  for (std::size_t at = 0; at + 4 < start.size(); at += 4) differences |= differs(at);
  return differences == 0;
}

/// Where it ends. At or past `end` if it is not usual.
const char* take_value(const char* next, const char* end, UsualRow::Field& field) {
  if (*next == '"') {
    const char* quote = end_of_plain(next + 1, end);
    field = {JsonKind::string, {next + 1, quote}};
    return quote < end && *quote == '"' ? quote + 1 : end;
  }
  if (starts_with(next, "null")) {
    field = {};
    return next + 4;
  }
  const char* first = next + (*next == '-' ? 1 : 0);
  const char* last = end_of_digits(first, end);
  if (last == first || last >= end || (*first == '0' && last > first + 1)) return end;
  const bool has_fraction = *last == '.' && is_digit(last[1]);
  if (has_fraction) last = end_of_digits(last + 1, end);
  field = {JsonKind::number, {next, last}, !has_fraction && last - first <= 16};
  return last;
}

}  // namespace

std::int64_t UsualRow::Field::small_whole() const {
  const bool is_negative = text[0] == '-';
  const std::string_view digits = text.substr(is_negative ? 1 : 0);
  const UInt128 aligned = load_unaligned<UInt128>(digits.data()) << 8 * (16 - digits.size());
  constexpr std::uint64_t kValues = 0x0F0F'0F0F'0F0F'0F0F;
  const auto value = static_cast<std::int64_t>(
      number_in(static_cast<std::uint64_t>(aligned) & kValues) * 100'000'000 +
      number_in(static_cast<std::uint64_t>(aligned >> 64) & kValues));
  return is_negative ? -value : value;
}

UsualRow::UsualRow(std::span<const std::string> keys) : fields_(keys.size()) {
  for (const std::string& key : keys) {
    append_json(key, keys_.emplace_back());
    keys_.back() += ':';
  }
}

bool UsualRow::read(std::string_view record) {
  constexpr int kMostMisses = 8;
  constexpr int kRowsOfRest = 256;
  if (misses_ < kMostMisses && match(record)) {
    misses_ = 0;
    return true;
  }
  misses_ = (misses_ + 1) % kRowsOfRest;
  return false;
}

bool UsualRow::match(std::string_view record) {
  const char* next = record.begin();
  const char* end = record.end();
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const std::string_view key = keys_[i];
    if (end - next < std::ssize(key) + 3 || *next != (i == 0 ? '{' : ',')) return false;
    next += next[1] == ' ' ? 2 : 1;
    if (!starts_with(next, key)) return false;
    next += key.size();
    next = take_value(next + (*next == ' ' ? 1 : 0), end, fields_[i]);
  }
  return !keys_.empty() && next == end - 1 && *next == '}';
}

}  // namespace tallystick
