#include "formats/range_scan.h"

#include <algorithm>

namespace tallystick {
namespace {

constexpr std::uint64_t kSplitRows = 16 * kBatchRows;

class PlainScan final : public Scan, public SplitReader {
 public:
  PlainScan(std::size_t split_count, std::shared_ptr<const ReadSplit> read)
      : split_count_(split_count), read_(std::move(read)) {}

  [[nodiscard]] std::size_t split_count() const override { return split_count_; }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<PlainScan>(*this);
  }
  bool read(std::size_t split, const BatchSink& sink) override { return (*read_)(split, sink); }

 private:
  std::size_t split_count_;
  std::shared_ptr<const ReadSplit> read_;
};

}  // namespace

std::unique_ptr<Scan> make_scan(std::size_t split_count, ReadSplit read) {
  return std::make_unique<PlainScan>(split_count,
                                     std::make_shared<const ReadSplit>(std::move(read)));
}

std::unique_ptr<Scan> make_range_scan(std::uint64_t rows, std::vector<DataType> types,
                                      ReadRange read) {
  const std::size_t split_count = rows == 0 ? 0 : (rows - 1) / kSplitRows + 1;
  return make_scan(split_count, [rows, types = std::move(types), read = std::move(read)](
                                    std::size_t split, const BatchSink& sink) {
    std::vector<Column> columns = columns_for(types);
    Batch batch;
    std::uint64_t first = split * kSplitRows;
    for (std::uint64_t left = std::min(kSplitRows, rows - first); left > 0; left -= batch.rows) {
      batch.rows = std::min<std::uint64_t>(left, kBatchRows);
      read(first, batch.rows, columns);
      view_columns(columns, batch);
      if (!sink(batch)) return false;
      first += batch.rows;
    }
    return true;
  });
}

}  // namespace tallystick
