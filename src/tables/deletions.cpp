#include "tables/deletions.h"

#include <array>
#include "plan/run_query.h"

namespace tallystick {
namespace {

PartPtr with_deleted(const Part& part, const RowSet& rows) {
  auto copy = std::make_shared<Part>(part);
  copy->deleted = std::make_shared<const RowSet>(rows);
  copy->projections.clear();
  return copy;
}

}  // namespace

FoundRows find_rows(Query query, BindContext& context) {
  FoundRows found;
  std::array<Column, 2> rooms;
  for_each_batch(std::move(query), context, [&](const Batch& batch) {
    const auto* parts = flatten(batch.columns[0], rooms[0]).as<std::string_view>();
    const auto* offsets = flatten(batch.columns[1], rooms[1]).as<std::uint64_t>();
    RowSet* rows = nullptr;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (row == 0 || parts[row].data() != parts[row - 1].data())
        rows = &found[std::string(parts[row])];
      rows->add(offsets[row]);
    }
  });
  return found;
}

Deletion::Deletion(const Table& table, const FoundRows& found) {
  for (const PartPtr& part : table.parts) {
    const auto rows = found.find(part->name());
    if (rows == found.end()) continue;
    old.push_back(part);
    RowSet others = rows->second;
    others.invert(part->rows);
    only_found.push_back(with_deleted(*part, others));
    RowSet deleted = rows->second;
    if (part->deleted) deleted.add(*part->deleted);
    if (deleted.size() < part->rows) fresh.push_back(with_deleted(*part, deleted));
  }
}

}  // namespace tallystick
