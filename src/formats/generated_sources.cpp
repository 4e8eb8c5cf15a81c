#include "formats/generated_sources.h"

#include <numeric>

#include "base/query_context.h"
#include "column/message.h"
#include "formats/division.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

class NumbersSource final : public Source {
 public:
  NumbersSource(std::uint64_t first, std::uint64_t count, std::uint64_t step, std::string name)
      : first_(first), count_(count), step_(step), column_{std::move(name), TypeId::kUInt64} {}

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return {&column_, 1}; }
  [[nodiscard]] double guess_rows() const override { return static_cast<double>(count_); }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_range_scan(count_, std::vector(request.columns.size(), column_.type),
                           [this](std::uint64_t first, std::size_t count, std::span<Column> out) {
                             for (Column& column : out) {
                               auto* numbers = column.overwrite<std::uint64_t>(count);
                               for (std::uint64_t i = 0, next = first_ + first * step_,
                                                  step = step_;
                                    i < count; ++i, next += step)
                                 numbers[i] = next;
                               count_bytes_read(count * sizeof(*numbers));
                             }
                           });
  }

  [[nodiscard]] std::shared_ptr<const Division> divide(const ScanRequest&) override {
    // More stand for numbers without end, which only a LIMIT stops.
    constexpr std::uint64_t kMostDivided = std::uint64_t{1} << 48;
    constexpr double kLeastPiece = 1000;
    if (count_ > kMostDivided) return nullptr;
    const auto each = static_cast<std::uint64_t>(
        std::max(kLeastPiece, Division::piece_rows(guess_rows(), current_query().settings())));
    const auto division = std::make_shared<Division>(Division::Kind::kNumbers, packed(step_));
    for (std::uint64_t done = 0; done < count_; done += each) {
      const std::uint64_t count = std::min(each, count_ - done);
      division->pieces.push_back(
          {packed(first_ + done * step_, count), static_cast<double>(count)});
    }
    return division;
  }

 private:
  std::uint64_t first_;
  std::uint64_t count_;
  std::uint64_t step_;
  SourceColumn column_;
};

class RowsSource final : public Source {
 public:
  RowsSource(const Schema& schema, std::vector<std::shared_ptr<const RowStore>> blocks)
      : blocks_(std::move(blocks)) {
    for (const Field& field : schema) columns_.push_back({field.name, field.type});
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override {
    double rows = 0;
    for (const auto& block : blocks_) rows += static_cast<double>(block->size());
    return rows;
  }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_scan(
        blocks_.size(), [this, wanted = request.columns](std::size_t split, const BatchSink& sink) {
          const RowStore& rows = *blocks_[split];
          Batch batch;
          for (std::size_t first = 0; first < rows.size(); first += batch.rows) {
            batch.rows = std::min(kBatchRows, rows.size() - first);
            batch.columns.clear();
            for (const std::size_t column : wanted)
              batch.columns.push_back(rows.columns()[column].view().slice(first, batch.rows));
            if (!sink(batch)) return false;
          }
          return true;
        });
  }

 private:
  std::vector<SourceColumn> columns_;
  std::vector<std::shared_ptr<const RowStore>> blocks_;
};

}  // namespace

std::unique_ptr<Source> make_numbers_source(std::uint64_t first, std::uint64_t count,
                                            std::uint64_t step, std::string name) {
  return std::make_unique<NumbersSource>(first, count, step, std::move(name));
}

std::unique_ptr<Source> unpack_numbers(std::string_view head, std::string_view pieces) {
  Unpacker step(head);
  Unpacker in(pieces);
  auto [first, count] = unpacked<std::array<std::uint64_t, 2>>(in);
  while (!in.is_at_end()) count += unpacked<std::array<std::uint64_t, 2>>(in)[1];
  return make_numbers_source(first, count, unpacked<std::uint64_t>(step));
}

std::unique_ptr<Source> make_rows_source(const Schema& schema, RowStore rows) {
  return make_rows_source(schema, {std::make_shared<const RowStore>(std::move(rows))});
}

std::unique_ptr<Source> make_rows_source(const Schema& schema,
                                         std::vector<std::shared_ptr<const RowStore>> blocks) {
  return std::make_unique<RowsSource>(schema, std::move(blocks));
}

}  // namespace tallystick
