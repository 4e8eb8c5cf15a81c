#include "formats/parquet/hybrid_decoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/numbers.h"

namespace tallystick {
namespace {

[[noreturn]] void fail_short() {
  fail(ErrorCode::kIncorrectData, "A page has fewer values than its header says.");
}

}  // namespace

HybridDecoder::HybridDecoder(std::span<const std::uint8_t> bytes, unsigned width)
    : next_(bytes.data()), end_(bytes.data() + bytes.size()), width_(width) {
  if (width > 32) fail(ErrorCode::kIncorrectData, "A page has codes of {} bits.", width);
}

[[gnu::always_inline]] inline void HybridDecoder::start_run() {
  while (left_ == 0) {
    std::uint64_t header = 0;
    for (unsigned shift = 0;; shift += 7) {
      if (next_ == end_ || shift > 28) fail_short();
      header |= std::uint64_t{*next_ & 0x7FU} << shift;
      if (*next_++ < 0x80) break;
    }
    const auto room = static_cast<std::size_t>(end_ - next_);
    left_ = header >> 1;
    if ((header & 1) != 0) {
      // Some writers leave out the padding of the last group of eight.
      const std::size_t bytes = left_ * width_;
      left_ = bytes <= room ? left_ * 8 : room * 8 / width_;
      packed_ = std::exchange(next_, next_ + std::min(bytes, room));
      unpacked_ = 0;
    } else {
      const std::size_t bytes = (width_ + 7) / 8;
      if (bytes > room) fail_short();
      value_ = load_unaligned<Code>(next_) & ((std::uint64_t{1} << (8 * bytes)) - 1);
      next_ += bytes;
      packed_ = nullptr;
    }
  }
}

std::size_t HybridDecoder::repeats_ahead() {
  start_run();
  return packed_ == nullptr ? left_ : 0;
}

void HybridDecoder::read(std::size_t count, Code* out, const DecodeKernels& kernels) {
  while (count > 0) {
    start_run();
    std::size_t taken = std::min(count, left_);
    if (packed_ == nullptr) {
      std::fill_n(out, taken, value_);
    } else if (const std::uint8_t* group = packed_ + unpacked_ / 8 * width_; unpacked_ % 8 == 0) {
      kernels.unpack(group, width_, taken, out);
    } else {
      std::array<Code, 8 + kPaddingBytes / sizeof(Code)> eight;
      kernels.unpack(group, width_, 8, eight.data());
      taken = std::min(taken, 8 - unpacked_ % 8);
      std::copy_n(&eight[unpacked_ % 8], taken, out);
    }
    unpacked_ += taken;
    left_ -= taken;
    count -= taken;
    out += taken;
  }
}

bool HybridDecoder::read_bitmap(std::size_t count, Buffer<std::uint8_t>& bitmap) {
  if (count == 0 || (repeats_ahead() >= count && value_ == 1)) return false;
  bitmap.resize(count / 8 + 1);
  std::uint8_t* out = bitmap.data();
  std::uint64_t pending = 0;  // The bits of the byte at `out`.
  unsigned pending_count = 0;
  // A copy, whose members the compiler can keep in registers across the stores of bytes.
  HybridDecoder runs = *this;
  runs.width_ = 1;
  while (count > 0) {
    runs.start_run();
    if (runs.packed_ == nullptr && runs.value_ > 1) {
      fail(ErrorCode::kIncorrectData, "A page has the definition level {}.", runs.value_);
    }
    std::size_t left = std::min(count, std::exchange(runs.left_, 0));
    count -= left;
    for (std::size_t at = 0; left > 0; at += 7) {
      const auto taken = static_cast<unsigned>(std::min<std::size_t>(left, 56));
      const std::uint64_t bits = runs.packed_ != nullptr
                                     ? load_unaligned<std::uint64_t>(runs.packed_ + at)
                                     : -std::uint64_t{runs.value_};
      pending |= (bits & ((std::uint64_t{1} << taken) - 1)) << pending_count;
      std::memcpy(out, &pending, sizeof(pending));
      pending_count += taken;
      out += pending_count / 8;
      pending >>= pending_count / 8 * 8;
      pending_count %= 8;
      left -= taken;
    }
  }
  return true;
}

}  // namespace tallystick
