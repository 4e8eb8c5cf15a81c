#include "storage/row_choice.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>
#include "exec/row_order.h"

namespace tallystick {
namespace {

/// The last of those with the greatest version.
void replace(const Batch& inputs, std::span<const std::uint32_t> rows, RowChoice& choice) {
  std::uint32_t best = inputs.columns.empty() ? rows.back() : rows.front();
  for (std::size_t i = 1; !inputs.columns.empty() && i < rows.size(); ++i) {
    if (compare_rows(inputs, rows[i], inputs, best, std::array{SortColumn()}) >= 0) best = rows[i];
  }
  choice.rows.push_back(best);
}

/// As in ClickHouse, the last state shows if there are more states than cancels, or as many and it
/// came last.
void collapse(const Batch& inputs, std::span<const std::uint32_t> rows, bool is_oldest,
              RowChoice& choice) {
  const auto keep = [&](std::uint32_t row, std::int64_t weight) {
    choice.rows.push_back(row);
    choice.weights.push_back(weight);
  };
  std::int64_t balance = 0;
  std::optional<std::uint32_t> state;
  for (const std::uint32_t row : rows) {
    balance += inputs.columns[1].as<std::int64_t>()[row];
    if (inputs.columns[0].as<std::int8_t>()[row] > 0) state = row;
  }
  if (state != rows.back()) {
    if (balance == 0 && is_oldest) return;
    if (state) {
      const std::int64_t weight = balance > 0 ? balance + 1 : -1;
      keep(*state, weight);
      balance -= weight;
    }
  }
  keep(rows.back(), balance);
}

}  // namespace

std::vector<std::size_t> RowChoice::inputs_of(const Definition& table) {
  if (!table.chooses_rows() || table.engine_columns.empty()) return {};
  std::vector positions = {table.position_of(table.engine_columns[0])};
  if (table.engine == Engine::kCollapsing) positions.push_back(table.position_of(kWeightId));
  return positions;
}

RowChoice RowChoice::choose(Engine engine, const Batch& inputs,
                            std::span<const std::uint32_t> order,
                            std::span<const std::uint8_t> starts, bool is_oldest) {
  RowChoice choice;
  for (std::size_t first = 0, end = 1; first < order.size(); first = end++) {
    while (end < order.size() && starts[end] == 0) ++end;
    const std::span<const std::uint32_t> rows = order.subspan(first, end - first);
    engine == Engine::kReplacing ? replace(inputs, rows, choice)
                                 : collapse(inputs, rows, is_oldest, choice);
  }
  return choice;
}

}  // namespace tallystick
