#include "functions/row_aggregate.h"

#include <numeric>

#include "base/text.h"
#include "functions/origin.h"

namespace tallystick {

std::shared_ptr<const Computation> make_row_aggregate(const RowAggregate& call) {
  // The members of one stored set differ, so they need only be counted.
  const bool has_sets = call.aggregate.unpacking && !call.has_arrays;
  Kernel kernel = [has_sets, aggregate = call.aggregate, name = call.name](const KernelInput& input,
                                                                           Column& out) {
    const std::unique_ptr<AggregateStates> states =
        (has_sets ? *aggregate.over_distinct_rows : aggregate).make_states();
    states->resize(input.rows);
    Buffer<GroupId> groups(input.rows);
    std::iota(groups.begin(), groups.end(), 0);
    has_sets ? aggregate.unpacking->run(
                   input.arguments, [&](auto members, auto rows) { states->update(members, rows); })
             : states->update(input.arguments, groups);
    Column results(out.physical());
    try {
      states->finish(0, input.rows, results);
    } catch (const Error& error) {
      throw RowError(Error(error.code(), fmt::format("{}: {}", printable(name), error.what())), 0);
    }
    out.clear();
    out.append(results.view());
  };
  return with_origin({.kernel = std::move(kernel), .may_fail = true, .handles_nulls = true},
                     {.maker = CallOrigin::Maker::kRowAggregate,
                      .aggregate = std::make_shared<const RowAggregate>(call)});
}

}  // namespace tallystick
