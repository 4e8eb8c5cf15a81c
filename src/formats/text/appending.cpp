#include "formats/text/appending.h"

#include <algorithm>

#include <fmt/format.h>
#include "base/text.h"
#include "formats/text/layout.h"
#include "formats/text/record_block.h"
#include "io/text_file.h"

namespace tallystick {
namespace {

constexpr std::size_t kSampleBytes = 16 << 10;

/// Empty if nothing is amiss.
std::string mismatch(const FileSet& set, const Schema& schema) {
  const std::unique_ptr<ReadableFile> file = open_text(set.files, set.paths[0]);
  std::string first_byte(1, 0);
  set.files.open(set.paths[0])->read(0, first_byte);
  if (first_byte == "\xFF" || first_byte == "\xFE") return "it is UTF-16";

  const Layout layout = detect_layout(*file, set, kSampleBytes);
  const std::string& given = set.context.settings().format_csv_delimiter;
  const char delimiter =
      set.format.family == FormatFamily::kTabSeparated ? '\t' : (given.empty() ? ',' : given[0]);
  const std::vector<std::string>& fields = layout.first_fields;
  if (layout.dialect.line_end != '\n') return "its lines end with CR alone";
  if (fields.size() > 1 && layout.dialect.delimiter != delimiter) {
    return fmt::format("its separator is {}, and format_csv_delimiter does not say so",
                       excerpt({&layout.dialect.delimiter, 1}));
  }
  if (fields.size() != schema.size())
    return fmt::format("it has {} columns, and the rows have {}", fields.size(), schema.size());
  for (std::size_t i = 0; layout.first_row != FirstRow::kData && i < fields.size(); ++i) {
    const auto is_named = [&](const std::string& field) {
      return equal_ignoring_case(field, schema[i].name);
    };
    if (!is_named(fields[i]) && std::ranges::any_of(fields, is_named)) {
      return fmt::format("the column {} would land under {}", excerpt(schema[i].name),
                         excerpt(fields[i]));
    }
  }
  return {};
}

}  // namespace

void check_appendable(const FileSet& set, const Schema& schema) {
  if (set.format.family == FormatFamily::kWholeLines) return;
  if (set.format.family == FormatFamily::kJsonRows) {
    const std::unique_ptr<ReadableFile> file = set.files.open(set.paths[0]);
    std::string start(std::min<std::uint64_t>(kSampleBytes, file->size()), 0);
    file->read(0, start);
    if (trim(start).starts_with(set.format.has_arrays ? '[' : '{')) return;
    fail(ErrorCode::kCannotWriteFile,
         "The rows cannot be added to {}: it does not start with a JSON object.",
         printable(set.paths[0]));
  }
  try {
    if (const std::string reason = mismatch(set, schema); !reason.empty()) {
      fail(ErrorCode::kCannotWriteFile, "The rows cannot be added to {}: {}.",
           printable(set.paths[0]), reason);
    }
  } catch (const TextError& error) {
    fail(error.code(), "The rows cannot be added to {}. {}", printable(set.paths[0]), error.what());
  }
}

}  // namespace tallystick
