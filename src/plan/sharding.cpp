#include "plan/sharding.h"

#include "base/text.h"
#include "plan/conditions.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "storage/table_source.h"

namespace tallystick {
namespace {

bool decide_shard(std::span<const ExpressionPtr> keys, const ScanStep& scan, const Table& table,
                  BindContext& context) {
  const Definition& about = *table.about;
  const auto in_scan = [&](const ExpressionPtr& value) {
    return substitute(value, [&](const ExpressionPtr& part) {
      if (!part->is_column()) return ExpressionPtr();
      // No key is a column that is not read.
      const ScanRequest& read = scan.request;
      const std::size_t place =
          std::ranges::find(read.columns, part->column) - read.columns.begin();
      return make_column(place < read.ids.size() ? read.ids[place] : UINT32_MAX, part->type, "");
    });
  };
  return follows_from(*in_scan(make_column(about.columns.size() + 1, TypeId::kUInt32, "")), keys) ||
         (!about.sharding_key.empty() && std::ranges::all_of(table.parts, &Part::obeys_key) &&
          follows_from(*in_scan(bind_stored_value(about, about.sharding_key, context)), keys));
}

/// Restates values of the rows of `plan` over its first input. Those that cannot be are dropped.
void restate_below(const Plan& plan, std::vector<ExpressionPtr>& keys) {
  const auto* grouping = std::get_if<AggregateStep>(&plan.step);
  const auto* projection = std::get_if<ProjectStep>(&plan.step);
  if (grouping == nullptr && projection == nullptr) return;
  const ColumnValues values = values_of(grouping != nullptr ? grouping->keys : projection->columns);
  for (ExpressionPtr& key : keys) key = written_out(key, values);
  std::erase(keys, nullptr);
}

/// Follows the keys of a grouping down to the tables whose rows it groups.
void check_keys(std::vector<ExpressionPtr> keys, const Plan& plan, BindContext& context) {
  if (const auto* scan = std::get_if<ScanStep>(&plan.step)) {
    const auto* source = dynamic_cast<const TableSource*>(scan->source.get());
    if (source != nullptr && source->table()->shards().size() > 1 &&
        !decide_shard(keys, *scan, *source->table(), context))
      fail(ErrorCode::kBadArguments,
           "distributed_group_by_no_merge would split groups, since their keys do not decide the "
           "shard of a row of {}. Leave it out.",
           printable(scan->name));
    return;
  }
  const auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping != nullptr && !grouping->merges_table) return;
  restate_below(plan, keys);
  // The right side of a join is whole on each shard.
  for (const Plan& input :
       std::span(plan.inputs)
           .first(std::holds_alternative<JoinStep>(plan.step) ? 1 : plan.inputs.size()))
    check_keys(keys, input, context);
}

}  // namespace

bool follows_from(const Expression& value, std::span<const ExpressionPtr> keys) {
  const auto is_it = [&](const ExpressionPtr& key) { return same_expression(*key, value); };
  const auto follows = [&](const ExpressionPtr& part) { return follows_from(*part, keys); };
  return !value.is_random &&
         (std::ranges::any_of(keys, is_it) ||
          (!value.is_column() && std::ranges::all_of(value.arguments, follows)));
}

std::size_t shards_around_groups(const AggregateStep& grouping, const Plan& rows,
                                 BindContext& context) {
  std::vector<ExpressionPtr> keys;
  for (const Computed& key : grouping.keys) {
    if (is_same_when_equal(key.value->type)) keys.push_back(key.value);
  }
  const Plan* plan = &rows;
  for (; !plan->inputs.empty(); plan = plan->inputs.data()) restate_below(*plan, keys);
  const auto& scan = std::get<ScanStep>(plan->step);
  const auto* source = dynamic_cast<const TableSource*>(scan.source.get());
  if (keys.empty() || source == nullptr || !source->gives_stored_rows()) return 0;
  const std::size_t shards = source->table()->shards().size();
  return shards > 1 && decide_shard(keys, scan, *source->table(), context) ? shards : 0;
}

void require_groups_within_shards(const Plan& plan, BindContext& context) {
  for (const Plan& input : plan.inputs) require_groups_within_shards(input, context);
  const auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping == nullptr || grouping->merges_table) return;
  std::vector<ExpressionPtr> keys;
  for (const Computed& key : grouping->keys) {
    if (grouping->sets.empty()) keys.push_back(key.value);
  }
  check_keys(keys, plan.inputs[0], context);
}

TablePtr own_share_of(const TablePtr& table, const BindContext& context) {
  const std::optional<std::uint32_t> shard = context.tables.shared_catalog().own_shard();
  // A stored query must give the same on any server.
  if (!shard || table->about->cluster.empty() || context.hides_temporary) return table;
  if (*shard >= table->about->weights.size())
    fail(ErrorCode::kBadArguments,
         "This server has the shard {}, but the cluster {} has only {}. Use a Distributed table.",
         *shard + 1, excerpt(table->about->cluster), table->about->weights.size());
  return with_parts(table->about, table->shards()[*shard]);
}

}  // namespace tallystick
