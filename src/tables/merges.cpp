#include "tables/merges.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include "tables/expiry.h"
#include "tables/new_parts.h"

namespace tallystick {
namespace {

/// A merge must be this many times its largest part, so a row is rewritten only a few times.
constexpr std::uint64_t kLeastGrowth = 5;
/// What it costs to have a part at all, as if in bytes.
constexpr std::uint64_t kBytesOfAnyPart = 16 << 10;
constexpr std::uint64_t kMostBlobBytes = 16 << 20;

/// Whether rewriting it alone would change nothing.
bool is_final(const Definition& table, const Part& part) {
  return !part.deleted && part.has_distinct_keys == table.merges_rows() &&
         std::ranges::equal(part.columns, table.columns,
                            [](const Part::StoredColumn& stored, const ColumnDefinition& column) {
                              return stored.id == column.id && stored.type == column.type;
                            }) &&
         part.projections.size() == table.projections.size() &&
         std::ranges::all_of(table.projections, [&](const sql::Projection& one) {
           return part.projections.contains(one.id);
         });
}

/// One that is worth rewriting by itself, if there is one.
Parts choose_alone(const Table& table, std::uint64_t most_bytes, const std::set<PartPtr>& taken) {
  std::uint64_t blob_bytes = 0;
  PartPtr largest_blob;
  for (const PartPtr& part : table.parts) {
    const std::uint64_t bytes = part->file->record().size;
    if (taken.contains(part) || bytes > most_bytes) continue;
    if (part->live_rows() * 4 < part->rows * 3) return {part};
    if (!part->file->blob() || bytes <= 4 * kBytesOfAnyPart || !table.about->is_merge_tree())
      continue;
    blob_bytes += bytes;
    if (!largest_blob || bytes > largest_blob->file->record().size) largest_blob = part;
  }
  return blob_bytes > kMostBlobBytes ? Parts{largest_blob} : Parts();
}

/// Null if no row is left.
PartPtr merge_all(Table table, BindContext& context) {
  // A pass over more parts would read their dictionaries too often.
  while (table.parts.size() > 1 ||
         (table.parts.size() == 1 && !is_final(*table.about, *table.parts[0]))) {
    Parts merged;
    for (auto first = table.parts.begin(); first != table.parts.end();) {
      const auto end = first + std::min<std::ptrdiff_t>(kWidestMerge, table.parts.end() - first);
      const std::optional<PartPtr> part =
          merge_parts(table, Parts(std::exchange(first, end), end), context);
      if (!part) fail_for_lost_lease();
      if (*part) merged.push_back(*part);
    }
    table.parts = merged;
    if (merged.size() == 1) break;
  }
  return table.parts.empty() ? nullptr : table.parts[0];
}

/// The parts that may be merged with each other.
std::vector<Parts> runs_of(const Table& table) {
  std::vector<Parts> runs;
  for (const auto& [shard, own] : table.shards()) {
    for (auto& [partition, parts] : Table{table.about, own}.partitions())
      runs.push_back(std::move(parts));
  }
  return runs;
}

}  // namespace

std::optional<PartPtr> merge_parts(const Table& table, const Parts& parts, BindContext& context) {
  const bool is_oldest = *std::ranges::find_if(table.parts, [&](const PartPtr& part) {
    return part->partition == parts[0]->partition && part->shard == parts[0]->shard;
  }) == parts[0];
  const PartPtr merged = rewrite_parts(
      table.about, parts, is_oldest ? Reading::kRewrittenFromOldest : Reading::kRewritten, context);
  check_cancelled();
  const bool is_made = context.tables.catalog_of(table.about->name).commit([&](Draft& draft) {
    const DefinitionPtr now = draft.get(*table.about)->about;
    // A change of name leaves the parts good.
    if ((merged && lacks_columns(*now, *merged)) || !draft.remove_parts(now->name, parts))
      return false;
    if (merged) draft.add_parts(now->name, {merged});
    return true;
  });
  return is_made ? std::optional(merged) : std::nullopt;
}

Parts merge_partition(ReservedTable& reserved, const std::string& partition, bool joins_keys) {
  const Table all{reserved.about(), reserved.table()->partitions()[partition]};
  Parts merged;
  if (joins_keys && !std::ranges::all_of(all.parts, &Part::obeys_key) &&
      !merges_in_order(*all.about, reserved.context().settings())) {
    merged.push_back(merge_all(all, reserved.context()));
  } else {
    for (const auto& [shard, parts] : all.shards())
      merged.push_back(merge_all({all.about, parts}, reserved.context()));
  }
  std::erase(merged, nullptr);
  return merged;
}

Parts choose_merge(const Table& table, std::uint64_t most_bytes, const std::set<PartPtr>& taken,
                   std::size_t least_parts) {
  Parts best;
  std::uint64_t least_cost = UINT64_MAX;
  for (const Parts& parts : runs_of(table)) {
    for (auto first = parts.begin(); first != parts.end(); ++first) {
      std::uint64_t total = 0;
      std::uint64_t largest = 0;
      std::uint64_t rows = 0;
      for (auto last = first; last != parts.end() && std::cmp_less(last - first, kWidestMerge) &&
                              !taken.contains(*last);
           ++last) {
        const std::uint64_t bytes = (*last)->file->record().size + kBytesOfAnyPart;
        total += bytes;
        rows += (*last)->rows;
        largest = std::max(largest, bytes);
        // Rows that take no room still take time.
        if (total > most_bytes || rows > std::min(most_bytes, Part::kMostRows)) break;
        if (std::cmp_less(last - first + 1, least_parts) ||
            total < kLeastGrowth * largest * 9 / 10 || total / (last - first) >= least_cost)
          continue;
        least_cost = total / (last - first);
        best.assign(first, last + 1);
      }
    }
  }
  return best.empty() && least_parts == 1 ? choose_alone(table, most_bytes, taken) : best;
}

void optimize_table(const sql::Optimize& optimize, BindContext& context) {
  ReservedTable reserved(*holder_of(optimize.table, context)->about, context);
  const std::optional only =
      optimize.partition
          ? std::optional(partition_text(*optimize.partition, *reserved.table(), context))
          : std::nullopt;
  expire_rows(reserved);
  for (const auto& [partition, parts] : reserved.table()->partitions()) {
    if (partition == only.value_or(partition)) merge_partition(reserved, partition, false);
  }
}

}  // namespace tallystick
