#include "formats/format.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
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
    {"JSONEachRow", "JSONLines", kOutputOnly, make_json_each_row_writer},
    {"PrettyCompact", "", kOutputOnly, make_pretty_writer},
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
  const std::string extension = to_lower(path.substr(std::min(path.rfind('.'), path.size())));
  for (const std::string_view other : {".gz", ".zst", ".bz2", ".xz", ".lz4", ".br", ".zip", ".xls",
                                       ".xlsx", ".ods", ".orc", ".avro", ".arrow"}) {
    if (extension == other) {
      fail(ErrorCode::kNotImplemented, "{}: {} files are not supported. Use Parquet, CSV or TSV.",
           printable(path), other);
    }
  }
  for (const auto& [known, name] : kExtensions) {
    if (extension == known) return &find_format(name);
  }
  return nullptr;
}

}  // namespace tallystick
