#include "exec/top_bound.h"

namespace tallystick {

ExpressionPtr within_bound(const ExpressionPtr& value, SortColumn order,
                           std::shared_ptr<const TopBound> bound) {
  Kernel kernel = [order, bound = std::move(bound)](const KernelInput& input, Column& out) {
    Buffer<UInt128> prefixes;
    sort_prefixes(input.arguments[0], order, prefixes);
    std::ranges::transform(prefixes, out.overwrite<std::uint8_t>(input.rows),
                           [worst = bound->worst()](UInt128 prefix) { return prefix <= worst; });
  };
  return make_computed("mayBeAmongTheTop", TypeId::kUInt8, {value},
                       std::make_shared<const Computation>(Computation{
                           .kernel = std::move(kernel), .handles_nulls = true, .is_random = true}));
}

}  // namespace tallystick
