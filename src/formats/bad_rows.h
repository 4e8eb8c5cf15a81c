#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/query_context.h"
#include "io/file_system.h"

namespace tallystick {

/// "trips.csv, line 12". It counts the lines before `offset`, so it is for messages only.
[[nodiscard]] std::string place_in(const ReadableFile& file, const std::string& path,
                                   std::uint64_t offset, char line_end);

/// The rows of some text files that input_format_allow_errors_num lets a statement skip.
class BadRows {
 public:
  explicit BadRows(QueryContext& context) : context_(context) {}

  [[nodiscard]] bool may_skip() const {
    return context_.settings().input_format_allow_errors_num > 0;
  }

  /// Warns of the row at `offset`, once however often it is read. Throws, with its place, if there
  /// are too many or the error is none of a row. Threads may call it at once.
  void skip(const Error& error, const ReadableFile& file, const std::string& path,
            std::uint64_t offset, char line_end, std::string_view column = {});

 private:
  QueryContext& context_;
  std::mutex mutex_;
  std::uint64_t count_ = 0;
  std::map<std::string, std::map<std::uint64_t, std::uint64_t>> lines_;  ///< By path and offset.
};

}  // namespace tallystick
