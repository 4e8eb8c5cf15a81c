#include "functions/sort_key.h"

#include "column/encoding.h"
#include "functions/origin.h"

namespace tallystick {

ExpressionPtr make_sort_key(const ExpressionPtr& value, bool descending, bool nulls_first) {
  if (descending == nulls_first || !value->type.is_nested() || !may_hold_gaps(value->type))
    return value;
  Kernel kernel = [type = value->type](const KernelInput& input, Column& out) {
    out.clear();
    Bytes key;
    for (const std::string_view encoded :
         std::span(input.arguments[0].as<std::string_view>(), input.rows)) {
      put_gaps_first(type, key = encoded);
      out.push(std::string_view(key));
    }
  };
  return make_computed("sortKey", TypeId::kString, {value},
                       with_origin({std::move(kernel)},
                                   {.maker = CallOrigin::Maker::kSortKey, .types = {value->type}}));
}

}  // namespace tallystick
