#include "exec/top_bound.h"

namespace tallystick {

ExpressionPtr within_bound(const ExpressionPtr& value, SortColumn order,
                           std::shared_ptr<const TopBound> bound) {
  Kernel kernel = [order, bound = std::move(bound)](const KernelInput& input, Column& out) {
    flag_no_worse(input.arguments[0], order, bound->worst(),
                  out.overwrite<std::uint8_t>(input.rows));
  };
  return make_computed("mayBeAmongTheTop", TypeId::kUInt8, {value},
                       std::make_shared<const Computation>(Computation{
                           .kernel = std::move(kernel), .handles_nulls = true, .is_random = true}));
}

}  // namespace tallystick
