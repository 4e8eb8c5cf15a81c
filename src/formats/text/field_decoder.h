#pragma once

#include <memory>

#include "base/key_table.h"
#include "column/column.h"
#include "formats/text/evidence.h"
#include "formats/text/record_block.h"

namespace tallystick {

/// Turns one column of a text file into vectors. While its fields repeat, each distinct one is
/// parsed once and the rows get dictionary codes. It belongs to one thread.
class FieldDecoder {
 public:
  FieldDecoder(const TypeGuess& form, bool is_inferred, const Dialect& dialect,
               const Settings& settings);

  /// Holds until the next call, and while the grid does. Throws RowError.
  [[nodiscard]] Vector decode(const Grid& grid, std::size_t column);
  /// For a file that lacks the column.
  [[nodiscard]] Vector nulls(std::size_t rows) const {
    return null_.view().repeated(rows, null_id_);
  }

 private:
  Vector decode_to_codes(const Grid& grid, std::size_t column);
  template <typename T>
  void decode_flat(const Grid& grid, std::size_t column);
  /// Sets row `at` of `out`. An error is about `row`.
  template <typename T>
  void convert(std::string_view raw, Column& out, std::size_t at, std::size_t row);

  DataType type_;
  bool is_inferred_;
  bool is_strict_;
  bool fills_gaps_;
  bool parses_short_numbers_;
  Dialect dialect_;
  ValueParser parser_;
  std::string room_;

  std::unique_ptr<StringTable> fields_;  ///< Dropped once there are too many.
  std::size_t entry_bytes_ = 0;
  Column entries_;
  std::uint64_t dictionary_id_ = new_dictionary_id();
  Buffer<Code> codes_{kBatchRows};
  Column flat_;
  Column null_;
  std::uint64_t null_id_ = new_dictionary_id();
};

}  // namespace tallystick
