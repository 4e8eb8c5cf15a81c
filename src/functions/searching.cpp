#include <algorithm>
#include <array>
#include "column/calendar.h"
#include "column/time_buckets.h"
#include "functions/library.h"
#include "functions/row_function.h"
#include "functions/text_terms.h"

namespace tallystick {
namespace {

ExpressionPtr text_terms(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, DataType::array(TypeId::kString), [](Row& row) {
    for_each_term(row.text(0), [&](std::string_view term) { row.add_text(term); });
    row.give_array();
  });
}

ExpressionPtr time_bucket(Call& call) {
  call.require(0, call.type(0).is_integer(), "a count of milliseconds");
  call.convert(0, TypeId::kInt64);
  const TimeBuckets shared(call.constant_string(1),
                           call.size() > 2 ? call.constant_string(2) : "UTC",
                           call.size() > 3 ? call.constant_integer(3) : 0);
  const auto kernel = [shared](const KernelInput& input, Column& out) {
    constexpr std::int64_t kDay = kSecondsPerDay * 1000;
    TimeBuckets buckets = shared;
    const auto* times = input.arguments[0].as<std::int64_t>();
    auto* starts = out.overwrite<std::int64_t>(input.rows);
    for (std::size_t row = 0; row < input.rows; ++row)
      starts[row] =
          buckets.start_of(std::clamp(times[row], kFirstDay * kDay, (kLastDay + 1) * kDay - 1));
  };
  return call.computed_by(TypeId::kInt64, {.kernel = kernel, .argument_count = 1});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"textTerms", 1, 1, text_terms,
     "The words of a text in lower case, as Elasticsearch's standard analyzer finds them."},
    {"timeBucket", 2, 4, time_bucket,
     "(milliseconds, interval[, zone[, offset]]) The start of a date_histogram's bucket, in "
     "milliseconds. The interval is 'second' to 'year', or such as '500ms'. The zone is UTC unless "
     "given."},
});

}  // namespace

FunctionFamily searching_functions() { return {"For Elasticsearch's API", kDefinitions}; }

}  // namespace tallystick
