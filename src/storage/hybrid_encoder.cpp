#include "storage/hybrid_encoder.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace tallystick {
namespace {

/// A shorter run saves few bytes, and costs the reader more time than its packed numbers would.
constexpr std::size_t kShortestRun = 16;

void put_header(std::size_t header, Buffer<std::uint8_t>& out) {
  for (; header >= 0x80; header >>= 7) out.push_back(header | 0x80);
  out.push_back(header);
}

void put_packed(std::span<const Code> numbers, unsigned width, Buffer<std::uint8_t>& out) {
  if (numbers.empty()) return;
  const std::size_t groups = (numbers.size() + 7) / 8;
  put_header(groups << 1 | 1, out);
  const std::size_t start = out.size();
  out.resize(start + groups * width, 0);
  std::uint8_t* next = &out[start];
  std::uint64_t pending = 0;
  unsigned pending_count = 0;
  for (const Code number : numbers) {
    pending |= std::uint64_t{number} << pending_count;
    pending_count += width;
    std::memcpy(next, &pending, sizeof(pending));
    next += pending_count / 8;
    pending >>= pending_count / 8 * 8;
    pending_count %= 8;
  }
}

}  // namespace

void encode_hybrid(std::span<const Code> numbers, unsigned width, Buffer<std::uint8_t>& out) {
  std::size_t unwritten = 0;
  // Packed numbers come in groups of eight, so a run can start only after a whole one.
  for (std::size_t at = 0; at + kShortestRun <= numbers.size();) {
    const Code number = numbers[at];
    std::size_t end = at;
    if (numbers[at + kShortestRun - 1] == number) {
      while (end < numbers.size() && numbers[end] == number) ++end;
    }
    if (end - at < kShortestRun) {
      at += 8;
      continue;
    }
    put_packed(numbers.subspan(unwritten, at - unwritten), width, out);
    put_header((end - at) << 1, out);
    out.append({reinterpret_cast<const std::uint8_t*>(&number), (width + 7) / 8});
    unwritten = at = end;
  }
  put_packed(numbers.subspan(unwritten), width, out);
}

}  // namespace tallystick
