#include "functions/set_lookup.h"

#include <array>

#include "functions/origin.h"

namespace tallystick {

std::shared_ptr<const Computation> make_set_lookup(const std::shared_ptr<const KeyIndex>& set,
                                                   std::vector<DataType> types) {
  Kernel kernel = [set](const KernelInput& input, Column& out) {
    std::array<std::uint32_t, kBatchRows> numbers;
    set->find(input.arguments.subspan(1), numbers.data());
    auto* results = out.overwrite<std::uint8_t>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row)
      results[row] = numbers[row] != KeyIndex::kNotFound;
    if (const std::uint8_t* nulls = input.arguments[0].nulls)
      add_flags(nulls, {out.edit_nulls(), input.rows});
  };
  return with_origin(
      {.kernel = std::move(kernel), .handles_nulls = true},
      {.maker = CallOrigin::Maker::kSetLookup, .types = std::move(types), .set = set});
}

}  // namespace tallystick
