#include "exec/group_table.h"

#include <cmath>
#include <random>

#include "each_target.h"

namespace tallystick {
namespace {

using Rows = std::vector<std::vector<Value>>;

/// Groups the same random batches, whose vectors change their encoding as they go.
Rows group(const Settings& settings, TypeId measure, std::uint32_t seed) {
  const DataType type = DataType(measure).or_null();
  AggregationPlan plan{{TypeId::kUInt32, TypeId::kUInt32, type}, {0, 1}, {}};
  plan.calls.push_back({bind_aggregate({"count"}, {}, settings), "count", {}});
  for (const char* name : {"count", "avg", "min", "max"})
    plan.calls.push_back({bind_aggregate({name}, {&type, 1}, settings), name, {2}});
  const Grouping grouping(plan, false);
  GroupTable table(grouping, settings, true);

  std::mt19937_64 random(seed);
  std::array<Column, 3> entries = {Column(Physical::kUInt32), Column(Physical::kUInt32),
                                   Column(type.physical())};
  std::array<std::uint64_t, 3> ids{};
  std::array<Buffer<Code>, 3> codes;
  std::array<Column, 3> flat;
  const auto draw_measure = [&]() -> Value {
    if (random() % 200 == 0) return {};
    if (measure != TypeId::kFloat64) return random() >> random() % 64;
    return std::ldexp(static_cast<double>(random() % 2001) - 1000.5,
                      random() % 50 == 0 ? static_cast<int>(random() % 400) - 200 : 0);
  };
  for (int round = 0; round < 150; ++round) {
    Batch batch{1 + random() % kBatchRows, {}};
    const bool is_run = random() % 4 == 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (round == 0 || random() % 40 == 0) {
        entries[i].clear();
        ids[i] = new_dictionary_id();
      }
      for (int added = 0; added < 3; ++added)
        entries[i].append(i < 2 ? Value(random() % 30) : draw_measure());
      const bool repeats = is_run && random() % 4 != 0;
      codes[i].resize(batch.rows);
      for (Code& code : codes[i])
        code = repeats ? entries[i].size() / 2 : random() % entries[i].size();
      Vector vector = entries[i].view().with_codes(codes[i], ids[i]);
      vector.is_run = repeats;
      batch.columns.push_back(random() % 8 == 0 ? flatten(vector, flat[i]) : vector);
    }
    table.add(0, batch);
  }
  table.flush();

  std::vector<Column> out;
  for (const DataType& key : grouping.keys) out.emplace_back(key.physical());
  for (const Grouping::Call& call : grouping.calls)
    out.emplace_back(call.aggregate.result.physical());
  table.read(0, table.size(), out);
  Rows rows(table.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Column& column : out) rows[row].push_back(column.view().value(row));
  }
  return rows;
}

TEST(GroupTable, FastPathsGiveThePlainResultOnEveryInstructionSet) {
  Settings plain;
  plain.use_runs = plain.use_array_grouping = plain.use_numeric_summary = false;
  for (const TypeId measure : {TypeId::kFloat64, TypeId::kInt64, TypeId::kUInt64, TypeId::kInt16}) {
    for (std::uint32_t seed = 0; seed < 3; ++seed) {
      const Rows expected = group(plain, measure, seed);
      ASSERT_GT(expected.size(), 100);
      for_each_target([&] { EXPECT_EQ(group({}, measure, seed), expected); });
    }
  }
}

}  // namespace
}  // namespace tallystick
