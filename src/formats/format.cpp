#include "formats/format.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "formats/compression.h"
#include "formats/writers.h"

namespace tallystick {
namespace {

using enum FormatFamily;

class NullWriter final : public Writer {
 public:
  void write(const Batch&) override {}
  void finish() override {}
};

std::unique_ptr<Writer> make_null_writer(const WriterTarget&) {
  return std::make_unique<NullWriter>();
}

constexpr auto kFormats = std::to_array<Format>({
    {"CSV", "", kCsv, make_csv_writer},
    {"CSVWithNames", "", kCsv, make_csv_writer, 1},
    {"CSVWithNamesAndTypes", "", kCsv, make_csv_writer, 2},
    {"TabSeparated", "TSV", kTabSeparated, make_tab_separated_writer},
    {"TabSeparatedWithNames", "TSVWithNames", kTabSeparated, make_tab_separated_writer, 1},
    {"TabSeparatedWithNamesAndTypes", "TSVWithNamesAndTypes", kTabSeparated,
     make_tab_separated_writer, 2},
    {"TabSeparatedRaw", "TSVRaw", kTabSeparated, make_tab_separated_writer, 0, true},
    {"Parquet", "", kParquet, make_parquet_writer},
    {"JSONEachRow", "JSONLines", kJsonRows, make_json_each_row_writer},
    {"LineAsString", "", kWholeLines, make_tab_separated_writer, 0, true},
    {"JSON", "", kOutputOnly, make_json_writer},
    {"JSONCompact", "", kOutputOnly, make_json_compact_writer},
    {"JSONCompactEachRow", "", kOutputOnly, make_json_arrays_writer},
    {"JSONCompactEachRowWithNames", "", kOutputOnly, make_json_arrays_writer, 1},
    {"JSONCompactEachRowWithNamesAndTypes", "", kOutputOnly, make_json_arrays_writer, 2},
    {"Values", "", kOutputOnly, make_values_writer},
    {"TSKV", "", kOutputOnly, make_key_value_writer},
    {"Markdown", "MD", kOutputOnly, make_markdown_writer},
    {"Vertical", "", kOutputOnly, make_vertical_writer},
    {"Pretty", "PrettyNoEscapes", kOutputOnly, make_ruled_writer},
    {"PrettyCompact", "PrettyCompactNoEscapes", kOutputOnly, make_pretty_writer},
    {"Null", "", kOutputOnly, make_null_writer},
});

constexpr auto kExtensions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".csv", "CSV"},
    {".tsv", "TSV"},
    {".tab", "TSV"},
    {".parquet", "Parquet"},
    {".json", "JSONEachRow"},
    {".jsonl", "JSONEachRow"},
    {".ndjson", "JSONEachRow"},
    {".md", "Markdown"},
});

}  // namespace

std::span<const Format> formats() { return kFormats; }

const Format& find_format(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Format& format : kFormats) {
    for (const std::string_view candidate : {format.name, format.alias}) {
      if (candidate.empty()) continue;
      if (equal_ignoring_case(candidate, name)) return format;
      names.push_back(candidate);
    }
  }
  fail(ErrorCode::kUnknownFormat, "The format {} is unknown or not supported.{}", excerpt(name),
       suggestion(name, names));
}

const Format* format_of_path(std::string_view path) {
  const std::string_view name = without_compression(path);
  const std::string extension = to_lower(name.substr(std::min(name.rfind('.'), name.size())));
  for (const std::string_view other :
       {".zip", ".tar", ".xls", ".xlsx", ".ods", ".orc", ".avro", ".arrow"}) {
    if (extension == other) {
      fail(ErrorCode::kNotImplemented,
           "{}: {} files are not supported. Use Parquet, CSV, TSV or JSON lines.", printable(path),
           other);
    }
  }
  for (const auto& [known, format] : kExtensions) {
    if (extension == known) return &find_format(format);
  }
  return nullptr;
}

}  // namespace tallystick
