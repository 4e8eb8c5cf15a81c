#include "storage/table_division.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "catalog/snapshot.h"
#include "column/message.h"
#include "storage/part_index.h"

namespace tallystick {
namespace {

constexpr std::string_view kPlace = "A message between a worker and its coordinator";

/// A part in the catalog comes with its rows. Any other may be in many pieces, so it is in the
/// head.
struct Run {
  std::size_t number = 0;
  std::string_view part;
  RowRange rows{};
};

auto fields(MaybeConst<Run> auto& run) { return std::tie(run.number, run.part, run.rows); }

}  // namespace

std::string pack_part(const Part& part) {
  Part bare = part;
  bare.projections.clear();
  return packed(part_record(bare), part.file->blob());
}

PartPtr unpack_part(std::string_view bytes, const MakeFile& make_file) {
  Unpacker in(bytes);
  const auto record = unpacked<std::string_view>(in);
  const auto find_file = [&](const FileRecord& file) {
    return make_file(file, unpacked<std::optional<std::string>>(in));
  };
  return std::make_shared<const Part>(read_part_record(record, find_file, kPlace));
}

std::shared_ptr<const Division> divide_table(const Table& table, TableSource::Order order,
                                             const Settings& settings) {
  const auto is_private = [](const PartPtr& part) {
    return !part->file->blob() && part->file->path().empty();
  };
  if (table.about->engine == Engine::kMemory || std::ranges::any_of(table.parts, is_private))
    return nullptr;

  const auto division = std::make_shared<Division>(Division::Kind::kTable);
  std::vector<std::string> parts;
  const auto add_runs = [&](const Part& part, std::uint64_t each, const auto& take) {
    const std::string own = part.file->blob() ? pack_part(part) : "";
    parts.push_back(own.empty() ? pack_part(part) : "");
    if (!own.empty()) each = part.rows;
    for (std::uint64_t first = 0; first < part.rows; first += each) {
      const RowRange rows{first, std::min(first + each, part.rows)};
      take({packed(Run{parts.size() - 1, own, rows}), static_cast<double>(rows.end - first),
            own.empty() ? stable_hash(part.name(), first) : 0, part.shard});
    }
  };
  if (order == TableSource::Order::kStored) {
    // A power of two, so that the pieces stay the same while the table grows.
    const double groups =
        Division::piece_rows(static_cast<double>(table.rows()), settings) / kGroupRows;
    const std::uint64_t each = std::bit_ceil(static_cast<std::uint64_t>(groups)) * kGroupRows;
    for (const PartPtr& part : table.parts)
      add_runs(*part, each,
               [&](Division::Piece piece) { division->pieces.push_back(std::move(piece)); });
  } else {
    for (const auto& [partition, members] : table.partitions()) {
      Division::Piece& whole = division->pieces.emplace_back();
      for (const PartPtr& part : members) {
        add_runs(*part, part->rows, [&](const Division::Piece& piece) {
          whole.bytes += piece.bytes;
          whole.rows += piece.rows;
          whole.place = std::max(whole.place, piece.place);
        });
      }
    }
  }
  division->head = packed(table_record(table), order, parts);
  return division;
}

std::unique_ptr<Source> unpack_table(std::string_view head, std::string_view pieces,
                                     const MakeFile& make_file, QueryContext& context) {
  Unpacker in(head);
  Table table = read_table_record(unpacked<std::string_view>(in), kPlace);
  const auto order = unpacked<TableSource::Order>(in);
  const auto parts = unpacked<std::vector<std::string_view>>(in);
  TableSource::SomeRows rows;
  std::size_t last = SIZE_MAX;
  for (Unpacker runs(pieces); !runs.is_at_end();) {
    const auto run = unpacked<Run>(runs);
    if (std::exchange(last, run.number) != run.number) {
      table.parts.push_back(unpack_part(run.part.empty() ? parts.at(last) : run.part, make_file));
      rows[table.parts.back()] = run.rows;
    }
    rows[table.parts.back()].end = run.rows.end;
  }
  std::erase_if(
      rows, [](const auto& one) { return one.second.end - one.second.first == one.first->rows; });
  return std::make_unique<TableSource>(std::make_shared<const Table>(std::move(table)), order,
                                       context, std::move(rows));
}

}  // namespace tallystick
