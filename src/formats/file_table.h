#pragma once

#include <string>
#include <vector>

#include "formats/bad_rows.h"
#include "formats/file_source.h"

namespace tallystick {

class Packer;
class Unpacker;

struct FileSet {
  ReadableFiles& files;
  QueryContext& context;
  std::vector<std::string> paths;
  const Format& format;
  FileRequest request;
  std::shared_ptr<BadRows> bad_rows = std::make_shared<BadRows>(context);

  /// Calls `work` with the number of each file, on as many threads as suits them.
  void for_each_file(const std::function<void(std::size_t)>& work) const;
};

/// A row group, or a range of bytes.
struct FileSplit {
  std::size_t file;
  std::size_t part;
};

/// What file() needs from a format that it can read.
class FileTable {
 public:
  virtual ~FileTable() = default;

  /// As in Source.
  [[nodiscard]] virtual std::span<const SourceColumn> columns() const = 0;
  virtual void restart() {}
  virtual void settle(std::span<const std::size_t> /*columns*/) {}

  [[nodiscard]] virtual std::size_t part_count(std::size_t file) const = 0;
  [[nodiscard]] virtual double guess_rows(std::size_t file) const = 0;
  /// `splits` has all the parts of some files, in order, and outlives the scan.
  [[nodiscard]] virtual std::unique_ptr<Scan> scan(const ScanRequest& request,
                                                   std::span<const FileSplit> splits) = 0;

  /// How other processes can read the files, with the types that they have here.
  enum class Sharing : std::uint8_t { kNone, kByFile, kByPart };
  [[nodiscard]] virtual Sharing sharing() const { return Sharing::kNone; }
  /// Writes what another process needs to read these columns of these files.
  virtual void pack(std::span<const std::size_t> /*files*/,
                    std::span<const std::size_t> /*columns*/, Packer& /*out*/) const {}
};

[[nodiscard]] std::unique_ptr<FileTable> make_parquet_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_text_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_json_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_lines_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_values_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_native_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_row_binary_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_arrow_table(const FileSet& set);
[[nodiscard]] std::unique_ptr<FileTable> make_orc_table(const FileSet& set);

/// The table of `set`, which has the packed files. A value that does not fit throws TypeWidened.
[[nodiscard]] std::unique_ptr<FileTable> unpack_text_table(const FileSet& set, Unpacker& in);
[[nodiscard]] std::unique_ptr<FileTable> unpack_json_table(const FileSet& set, Unpacker& in);

/// Throws if `file` was written since it had `version`.
void check_unchanged(const ReadableFile& file, std::uint64_t version, const std::string& path);

}  // namespace tallystick
