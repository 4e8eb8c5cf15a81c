#include "formats/range_scan.h"

#include <algorithm>

namespace tallystick {
namespace {

constexpr std::uint64_t kSplitRows = 16 * kBatchRows;

class RangeReader final : public SplitReader {
 public:
  RangeReader(std::uint64_t rows, std::span<const DataType> types, const ReadRange& read)
      : rows_(rows), read_(read) {
    for (const DataType& type : types) columns_.emplace_back(type.physical());
    batch_.columns.resize(types.size());
  }

  bool read(std::size_t split, const BatchSink& sink) override {
    std::uint64_t first = split * kSplitRows;
    for (std::uint64_t left = std::min(kSplitRows, rows_ - first); left > 0; left -= batch_.rows) {
      batch_.rows = std::min<std::uint64_t>(left, kBatchRows);
      read_(first, batch_.rows, columns_);
      std::ranges::transform(columns_, batch_.columns.begin(), &Column::view);
      if (!sink(batch_)) return false;
      first += batch_.rows;
    }
    return true;
  }

 private:
  std::uint64_t rows_;
  const ReadRange& read_;
  std::vector<Column> columns_;
  Batch batch_;
};

class RangeScan final : public Scan {
 public:
  RangeScan(std::uint64_t rows, std::vector<DataType> types, ReadRange read)
      : rows_(rows), types_(std::move(types)), read_(std::move(read)) {}

  [[nodiscard]] std::size_t split_count() const override {
    return rows_ == 0 ? 0 : (rows_ - 1) / kSplitRows + 1;
  }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<RangeReader>(rows_, types_, read_);
  }

 private:
  std::uint64_t rows_;
  std::vector<DataType> types_;
  ReadRange read_;
};

}  // namespace

std::unique_ptr<Scan> make_range_scan(std::uint64_t rows, std::vector<DataType> types,
                                      ReadRange read) {
  return std::make_unique<RangeScan>(rows, std::move(types), std::move(read));
}

}  // namespace tallystick
