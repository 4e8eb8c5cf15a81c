#include "functions/origin.h"

#include "functions/function.h"
#include "functions/lambda.h"
#include "functions/row_aggregate.h"
#include "functions/set_lookup.h"
#include "functions/sort_key.h"

namespace tallystick {
namespace {

std::shared_ptr<const Computation> resolve_again(CallOrigin origin) {
  const FunctionDefinition& definition = *find_function(origin.function);
  const std::size_t wanted = std::exchange(origin.earlier, 0);
  std::vector<std::shared_ptr<const Computation>> made;
  origin.made = &made;
  Call call{origin.function = definition.name(),
            origin.arguments,
            *origin.settings,
            definition.handles_nulls,
            origin.lambda,
            &origin};
  definition.resolve(call);
  return made.at(wanted);
}

}  // namespace

std::shared_ptr<const Computation> with_origin(Computation computation, CallOrigin origin) {
  origin.made = nullptr;
  computation.origin = std::make_shared<const CallOrigin>(std::move(origin));
  return std::make_shared<const Computation>(std::move(computation));
}

std::shared_ptr<const Computation> make_again(CallOrigin origin) {
  using enum CallOrigin::Maker;
  const auto input = [&] { return make_column(0, origin.types[0], ""); };
  std::vector<ExpressionPtr>& arguments = origin.arguments;
  switch (origin.maker) {
    case kFunction:
      return resolve_again(std::move(origin));
    case kCast:
      return make_cast(input(), origin.types[1], origin.mode, *origin.settings)->computation;
    case kErrorForNull:
      return make_cast(input(), origin.types[1], origin.mode, Settings())->computation;
    case kDefaultForNull:
      return make_default_for_null(input(), origin.types[1])->computation;
    case kSortKey:
      return make_sort_key(input(), false, true)->computation;
    case kArrayMap:
      return make_array_map(origin.lambda, origin.parameters, arguments)->computation;
    case kArrayFold:
      return make_array_fold(origin.lambda, origin.parameters,
                             {arguments.begin(), arguments.end() - 1}, arguments.back())
          ->computation;
    case kRowAggregate:
      return make_row_aggregate(*origin.aggregate);
    default:
      return make_set_lookup(origin.set, origin.types);
  }
}

}  // namespace tallystick
