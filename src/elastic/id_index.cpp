#include "elastic/id_index.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <unordered_set>
#include "base/hash.h"
#include "base/override.h"
#include "elastic/date_math.h"
#include "elastic/rows.h"
#include "elastic/sources.h"
#include "plan/table_binder.h"

namespace tallystick::elastic {
namespace {

constexpr std::uint64_t kHashBits = ~std::uint64_t{UINT32_MAX};

std::uint64_t hash_of(std::string_view id) {
  static const std::uint64_t kSecret = std::random_device()();
  return stable_hash(id, kSecret) & kHashBits;
}

/// With `rows` in the place of the table of `select`.
void run_over(const sql::Select& select, const TablePtr& rows, BindContext& context,
              const std::function<void(const Batch&)>& visit) {
  const Override stand_in(context.stand_in, {sql::first_table(select), TableRead{rows}});
  run_select(select, context, visit);
}

void append_digits(std::uint64_t number, int count, std::string& out) {
  constexpr std::string_view kDigits =
      "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
  while (count-- > 0) out += kDigits[number >> (6 * count) & 63];
}

}  // namespace

std::shared_ptr<const IdIndex::Entries> IdIndex::entries_of(const DefinitionPtr& table,
                                                            const Part& part,
                                                            BindContext& context) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = parts_.find(part.file); found != parts_.end()) return found->second;
  }
  // With its deleted rows, since an earlier snapshot may still have them.
  const auto whole = std::make_shared<Part>(part);
  whole->deleted = nullptr;
  const Reservation room(part.rows * sizeof(std::uint64_t));
  const auto entries = std::make_shared<Entries>();
  entries->reserve(part.rows);
  run_over({.columns = {sql::make_name("_id"), sql::make_name("_part_offset")},
            .from = sql::Table{sql::make_name(table->name.name)}},
           with_parts(table, {whole}), context, [&](const Batch& batch) {
             for (std::size_t row = 0; row < batch.rows; ++row)
               entries->push_back(hash_of(batch.columns[0].as<std::string_view>()[row]) |
                                  batch.columns[1].as<std::uint64_t>()[row]);
           });
  std::ranges::sort(*entries);
  const std::scoped_lock lock(mutex_);
  std::size_t rows = entries->size();
  std::erase_if(parts_, [&](const auto& one) {
    return one.first.expired() ||
           (rows += one.second->size()) * sizeof(std::uint64_t) > most_bytes_;
  });
  return parts_[part.file] = entries;
}

Term IdIndex::candidates(const Table& table, std::span<const std::string_view> ids,
                         BindContext& context) {
  std::vector<std::string_view> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  const std::uint32_t column = table.about->columns[table.about->position_of("_id")].id;
  Terms ways;
  for (const PartPtr& part : table.parts) {
    std::span<const std::string_view> possible = sorted;
    if (const Part::StoredColumn* stored = part->find(column);
        stored != nullptr && !is_null(stored->bounds.least))
      possible = {
          std::ranges::lower_bound(possible, std::get<std::string>(stored->bounds.least)),
          std::ranges::upper_bound(possible, std::get<std::string>(stored->bounds.greatest))};
    if (possible.empty()) continue;
    const std::shared_ptr<const Entries> entries = entries_of(table.about, *part, context);
    Terms rows;
    for (const std::string_view id : possible) {
      const std::uint64_t hash = hash_of(id);
      for (auto at = std::ranges::lower_bound(*entries, hash);
           at != entries->end() && (*at & kHashBits) == hash; ++at)
        rows.push_back(call("toUInt64", {literal(*at & UINT32_MAX)}));
    }
    ways.push_back(all_of({call("equals", {sql::make_name("_part"), literal(part->name())}),
                           is_among(sql::make_name("_part_offset"), std::move(rows))}));
  }
  return any_of(std::move(ways));
}

std::map<std::string, Found, std::less<>> IdIndex::find(const Index& index, const TablePtr& table,
                                                        std::span<const std::string_view> ids,
                                                        bool wants_sources, BindContext& context) {
  std::map<std::string, Found, std::less<>> all;
  if (ids.empty()) return all;
  const bool is_own = index.takes_documents();
  Terms listed;
  for (const std::string_view id : is_own ? ids.first(0) : ids)
    listed.push_back(literal(std::string(id)));
  const Term condition =
      is_own ? candidates(*table, ids, context) : is_among(index.id(), std::move(listed));
  if (condition.kind == Term::Kind::kBool) return all;
  SourceReader reader(index, wants_sources);
  sql::Select select{.from = sql::Table{index.table_name()}, .where = condition};
  if (is_own) select.columns = {sql::make_name("_part"), sql::make_name("_part_offset")};
  select.columns.insert(select.columns.end(), reader.columns().begin(), reader.columns().end());
  const std::unordered_set<std::string_view> wanted(ids.begin(), ids.end());
  const auto take = [&](const Batch& batch) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      reader.read(batch, row);
      if (!wanted.contains(reader.id())) continue;
      Found& found = all[reader.id()];
      found.version = reader.version();
      found.source.clear();
      if (wants_sources) reader.write_source(found.source);
      if (is_own)
        found.places.emplace_back(batch.columns[0].as<std::string_view>()[row],
                                  batch.columns[1].as<std::uint64_t>()[row]);
    }
  };
  is_own ? run_over(select, table, context, take) : run_select(select, context, take);
  return all;
}

std::string new_document_id() {
  static const std::string kStart = [] {
    std::random_device random;
    std::string start;
    append_digits(time_now(), 7, start);
    append_digits(std::uint64_t{random()} << 32 | random(), 6, start);
    return start;
  }();
  static std::atomic<std::uint64_t> count = 0;
  std::string id = kStart;
  append_digits(count++, 7, id);
  return id;
}

}  // namespace tallystick::elastic
