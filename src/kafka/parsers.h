#pragma once

#include "base/query_context.h"
#include "column/column.h"
#include "formats/format.h"

namespace tallystick::kafka {

/// Reads each message by itself, so that a bad one cannot spoil its neighbours. It belongs to one
/// thread.
class MessageParser {
 public:
  virtual ~MessageParser() = default;

  /// Appends the rows of a padded message, and returns their number. If it throws, the columns may
  /// have more values than before, and not equally many.
  virtual std::size_t parse(std::string_view message, std::span<Column> columns) = 0;
};

/// Throws if the format cannot give these columns. They must outlive the result.
[[nodiscard]] std::unique_ptr<MessageParser> make_parser(const Format& format,
                                                         const Schema& columns,
                                                         QueryContext& context);

}  // namespace tallystick::kafka
