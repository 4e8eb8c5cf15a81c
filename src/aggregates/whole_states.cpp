#include "aggregates/whole_states.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace tallystick {
namespace {

constexpr std::size_t kStep = 256;

std::size_t bytes_of(Int128 number) {
  const auto size = static_cast<UInt128>(number ^ number >> 127);
  const auto high = static_cast<std::uint64_t>(size >> 64);
  const std::size_t bits =
      high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<std::uint64_t>(size));
  return number == WholeStates::kNoRows ? 0 : bits / 8 + 1;
}

Int128 number_in(std::string_view bytes) {
  if (bytes.empty()) return WholeStates::kNoRows;
  StateReader::require(bytes.size() <= sizeof(Int128));
  const std::size_t spare = 8 * (sizeof(Int128) - bytes.size());
  return static_cast<Int128>(load_unaligned<UInt128>(bytes.data()) << spare) >> spare;
}

}  // namespace

WholeStates* WholeStates::of(AggregateStates& states) {
  auto* whole = dynamic_cast<WholeStates*>(&states);
  return whole != nullptr && whole->are_whole() ? whole : nullptr;
}

void WholeStates::write_bare(std::size_t first, std::size_t count, Column& out) const {
  auto* states = out.overwrite<std::string_view>(count);
  std::array<Int128, kStep> room;
  for (std::size_t done = 0; done < count; done += kStep) {
    const std::span numbers = std::span(room).first(std::min(kStep, count - done));
    give(first + done, numbers);
    char* next = out.arena().allocate(numbers.size_bytes());
    for (const Int128 number : numbers) {
      std::memcpy(next, &number, sizeof(number));
      *states = {next, bytes_of(number)};
      next += states++->size();
    }
  }
}

void WholeStates::read_bare(const Vector& states, std::span<const GroupId> groups) {
  std::array<Int128, kStep> room;
  for (std::size_t done = 0; done < groups.size(); done += kStep) {
    const std::span numbers = std::span(room).first(std::min(kStep, groups.size() - done));
    std::transform(states.as<std::string_view>() + done,
                   states.as<std::string_view>() + done + numbers.size(), numbers.begin(),
                   number_in);
    take(numbers, &groups[done]);
  }
}

}  // namespace tallystick
