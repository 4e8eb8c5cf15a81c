#include "formats/packed_source.h"

#include "column/packed_rows.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

class PackedSource final : public Source {
 public:
  PackedSource(const Schema& schema, std::span<const std::string_view> runs)
      : types_(types_of(schema)) {
    constexpr std::size_t kSplitBytes = 1 << 20;
    for (const Field& field : schema) columns_.push_back({field.name, field.type});
    for (const std::string_view run : runs) {
      std::ranges::copy(cut_packed(run, kSplitBytes), std::back_inserter(splits_));
      bytes_ += run.size();
    }
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return static_cast<double>(bytes_) / 16; }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_scan(splits_.size(),
                     [this, wanted = request.columns](std::size_t split, const BatchSink& sink) {
                       return read_packed(splits_[split], types_, wanted, sink);
                     });
  }

 private:
  std::vector<DataType> types_;
  std::vector<SourceColumn> columns_;
  std::vector<std::string_view> splits_;
  std::size_t bytes_ = 0;
};

}  // namespace

bool read_packed(std::string_view bytes, std::span<const DataType> types,
                 std::span<const std::size_t> wanted, const BatchSink& sink) {
  BatchUnpacker unpacker(types);
  for (Batch batch; !bytes.empty();) {
    const Batch& all = unpacker.take(bytes);
    batch.rows = all.rows;
    batch.columns.clear();
    for (const std::size_t column : wanted) batch.columns.push_back(all.columns[column]);
    if (!sink(batch)) return false;
  }
  return true;
}

std::unique_ptr<Source> make_packed_source(const Schema& schema,
                                           std::span<const std::string_view> runs) {
  return std::make_unique<PackedSource>(schema, runs);
}

}  // namespace tallystick
