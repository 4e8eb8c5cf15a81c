#include "formats/json/records.h"

#include "base/text.h"
#include "formats/cursor.h"
#include "formats/range_scan.h"
#include "formats/read_ahead.h"
#include "formats/text/record_block.h"
#include "io/text_file.h"

namespace tallystick {
namespace {

using Text = std::string_view;
constexpr std::uint64_t kSplitBytes = 1 << 20;

Text object_in(Text line) {
  return line.starts_with('{') && line.ends_with("}\n") ? line : trim(line, " \t\r\n,");
}

/// Moves on to the next row among commas and the brackets of arrays. False at the end.
bool seek_row(Cursor& cursor, const JsonHeading& heading, bool& is_in_array) {
  for (;;) {
    cursor.skip(cursor.peek_blanks());
    const Text next = cursor.peek_byte();
    if (next == (heading.has_arrays ? "[" : "{")) return true;
    if (next == "]" && heading.is_document) return false;
    if (next.empty() && is_in_array)
      fail(ErrorCode::kCannotParseInput, "The file is cut short: its array is never closed.");
    if (next.empty()) return false;
    if (next != "," && next != (is_in_array ? "]" : "["))
      fail(ErrorCode::kCannotParseInput, "A row must be a JSON {}, but this one starts with {}.",
           heading.has_arrays ? "array" : "object", excerpt(next));
    if (next != ",") is_in_array = !is_in_array;
    cursor.skip(next);
  }
}

template <typename Work>
auto placed(const Cursor& cursor, const ReadableFile& file, const std::string& path, Work work) {
  return with_context(work, [&] { return place_in(file, path, cursor.offset(), '\n'); });
}

}  // namespace

Records::Records(const FileSet& set, bool are_objects)
    : set_(set), are_objects_(are_objects), files_(set.paths.size()) {
  set.for_each_file([&](std::size_t i) {
    const std::unique_ptr<ReadableFile> file = open_text(set.files, set.paths[i]);
    files_[i] = {file->version(), file->size(),
                 are_objects ? placed(Cursor(*file, 0), *file, set.paths[i],
                                      [&] { return read_heading(*file, set); })
                             : JsonHeading()};
  });
}

std::size_t Records::part_count(std::size_t file) const {
  return files_[file].heading.has_lines ? (files_[file].size + kSplitBytes - 1) / kSplitBytes : 1;
}

double Records::guess_rows(std::size_t file) const {
  return static_cast<double>(files_[file].size) / 150;
}

std::shared_ptr<const ReadableFile> Records::open(std::size_t file) const {
  std::unique_lock lock(mutex_);
  if (converted_.second && converted_.first == file) return converted_.second;
  lock.unlock();
  std::shared_ptr<const ReadableFile> opened = open_text(set_.files, set_.paths[file]);
  lock.lock();
  if (is_converted(*opened)) converted_ = {file, opened};
  return opened;
}

bool Records::read(FileSplit split, const std::function<void(Text)>& visit,
                   const std::function<bool()>& after_each) const {
  const std::string& path = set_.paths[split.file];
  const File& known = files_[split.file];
  const JsonHeading& heading = known.heading;
  const std::shared_ptr<const ReadableFile> file = open(split.file);
  check_unchanged(*file, known.version, path);
  const std::uint64_t begin = split.part * kSplitBytes;
  const std::uint64_t end =
      heading.has_lines ? std::min(begin + kSplitBytes, known.size) : UINT64_MAX;
  count_bytes_read(std::min(end, known.size) - begin);

  // A line belongs to the part in which it starts.
  Cursor cursor(*file, begin > heading.first_row ? begin - 1 : heading.first_row);
  if (begin > heading.first_row)
    cursor.skip(cursor.peek([](Text text) {
      return text.find('\n') == Text::npos && text.size() <= kSplitBytes
                 ? Text::npos
                 : std::min(text.find('\n'), kSplitBytes) + 1;
    }));
  bool is_in_array = heading.is_document;
  Buffer<char> room;
  const auto take_next = [&]() -> std::optional<Text> {
    if (heading.has_lines ? cursor.offset() >= end : !seek_row(cursor, heading, is_in_array))
      return std::nullopt;
    return heading.has_lines ? cursor.peek_line() : cursor.peek(end_of_row);
  };
  while (const std::optional<Text> whole = placed(cursor, *file, path, take_next)) {
    Text record = are_objects_ ? object_in(*whole) : *whole;
    for (const char line_end : {'\n', '\r'})
      record.remove_suffix(record.ends_with(line_end) ? 1 : 0);
    try {
      if (!are_objects_ || !record.empty())
        visit(heading.has_arrays ? as_object(record, heading.names, room) : record);
    } catch (const TypeWidened&) {
      placed(cursor, *file, path, [] { throw; });
    } catch (const Error& error) {
      set_.bad_rows->skip(error, *file, path, cursor.offset(), '\n');
    }
    cursor.skip(*whole);
    if (!after_each()) return false;
  }
  return true;
}

std::optional<Schema> Records::structure() const {
  const JsonHeading& heading = files_[0].heading;
  if (set_.request.structure || heading.type_names.empty()) return set_.request.structure;
  Schema schema;
  for (const std::string& type : heading.type_names)
    schema.push_back({heading.names[schema.size()], DataType::parse(type)});
  return schema;
}

std::unique_ptr<Scan> scan_records(const Records& records, std::span<const FileSplit> splits,
                                   std::vector<DataType> types,
                                   std::function<AddRecord()> make_adder) {
  auto scan = make_scan(splits.size(), [&records, splits, types = std::move(types),
                                        make_adder = std::move(make_adder)](std::size_t split,
                                                                            const BatchSink& sink) {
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
  return with_text_read_ahead(std::move(scan), records.set(), splits, kSplitBytes);
}

}  // namespace tallystick
