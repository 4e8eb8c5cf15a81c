#include "elastic/id_index.h"

#include <absl/container/flat_hash_set.h>
#include <hwy/contrib/sort/vqsort.h>
#include <algorithm>
#include <atomic>
#include <random>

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
  return stable_hash(id, kSecret);
}

std::uint64_t bits_of(std::uint64_t hash) {
  std::uint64_t bits = 0;
  for (int shift = 0; shift < 30; shift += 6) bits |= std::uint64_t{1} << (hash >> shift & 63);
  return bits;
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

struct IdIndex::Entries {
  static constexpr std::size_t kBytesOfRow = 10;

  /// The place in `marks` that a hash has its bits_of() in.
  [[nodiscard]] std::size_t word_of(std::uint64_t hash) const {
    return (hash >> 32) * marks.size() >> 32;
  }

  /// The upper half of an id's hash, and its row.
  std::vector<std::uint64_t> sorted;
  /// Most ids are new, and this says so at one miss of the cache.
  std::vector<std::uint64_t> marks;
};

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
  const Reservation room(part.rows * Entries::kBytesOfRow);
  const auto entries = std::make_shared<Entries>();
  entries->sorted.reserve(part.rows);
  entries->marks.resize(part.rows / 4 + 1);
  run_over(
      {.columns = {sql::make_name("_id"), sql::make_name("_part_offset")},
       .from = sql::Table{sql::make_name(table->name.name)}},
      with_parts(table, {whole}), context, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.rows; ++row) {
          const std::uint64_t hash = hash_of(batch.columns[0].as<std::string_view>()[row]);
          entries->marks[entries->word_of(hash)] |= bits_of(hash);
          entries->sorted.push_back((hash & kHashBits) | batch.columns[1].as<std::uint64_t>()[row]);
        }
      });
  hwy::VQSort(entries->sorted.data(), entries->sorted.size(), hwy::SortAscending());
  const std::scoped_lock lock(mutex_);
  std::size_t rows = entries->sorted.size();
  std::erase_if(parts_, [&](const auto& one) {
    return one.first.expired() ||
           (rows += one.second->sorted.size()) * Entries::kBytesOfRow > most_bytes_;
  });
  return parts_[part.file] = entries;
}

Term IdIndex::candidates(const Table& table, std::span<const std::string_view> ids,
                         BindContext& context) {
  const auto [least, greatest] = std::ranges::minmax(ids);
  std::vector<std::uint64_t> hashes;
  std::ranges::transform(ids, std::back_inserter(hashes), hash_of);
  // Each part's marks are then read from their start to their end.
  hwy::VQSort(hashes.data(), hashes.size(), hwy::SortAscending());
  std::vector<std::uint64_t> bits(hashes.size());
  std::ranges::transform(hashes, bits.begin(), bits_of);
  std::vector<std::uint64_t> marked(hashes.size());
  const std::uint32_t column = table.about->columns[table.about->position_of("_id")].id;
  Terms ways;
  for (const PartPtr& part : table.parts) {
    if (const Part::StoredColumn* stored = part->find(column);
        stored != nullptr && !is_null(stored->bounds.least) &&
        (greatest < std::get<std::string>(stored->bounds.least) ||
         least > std::get<std::string>(stored->bounds.greatest)))
      continue;
    const std::shared_ptr<const Entries> entries = entries_of(table.about, *part, context);
    Terms rows;
    std::size_t count = 0;
    for (std::size_t i = 0; i < hashes.size(); ++i) {
      if ((bits[i] & ~entries->marks[entries->word_of(hashes[i])]) == 0) [[unlikely]]
        marked[count++] = hashes[i];
    }
    for (const std::uint64_t hash : std::span(marked).first(count)) {
      for (auto at = std::ranges::lower_bound(entries->sorted, hash & kHashBits);
           at != entries->sorted.end() && (*at & kHashBits) == (hash & kHashBits); ++at)
        rows.push_back(call("toUInt64", {literal(*at & UINT32_MAX)}));
    }
    if (rows.empty()) continue;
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
  const absl::flat_hash_set<std::string_view> wanted(ids.begin(), ids.end());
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
