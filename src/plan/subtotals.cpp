#include "plan/subtotals.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "aggregates/combinators.h"
#include "base/text.h"

namespace tallystick {
namespace {

/// For each set, a bit for each key that it has.
std::vector<std::uint64_t> present_keys(const sql::Select& select,
                                        std::span<const std::size_t> written) {
  using enum sql::Select::Subtotals;
  const auto mask_of = [](std::span<const std::size_t> keys) {
    std::uint64_t mask = 0;
    for (const std::size_t key : keys) mask |= std::uint64_t{1} << key;
    return mask;
  };
  const std::size_t size = written.size();
  const std::size_t count = select.subtotals == kSets ? select.set_sizes.size()
                            : select.subtotals == kCube
                                ? std::size_t{1} << std::min<std::size_t>(size, 32)
                                : (select.subtotals == kRollup ? size + 1 : 1);
  if (count > kMostGroupingSets)
    fail(ErrorCode::kQueryTooBig, "ROLLUP, CUBE and GROUPING SETS may make at most {} sets.",
         kMostGroupingSets);
  std::vector<std::uint64_t> sets(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (select.subtotals == kSets) {
      sets[i] = mask_of(
          std::exchange(written, written.subspan(select.set_sizes[i])).first(select.set_sizes[i]));
    } else if (select.subtotals == kCube) {
      for (std::size_t k = 0; k < size; ++k)
        sets[i] |= (i >> (size - 1 - k) & 1) == 0 ? mask_of(written.subspan(k, 1)) : 0;
    } else {
      sets[i] = mask_of(written.first(size - i));
    }
  }
  return sets;
}

}  // namespace

void add_grouping_sets(const sql::Select& select, std::span<const std::size_t> written_keys,
                       std::span<const ExpressionBinder::GroupingCall> calls, BindContext& context,
                       AggregateStep& step) {
  if (select.subtotals == sql::Select::Subtotals::kNone && calls.empty()) return;
  if (step.keys.size() > 64)
    fail(ErrorCode::kQueryTooBig,
         "ROLLUP, CUBE, GROUPING SETS and grouping() may have at most 64 keys.");
  for (const std::uint64_t present : present_keys(select, written_keys))
    step.sets.push_back({~present, {}});
  for (const auto& [column, keys, position] : calls) {
    step.labels.push_back(column);
    for (GroupingSet& set : step.sets) set.labels.push_back(0);
    for (const ExpressionPtr& key : keys) {
      const std::size_t i =
          std::ranges::find_if(
              step.keys, [&](const Computed& one) { return same_expression(*one.value, *key); }) -
          step.keys.begin();
      if (i == step.keys.size()) {
        context.fail_at(position, ErrorCode::kBadArguments,
                        fmt::format("{} is not a key of GROUP BY.",
                                    excerpt(to_text(*key, context.settings()))));
      }
      for (GroupingSet& set : step.sets)
        set.labels.back() = set.labels.back() * 2 + (set.absent >> i & 1);
    }
  }
}

std::vector<ExpressionPtr> add_grouping_with_totals(AggregateStep step, const ExpressionPtr& having,
                                                    std::span<const ExpressionPtr> outputs,
                                                    BindContext& context, Plan& plan) {
  if (having && step.sets.size() > 1)
    fail(ErrorCode::kNotImplemented,
         "WITH TOTALS is not supported together with both HAVING and ROLLUP, CUBE or GROUPING "
         "SETS.");
  std::unordered_map<ColumnId, ExpressionPtr> constants;
  for (const Computed& key : step.keys)
    constants[key.column->column] = make_literal(default_value(key.column->type), key.column->type);
  for (const ExpressionPtr& label : step.labels)
    constants[label->column] = make_literal(std::uint64_t{0}, label->type);
  TotalsStep totals{step.calls};
  if (having) {
    for (AggregateStep::Call& total : totals.calls) {
      const ExpressionPtr state = context.new_column(TypeId::kString, total.column->name);
      step.calls.push_back(
          {state, std::exchange(total.arguments, {state}), giving_states(total.aggregate)});
      total.aggregate = merging_states(total.aggregate);
    }
    plan.add(std::move(step));
    plan.add(FilterStep{having});
    plan.add(std::move(totals));
  } else {
    plan.add(std::move(totals));
    plan.add(std::move(step));
  }
  std::vector<ExpressionPtr> values;
  for (const ExpressionPtr& output : outputs) {
    values.push_back(substitute(output, [&](const ExpressionPtr& part) {
      const auto constant = part->is_column() ? constants.find(part->column) : constants.end();
      return constant != constants.end() ? constant->second : nullptr;
    }));
  }
  return values;
}

}  // namespace tallystick
