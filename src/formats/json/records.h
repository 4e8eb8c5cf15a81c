#pragma once

#include <mutex>

#include <functional>

#include "column/column.h"
#include "formats/file_table.h"
#include "formats/json/heading.h"

namespace tallystick {

/// The lines of some text files, or their JSON objects.
class Records {
 public:
  Records(const FileSet& set, bool are_objects);

  [[nodiscard]] const FileSet& set() const { return set_; }
  /// The one that was given, or else that of the first file's heading.
  [[nodiscard]] std::optional<Schema> structure() const;

  /// Only a file with one record on each line has more than one part.
  [[nodiscard]] std::size_t part_count(std::size_t file) const;
  [[nodiscard]] double guess_rows(std::size_t file) const;
  [[nodiscard]] std::uint64_t version(std::size_t file) const { return files_[file].version; }

  /// Calls `visit` with each record, in padded memory, and hands its errors to BadRows.
  /// Stops when `after_each` returns false.
  bool read(FileSplit split, const std::function<void(std::string_view record)>& visit,
            const std::function<bool()>& after_each) const;

 private:
  struct File {
    std::uint64_t version = 0;
    std::uint64_t size = 0;
    JsonHeading heading;
  };

  [[nodiscard]] std::shared_ptr<const ReadableFile> open(std::size_t file) const;

  const FileSet& set_;
  bool are_objects_;
  std::vector<File> files_;
  /// The latest file that had to be converted, with its number, for its further parts.
  mutable std::pair<std::size_t, std::shared_ptr<const ReadableFile>> converted_;
  mutable std::mutex mutex_;
};

/// Runs `work`, and puts what `context` gives in front of the message of its error.
template <typename Work, typename Context>
auto with_context(const Work& work, const Context& context) {
  try {
    return work();
  } catch (const TypeWidened& error) {
    throw TypeWidened(error.code(), context() + ": " + error.what());
  } catch (const Error& error) {
    throw Error(error.code(), context() + ": " + error.what());
  }
}

/// A scan in which `make_adder` gives, for each split, what adds a record to the columns.
using AddRecord = std::function<void(std::string_view record, std::span<Column> columns)>;
[[nodiscard]] std::unique_ptr<Scan> scan_records(const Records& records,
                                                 std::span<const FileSplit> splits,
                                                 std::vector<DataType> types,
                                                 std::function<AddRecord()> make_adder);

}  // namespace tallystick
