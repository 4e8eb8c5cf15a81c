#include "formats/generated_sources.h"

#include <numeric>

#include "base/query_context.h"
#include "formats/range_scan.h"

namespace tallystick {
namespace {

class NumbersSource final : public Source {
 public:
  NumbersSource(std::uint64_t first, std::uint64_t count) : first_(first), count_(count) {}

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return {&column_, 1}; }
  [[nodiscard]] double guess_rows() const override { return static_cast<double>(count_); }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_range_scan(count_, std::vector(request.columns.size(), column_.type),
                           [this](std::uint64_t first, std::size_t count, std::span<Column> out) {
                             for (Column& column : out) {
                               auto* numbers = column.overwrite<std::uint64_t>(count);
                               std::iota(numbers, numbers + count, first_ + first);
                               count_bytes_read(count * sizeof(*numbers));
                             }
                           });
  }

 private:
  std::uint64_t first_;
  std::uint64_t count_;
  SourceColumn column_{"number", TypeId::kUInt64};
};

class RowsSource final : public Source {
 public:
  RowsSource(const Schema& schema, RowStore rows) : rows_(std::move(rows)) {
    for (const Field& field : schema) columns_.push_back({field.name, field.type});
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return static_cast<double>(rows_.size()); }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    std::vector<DataType> types;
    types.reserve(request.columns.size());
    for (const std::size_t column : request.columns) types.push_back(columns_[column].type);
    return make_range_scan(rows_.size(), std::move(types),
                           [this, wanted = request.columns](std::uint64_t first, std::size_t count,
                                                            std::span<Column> out) {
                             for (std::size_t i = 0; i < out.size(); ++i) {
                               out[i].clear();
                               out[i].append(rows_.columns()[wanted[i]].view().slice(first, count));
                             }
                           });
  }

 private:
  std::vector<SourceColumn> columns_;
  RowStore rows_;
};

}  // namespace

std::unique_ptr<Source> make_numbers_source(std::uint64_t first, std::uint64_t count) {
  return std::make_unique<NumbersSource>(first, count);
}

std::unique_ptr<Source> make_rows_source(const Schema& schema, RowStore rows) {
  return std::make_unique<RowsSource>(schema, std::move(rows));
}

}  // namespace tallystick
