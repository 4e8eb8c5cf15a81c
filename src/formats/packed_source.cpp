#include "formats/packed_source.h"

#include "column/packed_rows.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

class PackedSource final : public Source {
 public:
  PackedSource(const Schema& schema, std::vector<std::vector<std::string_view>> splits)
      : types_(types_of(schema)), splits_(std::move(splits)) {
    for (const Field& field : schema) columns_.push_back({field.name, field.type});
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return 0; }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_scan(splits_.size(),
                     [this, wanted = request.columns](std::size_t split, const BatchSink& sink) {
                       return std::ranges::all_of(splits_[split], [&](std::string_view run) {
                         return read_packed(run, types_, wanted, sink);
                       });
                     });
  }

 private:
  std::vector<DataType> types_;
  std::vector<SourceColumn> columns_;
  std::vector<std::vector<std::string_view>> splits_;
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
                                           std::vector<std::vector<std::string_view>> splits) {
  return std::make_unique<PackedSource>(schema, std::move(splits));
}

}  // namespace tallystick
