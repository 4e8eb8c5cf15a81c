// CSV or TSV files as one table: their columns matched, and their types declared or inferred.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "base/text.h"
#include "formats/column_matcher.h"
#include "formats/text/given_text.h"
#include "formats/text/layout.h"
#include "formats/text/text_scan.h"
#include "io/text_file.h"

namespace tallystick {
namespace {

// Types are inferred from the start of the first few files. The scan checks all the rest.
constexpr std::size_t kSampledFiles = 8;
constexpr std::size_t kSampleBytes = 128 << 10;
constexpr std::size_t kLayoutBytes = 16 << 10;
constexpr std::size_t kLayoutBytesOfLaterFiles = 2 << 10;
/// After this many restarts, one pass over all rows fixes all types.
constexpr std::size_t kMostRestarts = 2;

using ColumnList = std::span<const std::size_t>;

class TextTable final : public FileTable {
 public:
  explicit TextTable(const FileSet& set)
      : set_(set), structure_(set.request.structure), files_(set.paths.size()) {
    const std::vector<Layout> layouts = detect_layouts();
    if (!structure_ && !layouts[0].type_names.empty()) take_structure(layouts[0]);
    match_columns(layouts);
    take_sample();
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] std::size_t part_count(std::size_t file) const override {
    return files_[file].part_count();
  }
  [[nodiscard]] double guess_rows(std::size_t file) const override {
    constexpr double kRowsPerPart = 4000;
    return static_cast<double>(part_count(file)) * kRowsPerPart;
  }

  void settle(ColumnList columns) override {
    std::vector<std::size_t> open;
    for (const std::size_t column : columns) {
      if (!inferred_[column].has_seen_all && !form_of(column).doubt.empty()) open.push_back(column);
    }
    if (restarts_ > kMostRestarts) {
      survey(std::exchange(scanned_, {}), false);
    }
    survey(open, true);
    for (const std::size_t column : columns) describe(column);
  }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request,
                                           std::span<const FileSplit> splits) override {
    TextScanPlan plan{set_, files_, splits};
    for (const std::size_t column : request.columns)
      plan.columns.push_back({column, columns_[column].name, form_of(column)});
    scanned_ = request.columns;
    plan.given = plan.columns.size();
    // So that each query of the files skips the same rows.
    for (std::size_t i = 0; structure_ && set_.bad_rows->may_skip() && i < columns_.size(); ++i) {
      if (std::ranges::count(scanned_, i) == 0)
        plan.columns.push_back({i, columns_[i].name, form_of(i)});
    }
    if (!structure_) {
      plan.widen = [this](std::size_t column, const Witness& value) {
        const std::scoped_lock lock(mutex_);
        ++restarts_;
        inferred_[column].evidence.add(value.text, value.file, value.offset);
        return form_of(column);
      };
    }
    return make_text_scan(std::move(plan));
  }

  // Only the split before can tell where a record starts.
  [[nodiscard]] Sharing sharing() const override { return Sharing::kByFile; }

  void pack(std::span<const std::size_t> files, ColumnList columns, Packer& out) const override {
    GivenText given{.is_inferred = !structure_};
    for (const std::size_t file : files) given.files.push_back(files_[file]);
    for (const std::size_t column : columns)
      given.columns.push_back({column, columns_[column].name, form_of(column)});
    given.pack(out);
  }

 private:
  struct Inferred {
    Evidence evidence;
    bool has_seen_all = false;
  };

  /// Runs `work(file)` on an open file, and adds the place to its TextError.
  template <typename Work>
  void with_file(std::size_t number, Work work) {
    const std::unique_ptr<ReadableFile> file = open_text(set_.files, set_.paths[number]);
    try {
      work(*file);
    } catch (const TextError& error) {
      fail(error.code(), "{}: {}",
           place_in(*file, set_.paths[number], error.offset(), files_[number].dialect.line_end),
           error.what());
    }
  }

  std::vector<Layout> detect_layouts() {
    std::vector<Layout> layouts(files_.size());
    set_.for_each_file([&](std::size_t i) {
      with_file(i, [&](const ReadableFile& file) {
        layouts[i] =
            detect_layout(file, set_, i < kSampledFiles ? kLayoutBytes : kLayoutBytesOfLaterFiles);
        files_[i] = {file.version(), file.size(), layouts[i].dialect};
      });
    });
    // A file that is unclear goes by the others.
    const auto has = [&](FirstRow kind) {
      return std::ranges::find(layouts, kind, &Layout::first_row) != layouts.end();
    };
    const bool has_headers = has(FirstRow::kHeader);
    if (!has_headers && !has(FirstRow::kData) && set_.request.format == nullptr) {
      const std::string_view name = set_.format.name;
      fail(
          ErrorCode::kCannotInferStructure,
          "{}: the first row, {}, is ambiguous: it may be a header or data. Name the format, as in "
          "file(..., '{}WithNames') for a header or file(..., '{}') for data.",
          printable(set_.paths[0]),
          excerpt(fmt::format("{}", fmt::join(layouts[0].first_fields, ", "))), name, name);
    }
    for (Layout& layout : layouts) {
      if (layout.first_row == FirstRow::kUnclear)
        layout.first_row = has_headers ? FirstRow::kHeader : FirstRow::kData;
    }
    return layouts;
  }

  void take_structure(const Layout& layout) {
    if (layout.type_names.size() != layout.first_fields.size()) {
      fail(ErrorCode::kIncorrectData, "{}: the header has {} names but {} types.",
           printable(set_.paths[0]), layout.first_fields.size(), layout.type_names.size());
    }
    Schema& structure = structure_.emplace();
    for (std::size_t i = 0; i < layout.type_names.size(); ++i) {
      structure.push_back({layout.first_fields[i], DataType::parse(layout.type_names[i])});
    }
  }

  void match_columns(std::span<const Layout> layouts) {
    ColumnMatcher matcher(structure_);
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const Layout& layout = layouts[i];
      const bool has_header = layout.first_row == FirstRow::kHeader;
      if (!structure_ && layout.first_row != layouts[0].first_row) {
        fail(ErrorCode::kCannotInferStructure,
             "{} has a header, but {} has none. Give a structure to read both.",
             printable(set_.paths[has_header ? i : 0]), printable(set_.paths[has_header ? 0 : i]));
      }
      std::vector<std::string> names = layout.first_fields;
      if (!has_header && structure_) {
        names.assign(matcher.names().begin(), matcher.names().end());
      } else if (!has_header) {
        names.assign(layouts[0].first_fields.size(), "");
      }
      files_[i].first_row = has_header ? layout.after_header : layout.start;
      files_[i].width = names.size();
      files_[i].positions = matcher.add_file(names);
    }
    for (const std::string& name : matcher.names()) {
      const std::size_t number = columns_.size();
      SourceColumn& column = columns_.emplace_back(name);
      if (!structure_) continue;
      column.type = (*structure_)[number].type;
      const auto lacks = [&](const TextFile& file) { return !file.position_of(number); };
      const std::size_t first = std::ranges::find_if(files_, lacks) - files_.begin();
      if (first < files_.size() && (!column.type.nullable || std::ranges::all_of(files_, lacks))) {
        column.refusal = missing_column(name, set_.paths[first], layouts[first].first_fields);
      }
    }
    inferred_.resize(columns_.size());
  }

  void take_sample() {
    std::vector<std::size_t> all(columns_.size());
    std::iota(all.begin(), all.end(), 0);
    RecordBlock block(set_.context.settings());
    bool has_seen_all = files_.size() <= kSampledFiles;
    for (std::size_t i = 0; i < std::min(files_.size(), kSampledFiles); ++i) {
      const TextFile& text = files_[i];
      with_file(i, [&](const ReadableFile& file) {
        check_unchanged(file, text.version, set_.paths[i]);
        block.load(file, text.first_row, text.first_row + kSampleBytes / (i + 1), text.dialect);
        has_seen_all = block.cut(text.first_row) == text.size && has_seen_all;
        const Grid grid = block.grid(text.width, [&](const Error& error, std::uint64_t offset) {
          set_.bad_rows->skip(error, file, set_.paths[i], offset, text.dialect.line_end);
        });
        for (const std::size_t column : all)
          gather(grid, block, i, column, inferred_[column].evidence);
      });
      conventions_.has_semicolons = conventions_.has_semicolons || text.dialect.delimiter == ';';
    }
    const Settings& settings = set_.context.settings();
    conventions_.decimal_mark = settings.input_format_decimal_separator[0];
    conventions_.dates = date_order_of(settings);
    for (const std::size_t column : all) {
      inferred_[column].has_seen_all = has_seen_all;
      if (!columns_[column].type.is_string()) inferred_[column].evidence.tell(conventions_);
    }
    for (const std::size_t column : all) columns_[column].type = form_of(column).type;
  }

  template <typename Block>
  void gather(const Grid& grid, const Block& block, std::size_t file, std::size_t column,
              Evidence& evidence) const {
    const std::optional<std::size_t> position = files_[file].position_of(column);
    std::string room;
    for (std::size_t row = 0; position && row < grid.rows && !evidence.is_text(); ++row) {
      const std::string_view raw = grid.field(row, *position);
      if (raw.empty() || (row > 0 && raw == grid.field(row - 1, *position))) continue;
      evidence.add(read_field(raw, files_[file].dialect, room).text, file, block.offset_of(raw));
    }
  }

  /// Gathers evidence from all rows, or with `until_clear` only until no doubt is left.
  void survey(ColumnList columns, bool until_clear) {
    if (columns.empty()) return;
    std::vector<FileSplit> splits;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      for (std::size_t part = 0; part < part_count(file); ++part) splits.push_back({file, part});
    }
    RecordStarts starts(splits.size());
    std::vector<BlockReader> readers;
    for (std::size_t i = 0; i < set_.context.thread_count(); ++i)
      readers.emplace_back(set_, files_, splits, starts);
    set_.context.run_tasks(splits.size(), [&](std::size_t worker, std::size_t split) {
      const Grid grid = readers[worker].read(split);
      bool has_doubt = false;
      for (const std::size_t column : columns) {
        Evidence evidence;
        gather(grid, readers[worker], splits[split].file, column, evidence);
        const std::scoped_lock lock(mutex_);
        inferred_[column].evidence.merge(evidence);
        has_doubt = has_doubt || !form_of(column).doubt.empty();
      }
      return has_doubt || !until_clear;
    });
    for (const std::size_t column : columns) inferred_[column].has_seen_all = true;
  }

  [[nodiscard]] TypeGuess form_of(std::size_t column) const {
    TypeGuess guess = inferred_[column].evidence.guess(conventions_);
    if (!structure_) return guess;
    // Under a declared type, only the spelling is inferred.
    const DataType& type = (*structure_)[column].type;
    if (guess.type.is_string())
      guess.spelling = inferred_[column].evidence.likely_spelling(conventions_);
    const bool is_spelled = type.is_temporal() || type.is_float() || type.is_decimal();
    return {type, guess.spelling, is_spelled ? guess.doubt : ""};
  }

  void describe(std::size_t number) {
    if (structure_) return;
    SourceColumn& column = columns_[number];
    const TypeGuess guess = form_of(number);
    const Witness& witness = inferred_[number].evidence.witness();
    const bool is_described = column.type == guess.type && !column.note.empty();
    column.type = guess.type;
    column.is_unclear = guess.is_unclear;
    if (!guess.type.is_string()) {
      column.note.clear();
    } else if (!guess.doubt.empty()) {
      column.note =
          fmt::format("The column {} is text because {}", printable(column.name), guess.doubt);
    } else if (!is_described) {
      with_file(witness.file, [&](const ReadableFile& file) {
        column.note = fmt::format("The column {} is text because of {} ({}).",
                                  printable(column.name), excerpt(witness.text),
                                  place_in(file, set_.paths[witness.file], witness.offset,
                                           files_[witness.file].dialect.line_end));
      });
    }
  }

  const FileSet& set_;
  std::optional<Schema> structure_;
  std::vector<TextFile> files_;
  std::vector<SourceColumn> columns_;
  Conventions conventions_;
  std::vector<std::size_t> scanned_;

  std::mutex mutex_;
  std::vector<Inferred> inferred_;
  std::size_t restarts_ = 0;
};

}  // namespace

std::unique_ptr<FileTable> make_text_table(const FileSet& set) {
  return std::make_unique<TextTable>(set);
}

}  // namespace tallystick
