// Parquet files as one table: their columns matched and widened, and a row group for a split.

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "column/encoding.h"
#include "formats/column_matcher.h"
#include "formats/file_table.h"
#include "formats/parquet/chunk_reader.h"
#include "formats/parquet/nested_reader.h"
#include "formats/parquet/parquet_file.h"
#include "functions/cast.h"
#include "functions/evaluator.h"

namespace tallystick {
namespace {

/// What is kept of a footer. The readers parse it again, so that many files need little memory.
struct FileOutline {
  std::uint64_t version = 0;
  std::size_t row_groups = 0;
  std::int64_t rows = 0;
  std::vector<StoredColumn> columns;
  std::vector<std::size_t> positions;  ///< In `columns`, of each column of the table.

  [[nodiscard]] const StoredColumn* find(std::size_t column) const {
    const bool is_there = column < positions.size() && positions[column] != ColumnMatcher::kAbsent;
    return is_there ? &columns[positions[column]] : nullptr;
  }
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> result;
    result.reserve(columns.size());
    for (const StoredColumn& column : columns) result.push_back(column.name);
    return result;
  }
};

/// Tuples are widened by position, which is right only if their fields have the same names.
bool have_same_fields(const DataType& left, const DataType& right) {
  return left.field_names == right.field_names &&
         std::ranges::equal(left.parts, right.parts, have_same_fields);
}

struct ParquetPlan {
  const FileSet& set;
  std::span<const FileOutline> outlines;
  std::span<const SourceColumn> columns;
  ScanRequest request;
  std::span<const FileSplit> splits;
};

class RowGroupReader final : public SplitReader {
 public:
  explicit RowGroupReader(const ParquetPlan& plan)
      : plan_(plan), settings_(plan.set.context.settings()) {
    for (const std::size_t column : plan.request.columns)
      inputs_.emplace_back(plan.columns[column], settings_);
    batch_.columns.resize(inputs_.size());
  }

  bool read(std::size_t split, const BatchSink& sink) override {
    const auto [file, part] = plan_.splits[split];
    if (file != file_number_) enter(file);
    std::int64_t left = 0;
    located(part, [&] { left = open(static_cast<int>(part)); });
    for (row_ = 0; left > 0; left -= static_cast<std::int64_t>(batch_.rows), row_ += batch_.rows) {
      located(part, [&] { fill_batch(left); });
      if (!sink(batch_)) return false;
    }
    return true;
  }

 private:
  struct Input {
    Input(const SourceColumn& wanted, const Settings& settings) : column(wanted), chunk(settings) {}

    const SourceColumn& column;
    int leaf = -1;  ///< Of this file, if it has values for the column.
    DataType stored_type;
    ChunkReader chunk;
    const StoredColumn* outline = nullptr;
    std::optional<NestedReader> nested;  ///< In place of `chunk`.
    ExpressionPtr value;  ///< From the stored type to the column's. Its input is the column 0.
    std::optional<Evaluator> evaluator;
    Batch stored{0, {Vector()}};
  };

  template <typename Work>
  void located(std::size_t part, Work work) {
    try {
      work();
    } catch (const RowError& error) {
      rethrow_at(place(part, fmt::format(", row {}", row_ + error.row() + 1)));
    } catch (const std::exception&) {
      rethrow_at(place(part, ""));
    }
    current_ = nullptr;
  }

  [[nodiscard]] std::string place(std::size_t part, const std::string& row) const {
    return printable(fmt::format("{}, row group {}{}{}", plan_.set.paths[file_number_], part + 1,
                                 row,
                                 current_ != nullptr ? ", column " + current_->column.name : ""));
  }

  void enter(std::size_t file) {
    const FileOutline& outline = plan_.outlines[file];
    for (Input& input : inputs_) input.nested.reset();
    file_ = std::make_unique<ParquetFile>(plan_.set.files, plan_.set.paths[file]);
    check_unchanged(file_->bytes(), outline.version, plan_.set.paths[file]);
    file_number_ = file;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      Input& input = inputs_[i];
      const StoredColumn* stored = outline.find(plan_.request.columns[i]);
      input.stored_type = stored != nullptr ? stored->type.value_or(DataType()) : DataType();
      const bool has_values = stored != nullptr && !input.stored_type.is_nothing();
      input.leaf = has_values ? stored->leaf : -1;
      input.outline = stored;
      const DataType& type = input.column.type;
      input.value = has_values
                        ? make_column(0, input.stored_type, input.column.name)
                        : make_literal(type.is_nested() ? default_value(type) : Value(), type);
      if (input.value->type.or_null(type.nullable) != type)
        input.value = make_data_cast(input.value, type, settings_);
      input.evaluator.emplace(std::span(&input.value, 1), std::array<ColumnId, 1>{0});
    }
  }

  /// Returns how many rows there are to read.
  std::int64_t open(int part) {
    const std::unique_ptr<parquet::RowGroupMetaData> group = file_->footer().RowGroup(part);
    if (group->num_rows() < 0) fail(ErrorCode::kIncorrectData, "The number of rows is negative.");
    if (group->num_rows() == 0 || !may_have_matches(*group)) return 0;
    if (inputs_.empty()) check_row_count(*group);
    for (Input& input : inputs_) {
      if (input.leaf < 0) continue;
      current_ = &input;
      if (input.stored_type.is_nested()) {
        input.nested.emplace(*file_, part, *input.outline, input.stored_type);
        continue;
      }
      const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group->ColumnChunk(input.leaf);
      if (chunk->num_values() != group->num_rows()) fail_row_count(*group, *chunk);
      input.chunk.open(file_->bytes(), *group->schema()->Column(input.leaf), *chunk,
                       file_->is_always_compressed());
    }
    return group->num_rows();
  }

  /// Where no page is read, a flat column's count is the only witness of the group's.
  static void check_row_count(const parquet::RowGroupMetaData& group) {
    for (int leaf = 0; leaf < group.schema()->num_columns(); ++leaf) {
      if (group.schema()->Column(leaf)->max_repetition_level() > 0) continue;
      const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group.ColumnChunk(leaf);
      if (chunk->num_values() != group.num_rows()) fail_row_count(group, *chunk);
      return;
    }
  }

  [[noreturn]] static void fail_row_count(const parquet::RowGroupMetaData& group,
                                          const parquet::ColumnChunkMetaData& chunk) {
    fail(ErrorCode::kIncorrectData, "The footer gives {} rows for the group, but {} for a column.",
         group.num_rows(), chunk.num_values());
  }

  bool may_have_matches(const parquet::RowGroupMetaData& group) {
    if (!plan_.request.filter) return true;
    ValueRanges ranges;
    for_each_column(*plan_.request.filter, [&](const Expression& column) {
      const std::vector<ColumnId>& ids = plan_.request.ids;
      const auto found = std::ranges::find(ids, column.column);
      if (found != ids.end() && !ranges.contains(*found))
        ranges[*found] = range_of(inputs_[found - ids.begin()], group);
    });
    return may_pass(plan_.request.filter, ranges, settings_);
  }

  [[nodiscard]] ValueRange range_of(const Input& input,
                                    const parquet::RowGroupMetaData& group) const {
    const DataType& type = input.column.type;
    if (type.is_nested() || input.stored_type.is_nested()) return {};
    if (input.leaf < 0) return {.has_only_nulls = true};
    // Other conversions do not keep the order of values.
    const std::optional<DataType> wide = widened_type(input.stored_type, type);
    if (!wide || wide->plain() != type.plain() || (input.stored_type.nullable && !type.nullable))
      return {};
    try {
      ValueRange range = stored_range(group, input.leaf, input.stored_type);
      if (range.least) {
        range.least = make_cast(range.least, type, CastMode::kExact, settings_);
        range.greatest = make_cast(range.greatest, type, CastMode::kExact, settings_);
      }
      return range;
    } catch (const Error&) {
      return {};  // A bound is outside the type. Reading the rows will say where.
    }
  }

  void fill_batch(std::size_t left) {
    batch_.rows = std::min(left, kBatchRows);
    for (Input& input : inputs_) {
      current_ = &input;
      if (input.leaf >= 0)
        batch_.rows = std::min(
            batch_.rows, input.nested ? input.nested->rows_ahead() : input.chunk.rows_ahead());
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      Input& input = inputs_[i];
      current_ = &input;
      input.stored.rows = batch_.rows;
      if (input.leaf >= 0)
        input.stored.columns[0] =
            input.nested ? input.nested->read(batch_.rows) : input.chunk.read(batch_.rows);
      if (input.leaf >= 0 && !input.nested && batch_.rows == left) input.chunk.check_finished();
      if (input.evaluator) batch_.columns[i] = input.evaluator->evaluate(input.stored).columns[0];
    }
  }

  const ParquetPlan& plan_;
  const Settings& settings_;
  std::size_t file_number_ = SIZE_MAX;
  std::unique_ptr<ParquetFile> file_;
  std::deque<Input> inputs_;
  const Input* current_ = nullptr;
  std::size_t row_ = 0;
  Batch batch_;
};

class ParquetScan final : public Scan {
 public:
  explicit ParquetScan(ParquetPlan plan) : plan_(std::move(plan)) {}

  [[nodiscard]] std::size_t split_count() const override { return plan_.splits.size(); }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<RowGroupReader>(plan_);
  }

 private:
  ParquetPlan plan_;
};

class ParquetTable final : public FileTable {
 public:
  explicit ParquetTable(const FileSet& set) : set_(set), outlines_(set.paths.size()) {
    set.context.run_tasks(outlines_.size(), [&](std::size_t, std::size_t i) {
      const ParquetFile file(set.files, set.paths[i]);
      outlines_[i] = {file.bytes().version(),
                      static_cast<std::size_t>(file.footer().num_row_groups()),
                      file.footer().num_rows(), file.columns()};
      return true;
    });
    ColumnMatcher matcher(set.request.structure);
    for (FileOutline& outline : outlines_) outline.positions = matcher.add_file(outline.names());
    for (const std::string& name : matcher.names()) {
      SourceColumn& column = columns_.emplace_back(name);
      const std::size_t number = columns_.size() - 1;
      if (set.request.structure) {
        column.type = (*set.request.structure)[number].type;
        check_presence(number, column);
      } else {
        widen(number, column);
      }
      if (!column.refusal) check_readable(number, column);
    }
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] std::size_t part_count(std::size_t file) const override {
    return outlines_[file].row_groups;
  }
  [[nodiscard]] double guess_rows(std::size_t file) const override {
    return static_cast<double>(outlines_[file].rows);
  }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request,
                                           std::span<const FileSplit> splits) override {
    return std::make_unique<ParquetScan>(ParquetPlan{set_, outlines_, columns_, request, splits});
  }

 private:
  void check_presence(std::size_t number, SourceColumn& column) const {
    const auto lacks = [&](const FileOutline& outline) { return outline.find(number) == nullptr; };
    const auto first = std::ranges::find_if(outlines_, lacks);
    if (first != outlines_.end() &&
        (!column.type.nullable || std::ranges::all_of(outlines_, lacks))) {
      column.refusal =
          missing_column(column.name, set_.paths[first - outlines_.begin()], first->names());
    }
  }

  void widen(std::size_t number, SourceColumn& column) const {
    std::optional<std::size_t> witness;  // The first file with values.
    bool has_nulls = false;
    for (std::size_t file = 0; file < outlines_.size(); ++file) {
      const StoredColumn* stored = outlines_[file].find(number);
      if (stored == nullptr || (stored->type && stored->type->is_nothing())) {
        has_nulls = true;
      } else if (!witness) {
        witness = file;
        column.type = stored->type.value_or(DataType());
      } else if (const StoredColumn& first = *outlines_[*witness].find(number);
                 first.type || stored->type) {
        const auto wider =
            first.type && stored->type && have_same_fields(column.type, *stored->type)
                ? widened_type(column.type, *stored->type)
                : std::nullopt;
        if (!wider) {
          column.refusal.emplace(
              ErrorCode::kNoCommonType,
              printable(fmt::format(
                  "The column {} is {} in {}, but {} in {}. Give a structure that both convert to.",
                  column.name, first.type_name, set_.paths[*witness], stored->type_name,
                  set_.paths[file])));
          return;
        }
        column.type = *wider;
      }
    }
    column.type = column.type.or_null(has_nulls && column.type.can_be_null());
  }

  void check_readable(std::size_t number, SourceColumn& column) const {
    for (std::size_t file = 0; file < outlines_.size() && !column.refusal; ++file) {
      const StoredColumn* stored = outlines_[file].find(number);
      if (stored == nullptr) continue;
      const auto refuse = [&](ErrorCode code, std::string_view reason) {
        column.refusal.emplace(
            code, printable(fmt::format("{}, column {}: {} {}.", set_.paths[file], column.name,
                                        stored->type_name, reason)));
      };
      if (!stored->type) {
        refuse(ErrorCode::kNotImplemented, "is not supported");
      } else if (stored->type->is_nothing() && !column.type.nullable) {
        refuse(ErrorCode::kNullInPlainColumn, "does not fit a type that is not Nullable");
      }
    }
  }

  const FileSet& set_;
  std::vector<FileOutline> outlines_;
  std::vector<SourceColumn> columns_;
};

}  // namespace

std::unique_ptr<FileTable> make_parquet_table(const FileSet& set) {
  return std::make_unique<ParquetTable>(set);
}

}  // namespace tallystick
