#include "formats/json/records.h"

#include "base/text.h"
#include "formats/range_scan.h"
#include "formats/text/record_block.h"
#include "io/text_file.h"

namespace tallystick {
namespace {

using Text = std::string_view;
constexpr std::uint64_t kSplitBytes = 1 << 20;
constexpr std::size_t kReadBytes = 128 << 10;
constexpr std::size_t kLongestRecord = 64 << 20;

/// A file from some offset on, of which as much is in memory as was needed.
class Cursor {
 public:
  Cursor(const ReadableFile& file, std::uint64_t offset) : file_(file), offset_(offset) {}

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool is_at_end() const { return offset_ == file_.size(); }

  /// The text up to the end that `find_end` sees in it, or else up to the end of the file.
  template <typename FindEnd>
  Text peek(FindEnd find_end) {
    std::size_t end = 0;
    while ((end = find_end(held_)) == Text::npos && offset_ + held_.size() < file_.size()) {
      if (held_.size() > kLongestRecord)
        fail(ErrorCode::kIncorrectData, "A row may have at most {} bytes.", kLongestRecord);
      room_.resize(std::min<std::uint64_t>(2 * held_.size() + kReadBytes, file_.size() - offset_));
      file_.read(offset_, room_);
      held_ = {room_.data(), room_.size()};
    }
    return held_.substr(0, end);
  }
  Text peek_line() {
    return peek(
        [](Text text) { return text.find('\n') == Text::npos ? Text::npos : text.find('\n') + 1; });
  }
  Text peek_blanks() {
    return peek([](Text text) { return text.find_first_not_of(" \t\r\n"); });
  }
  Text peek_byte() {
    return peek([](Text text) { return text.empty() ? Text::npos : 1; });
  }

  void skip(Text peeked) {
    held_.remove_prefix(peeked.size());
    offset_ += peeked.size();
  }

 private:
  const ReadableFile& file_;
  std::uint64_t offset_;
  Buffer<char> room_;
  Text held_;
};

/// Where the object that `text` starts with ends.
std::size_t end_of_object(Text text) {
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (is_in_string && c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (!is_in_string && c == '{') ++depth;
    if (!is_in_string && c == '}' && --depth == 0) return at + 1;
  }
  return Text::npos;
}

Text object_in(Text line) { return trim(line, " \t\r\n,"); }

bool has_an_object_a_line(const ReadableFile& file) {
  Cursor cursor(file, 0);
  cursor.skip(cursor.peek_blanks());
  if (cursor.peek_byte() != "{") return false;
  const Text first = cursor.peek(end_of_object);
  if (first.find('\n') != Text::npos) return false;
  cursor.skip(first);
  cursor.skip(cursor.peek([](Text text) { return text.find_first_not_of(" \t\r,"); }));
  return cursor.is_at_end() || cursor.peek_byte() == "\n";
}

/// Moves on to the next object among commas and the brackets of arrays. False at the end.
bool seek_object(Cursor& cursor, bool& is_in_array) {
  for (;;) {
    cursor.skip(cursor.peek_blanks());
    const Text next = cursor.peek_byte();
    if (next == "{") return true;
    if (next.empty() && is_in_array)
      fail(ErrorCode::kCannotParseInput, "The file is cut short: its array is never closed.");
    if (next.empty()) return false;
    if (next != "," && next != (is_in_array ? "]" : "["))
      fail(ErrorCode::kCannotParseInput,
           "A row must be a JSON object, but this one starts with {}.", excerpt(next));
    if (next != ",") is_in_array = !is_in_array;
    cursor.skip(next);
  }
}

template <typename Work>
auto placed(const Cursor& cursor, const ReadableFile& file, const std::string& path, Work work) {
  const auto message = [&](const Error& error) {
    return place_in(file, path, cursor.offset(), '\n') + ": " + error.what();
  };
  try {
    return work();
  } catch (const TypeWidened& error) {
    throw TypeWidened(error.code(), message(error));
  } catch (const Error& error) {
    throw Error(error.code(), message(error));
  }
}

}  // namespace

Records::Records(const FileSet& set, bool are_objects)
    : set_(set), are_objects_(are_objects), files_(set.paths.size()) {
  set.context.run_tasks(files_.size(), [&](std::size_t, std::size_t i) {
    const std::unique_ptr<ReadableFile> file = open_text(set.files, set.paths[i]);
    files_[i] = {file->version(), file->size(),
                 !are_objects || placed(Cursor(*file, 0), *file, set.paths[i],
                                        [&] { return has_an_object_a_line(*file); })};
    return true;
  });
}

std::size_t Records::part_count(std::size_t file) const {
  return files_[file].has_lines ? (files_[file].size + kSplitBytes - 1) / kSplitBytes : 1;
}

double Records::guess_rows(std::size_t file) const {
  return static_cast<double>(files_[file].size) / 150;
}

bool Records::read(FileSplit split, const std::function<void(Text)>& visit,
                   const std::function<bool()>& after_each) const {
  const std::string& path = set_.paths[split.file];
  const File& known = files_[split.file];
  const std::unique_ptr<ReadableFile> file = open_text(set_.files, path);
  check_unchanged(*file, known.version, path);
  const std::uint64_t begin = split.part * kSplitBytes;
  const std::uint64_t end =
      known.has_lines ? std::min(begin + kSplitBytes, known.size) : UINT64_MAX;
  count_bytes_read(std::min(end, known.size) - begin);

  // A line belongs to the part in which it starts.
  Cursor cursor(*file, std::max<std::uint64_t>(begin, 1) - 1);
  if (begin > 0)
    cursor.skip(cursor.peek([](Text text) {
      return text.find('\n') == Text::npos && text.size() <= kSplitBytes
                 ? Text::npos
                 : std::min(text.find('\n'), kSplitBytes) + 1;
    }));
  bool is_in_array = false;
  const auto take_next = [&] {
    if (known.has_lines ? cursor.offset() >= end : !seek_object(cursor, is_in_array)) return false;
    const Text whole = known.has_lines ? cursor.peek_line() : cursor.peek(end_of_object);
    Text record = are_objects_ ? object_in(whole) : whole;
    for (const char line_end : {'\n', '\r'})
      record.remove_suffix(record.ends_with(line_end) ? 1 : 0);
    if (!are_objects_ || !record.empty()) visit(record);
    cursor.skip(whole);
    return true;
  };
  while (placed(cursor, *file, path, take_next)) {
    if (!after_each()) return false;
  }
  return true;
}

std::unique_ptr<Scan> scan_records(const Records& records, std::span<const FileSplit> splits,
                                   std::vector<DataType> types,
                                   std::function<AddRecord()> make_adder) {
  return make_scan(splits.size(),
                   [&records, splits, types = std::move(types), make_adder = std::move(make_adder)](
                       std::size_t split, const BatchSink& sink) {
                     const AddRecord add = make_adder();
                     std::vector<Column> columns = columns_for(types);
                     Batch batch;
                     std::size_t bytes = 0;
                     const auto flush = [&] {
                       view_columns(columns, batch);
                       const bool wants_more = batch.rows == 0 || sink(batch);
                       for (Column& column : columns) column.clear();
                       batch.rows = bytes = 0;
                       return wants_more;
                     };
                     const auto visit = [&](Text record) {
                       add(record, columns);
                       ++batch.rows;
                       bytes += record.size();
                     };
                     return records.read(splits[split], visit, [&] {
                       return (batch.rows < kBatchRows && bytes < kSplitBytes) || flush();
                     }) && flush();
                   });
}

}  // namespace tallystick
