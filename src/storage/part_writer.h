#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include "base/settings.h"
#include "catalog/table.h"

namespace tallystick {

/// Writes one part, as a Parquet file with a PartIndex in it. If it is destroyed before finish(),
/// nothing is left.
class PartWriter {
 public:
  PartWriter(const Definition& table, PartFolder& folder, std::size_t largest_blob,
             const Settings& settings);
  ~PartWriter();

  /// The rows `order` of what CodedRows::all() gave, which starts with the table's columns.
  /// `row_bytes` is about what a row takes there.
  void write(const Batch& rows, std::span<const std::uint32_t> order, std::size_t row_bytes);

  /// The caller gives it its partition, and says whether its keys are distinct.
  [[nodiscard]] std::shared_ptr<Part> finish();

 private:
  class File;
  std::unique_ptr<File> file_;
};

}  // namespace tallystick
