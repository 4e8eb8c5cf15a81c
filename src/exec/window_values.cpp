#include "exec/window_values.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "aggregates/simple_states.h"
#include "column/decimal.h"
#include "column/key_index.h"
#include "exec/sliding_aggregate.h"

namespace tallystick {
namespace {

using Kind = WindowFunction::Kind;

constexpr std::uint8_t kNewPeers = 1;
constexpr std::uint8_t kNewPartition = 2;

/// The first tiles get the rows that are left over.
std::uint64_t tile_of(std::uint64_t row, std::uint64_t rows, std::uint64_t tiles) {
  const std::uint64_t small = rows / tiles;
  const std::uint64_t in_large = rows % tiles * (small + 1);
  return 1 + (row < in_large ? row / (small + 1) : rows % tiles + (row - in_large) / small);
}

/// An offset in units of the last digit. It was written in decimal, so 0.1 is 10 hundredths.
long double in_units(long double offset, int scale) {
  if (scale == 0) return offset;
  const long double units = offset * static_cast<long double>(kWidePowersOfTen[scale]);
  const long double whole = std::round(units);
  return std::abs(units - whole) <= std::abs(units) * DBL_EPSILON ? whole : units;
}

}  // namespace

WindowRows::WindowRows(const RowStore& rows, const WindowPlan& plan) : rows_(rows), plan_(plan) {
  std::vector<SortColumn> keys(plan.key_count);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i].position = i;
  keys.insert(keys.end(), plan.order.begin(), plan.order.end());
  if (rows.size() >= INT32_MAX)
    fail(ErrorCode::kMemoryLimitExceeded, "A window can hold at most {} rows.", INT32_MAX);
  if (keys.empty()) {
    order_.resize(rows.size());
    std::iota(order_.begin(), order_.end(), 0);
  } else {
    order_ = sorted_rows(rows, keys);
  }
  starts_.assign(rows.size() + 1, 0);
  starts_[0] = starts_[rows.size()] = kNewPartition;
  for (std::size_t i = 0; i < keys.size(); ++i)
    mark_changes(keys[i].position, i < plan.key_count ? kNewPartition : kNewPeers);
}

Column WindowRows::sorted(std::size_t column) const {
  Column values;
  values.gather(rows_.columns()[column].view(), order_);
  return values;
}

void WindowRows::mark_changes(std::size_t column, std::uint8_t mark) {
  const Vector values = rows_.columns()[column].view();
  dispatch(values.physical, [&]<typename T>() {
    const auto key_at = [&](std::uint32_t row) {
      if constexpr (kIsString<T>) {
        return std::pair(values.is_null(row), canonical_key<T>(values, row));
      } else {
        return std::pair(values.is_null(row), to_order_key(canonical_key<T>(values, row)));
      }
    };
    for (std::size_t row = 1; row < order_.size(); ++row)
      starts_[row] |= key_at(order_[row]) != key_at(order_[row - 1]) ? mark : 0;
  });
}

template <typename Visit>
void WindowRows::for_each_row(Visit visit) const {
  const auto span_from = [&](std::uint32_t row, std::uint8_t least_mark) {
    Span span{row, row + 1};
    while (starts_[span.end] < least_mark) ++span.end;
    return span;
  };
  Span partition{};
  Span peers{};
  for (std::uint32_t row = 0; row < order_.size(); ++row) {
    if (row % kBatchRows == 0) check_cancelled();
    if (row == partition.end) partition = span_from(row, kNewPartition);
    if (row == peers.end) peers = span_from(row, kNewPeers);
    visit(row, partition, peers);
  }
}

/// The sort key as numbers that rise, in units of its last digit, so that sums are exact. NULL, NaN
/// and the infinities lie beyond any offset.
Buffer<long double> WindowRows::range_values() const {
  const SortColumn& key = plan_.order[0];
  const Column column = sorted(key.position);
  Buffer<long double> values;
  DataType whole = plan_.input[key.position];
  whole.scale = 0;
  to_reals(column.view(), whole, values);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const bool is_null = column.view().is_null(row);
    if (whole.is_decimal() && !is_null && std::abs(values[row]) >= 1e19L)
      fail(ErrorCode::kNotImplemented,
           "RANGE with an offset takes decimals of up to 19 digits. Convert the key to a smaller "
           "scale or to a float.");
    values[row] = is_null || std::isnan(values[row])
                      ? (is_null ? 1e600L : 1e500L) * (key.nulls_first ? -1 : 1)
                      : std::clamp(key.descending ? -values[row] : values[row], -1e400L, 1e400L);
  }
  return values;
}

Buffer<WindowRows::Span> WindowRows::frames(const Frame& frame) const {
  const bool has_offsets = frame.start.value_or(0) != 0 || frame.end.value_or(0) != 0;
  const Buffer<long double> values =
      frame.is_range && has_offsets ? range_values() : Buffer<long double>();
  const auto in_rows = [](std::optional<long double> offset) {
    return static_cast<std::int64_t>(
        std::clamp<long double>(offset.value_or(0), INT32_MIN, INT32_MAX));
  };
  const std::array steps = {in_rows(frame.start), in_rows(frame.end) + 1};
  const int scale = values.empty() ? 0 : plan_.input[plan_.order[0].position].scale;
  const std::array offsets = {in_units(frame.start.value_or(0), scale),
                              in_units(frame.end.value_or(0), scale)};
  Buffer<Span> spans(order_.size());
  Span span{};
  for_each_row([&](std::uint32_t row, Span partition, Span peers) {
    const auto move = [&](std::uint32_t& edge, bool is_end) {
      const long double offset = offsets[is_end];
      if (!frame.is_range) {
        edge = std::clamp<std::int64_t>(row + steps[is_end], partition.first, partition.end);
      } else if (offset == 0) {
        edge = is_end ? peers.end : peers.first;
      } else {
        const long double bound = values[row] + offset;
        edge = std::max(edge, partition.first);
        while (edge < partition.end && (is_end ? values[edge] <= bound : values[edge] < bound))
          ++edge;
      }
    };
    frame.start ? move(span.first, false) : void(span.first = partition.first);
    frame.end ? move(span.end, true) : void(span.end = partition.end);
    spans[row] = {span.first, std::max(span.first, span.end)};
  });
  return spans;
}

Column WindowRows::compute(const WindowPlan::Call& call) const {
  if (call.function.kind == Kind::kAggregate) return aggregates(call);
  return call.function.kind >= Kind::kLag ? other_rows(call) : ranks(call);
}

Column WindowRows::ranks(const WindowPlan::Call& call) const {
  const Kind kind = call.function.kind;
  Column out(call.function.result.physical());
  void* values = out.overwrite<void>(order_.size());
  auto* numbers = static_cast<std::uint64_t*>(values);
  auto* shares = static_cast<double*>(values);
  const std::uint64_t tiles =
      kind == Kind::kTile ? rows_.columns()[call.arguments[0]].view().as<std::uint64_t>()[0] : 1;
  for_each_row([&](std::uint32_t row, Span partition, Span peers) {
    const std::uint32_t size = partition.end - partition.first;
    switch (kind) {
      case Kind::kRowNumber:
        numbers[row] = row - partition.first + 1;
        break;
      case Kind::kRank:
        numbers[row] = peers.first - partition.first + 1;
        break;
      case Kind::kDenseRank:
        numbers[row] = row == partition.first ? 1 : numbers[row - 1] + (row == peers.first ? 1 : 0);
        break;
      case Kind::kPercentRank:
        shares[row] = static_cast<double>(peers.first - partition.first) / std::max(size - 1, 1U);
        break;
      case Kind::kCumulativeShare:
        shares[row] = static_cast<double>(peers.end - partition.first) / size;
        break;
      default:
        numbers[row] = tile_of(row - partition.first, size, tiles);
    }
  });
  return out;
}

Column WindowRows::other_rows(const WindowPlan::Call& call) const {
  const Kind kind = call.function.kind;
  const Buffer<Span> spans = frames(call.function.frame);
  const auto* offsets = rows_.columns()[call.arguments[1]].view().as<std::int64_t>();
  const std::array sources = {rows_.columns()[call.arguments[0]].view(),
                              rows_.columns()[call.arguments[2]].view()};
  Column out(sources[0].physical);
  dispatch(out.physical(), [&]<typename T>() {
    T* values = out.overwrite<T>(order_.size());
    std::uint8_t* nulls = call.function.result.nullable ? out.edit_nulls() : nullptr;
    for (std::size_t row = 0; row < order_.size(); ++row) {
      const Int128 offset = offsets[order_[row]];
      if (offset < (kind == Kind::kNth ? 1 : 0))
        fail(ErrorCode::kBadArguments, "The offset of a window function must be {} or more.",
             kind == Kind::kNth ? 1 : 0);
      const Int128 other = kind == Kind::kNth ? spans[row].first + offset - 1
                                              : row + (kind == Kind::kLead ? offset : -offset);
      const bool is_absent = other < spans[row].first || other >= spans[row].end;
      const std::uint32_t stored = order_[is_absent ? row : static_cast<std::size_t>(other)];
      values[row] = sources[is_absent].template as<T>()[stored];
      if (nulls != nullptr) nulls[row] = sources[is_absent].is_null(stored);
    }
  });
  return out;
}

Column WindowRows::aggregates(const WindowPlan::Call& call) const {
  std::vector<Column> arguments;
  arguments.reserve(call.arguments.size());
  for (const std::size_t column : call.arguments) arguments.push_back(sorted(column));
  SlidingAggregate sliding(call.function.aggregate, arguments);
  const Buffer<Span> spans = frames(call.function.frame);

  Column results(call.function.result.physical());
  Buffer<std::uint32_t> result_of_row(spans.size());
  for (std::size_t row = 0; row < spans.size(); ++row) {
    if (row % 256 == 0) check_cancelled();
    if (row == 0 || spans[row] != spans[row - 1])
      results.append(sliding.over(spans[row].first, spans[row].end));
    result_of_row[row] = results.size() - 1;
  }
  if (results.size() == spans.size()) return results;
  Column out;
  out.gather(results.view(), result_of_row);
  out.arena() = std::move(results.arena());
  return out;
}

}  // namespace tallystick
