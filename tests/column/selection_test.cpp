#include "column/selection.h"

#include <random>

#include "each_target.h"

namespace tallystick {
namespace {

TEST(Selection, KeepsTheFlaggedRowsOfEveryWidth) {
  for_each_target([] {
    std::mt19937 random(1);
    for (const std::size_t rows : {1, 17, 64, 65, 4095, 4096}) {
      Buffer<std::uint8_t> flags(rows);
      for (std::uint8_t& flag : flags) flag = random() % 3;
      Selection selection;
      selection.choose(flags);
      for (const Physical physical : {Physical::kUInt16, Physical::kUInt32, Physical::kUInt64}) {
        Column column(physical);
        for (std::uint64_t row = 0; row < rows; ++row) column.append(row);
        Selection::Room room;
        const Vector chosen = selection.apply(column.view(), room);
        std::size_t next = 0;
        for (std::uint64_t row = 0; row < rows; ++row) {
          if (flags[row] == 0) continue;
          ASSERT_EQ(chosen.value(next++), Value(row));
        }
        ASSERT_EQ(chosen.size, next);
      }
    }
  });
}

}  // namespace
}  // namespace tallystick
