#pragma once

#include <functional>

#include "column/value_printer.h"
#include "formats/format.h"

namespace tallystick {

/// A format that is a fixed frame around the cells of each row.
struct LineStyle {
  using AppendText = void (*)(std::string_view, std::string&);

  AppendText append_text;  ///< For strings, and for the names and types of a header.
  std::string_view null;
  Notation notation = Notation::kPlain;
  bool quotes_others = false;  ///< Dates, arrays and the like pass through `append_text` too.
  bool quotes_all = false;     ///< So do numbers.
                               /// What stands before each cell, and after the last.
  std::vector<std::string> joints;

  std::string head;
  /// Gives what stands before a row, which is counted from 0. May be empty.
  std::function<std::string(std::uint64_t row)> before_row;
  /// Nothing if the format has no place for totals.
  std::optional<std::string> before_totals;
  /// May be empty.
  std::function<std::string(std::uint64_t rows, bool has_totals)> tail;
};

[[nodiscard]] inline bool is_right_aligned(const DataType& type) {
  return (type.is_number() && type.id != TypeId::kBool) || type.is_temporal() ||
         type.is_decimal() || type.is_wide_integer();
}

[[nodiscard]] std::vector<std::string> joints_between(const std::string& first,
                                                      const std::string& delimiter,
                                                      const std::string& last,
                                                      const Schema& schema);

[[nodiscard]] std::unique_ptr<Writer> make_line_writer(const WriterTarget& target, LineStyle style);

}  // namespace tallystick
