#include "formats/json/usual_row.h"

#include <bit>

#include "base/numbers.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
constexpr std::uint64_t kTopBits = kEachByte * 0x80;

// Each of these may read up to eight bytes past `end`. Only the first mark in a word is sure.

/// The first quote, backslash, control character or byte past ASCII.
const char* end_of_plain(const char* next, const char* end) {
  for (; next < end; next += 8) {
    const auto word = load_unaligned<std::uint64_t>(next);
    const std::uint64_t marks =
        (word | (word - kEachByte * ' ') | ((word ^ kEachByte * '"') - kEachByte) |
         ((word ^ kEachByte * '\\') - kEachByte)) &
        kTopBits;
    if (marks != 0) return next + std::countr_zero(marks) / 8;
  }
  return next;
}

const char* end_of_digits(const char* next, const char* end) {
  for (; next < end; next += 8) {
    const std::uint64_t word = load_unaligned<std::uint64_t>(next) ^ kEachByte * '0';
    const std::uint64_t marks = (word | (word + kEachByte * (0x80 - 10))) & kTopBits;
    if (marks != 0) return next + std::countr_zero(marks) / 8;
  }
  return next;
}

bool starts_with(const char* text, std::string_view start) {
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
  if (*last == '.' && is_digit(last[1])) last = end_of_digits(last + 1, end);
  field = {JsonKind::number, {next, last}};
  return last;
}

}  // namespace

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
