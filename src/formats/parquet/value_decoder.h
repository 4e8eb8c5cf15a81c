#pragma once

#include <parquet/platform.h>
#include <parquet/type_fwd.h>
#include <parquet/types.h>

#include <memory>
#include <optional>
#include <span>

#include "column/column.h"

namespace tallystick {

/// The type that a column is read as, or nothing if it is one that we cannot read.
[[nodiscard]] std::optional<DataType> type_of(const parquet::ColumnDescriptor& column);

/// Decodes the values of pages that hold no dictionary codes: plain strings itself, and the rest
/// through Arrow.
class ValueDecoder {
 public:
  [[nodiscard]] static std::unique_ptr<ValueDecoder> make(const parquet::ColumnDescriptor& column,
                                                          arrow::MemoryPool& pool);
  virtual ~ValueDecoder() = default;

  /// The page has at most `count` values.
  virtual void start(parquet::Encoding::type encoding, std::span<const std::uint8_t> bytes,
                     int count) = 0;
  /// Overwrites `out` with the next values. Strings hold until the next call, and while the page
  /// does. Throws if a value is outside its type.
  virtual void read(std::size_t count, Column& out) = 0;
};

}  // namespace tallystick
