#include "formats/batch_table.h"

#include <fmt/format.h>
#include <deque>

#include "base/text.h"
#include "formats/range_scan.h"
#include "functions/evaluator.h"
#include "io/text_file.h"

namespace tallystick {

namespace {

std::unique_ptr<ReadableFile> open_file(const FileSet& set, const std::string& path,
                                        const BatchFormat& format) {
  return format.is_text ? open_text(set.files, path) : set.files.open(path);
}

template <typename Work>
auto located(const std::string& path, Work work) {
  try {
    return work();
  } catch (const std::exception&) {
    rethrow_at(printable(path));
  }
}

class BatchTable final : public StoredTable {
 public:
  BatchTable(const FileSet& set, BatchFormat format)
      : StoredTable(set,
                    [&](const std::string& path) {
                      const std::unique_ptr<ReadableFile> file = open_file(set, path, format);
                      return located(path, [&] { return format.outline(*file, set); });
                    }),
        format_(format) {}

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request,
                                           std::span<const FileSplit> splits) override {
    return make_scan(splits.size(), [this, splits, wanted = request.columns](
                                        std::size_t split, const BatchSink& sink) {
      return read(splits[split], wanted, sink);
    });
  }

 private:
  /// One of the table's columns.
  struct Input {
    Input(const SourceColumn& own, const StoredColumn* stored, const Settings& settings)
        : column(own),
          value(value_in_file(own, stored, settings)),
          evaluator({&value, 1}, std::array<ColumnId, 1>{0}) {}

    const SourceColumn& column;
    ExpressionPtr value;
    Evaluator evaluator;
    std::optional<std::size_t> position;
  };

  [[nodiscard]] bool read(FileSplit split, std::span<const std::size_t> wanted,
                          const BatchSink& sink) const {
    const std::string& path = set().paths[split.file];
    const FileOutline& outline = outlines()[split.file];
    const std::unique_ptr<ReadableFile> file = open_file(set(), path, format_);
    check_unchanged(*file, outline.version, path);
    count_bytes_read(file->size() / outline.parts);
    PartRequest request{*file, set(), outline, split.part};
    std::deque<Input> inputs;
    for (const std::size_t number : wanted) {
      const StoredColumn* stored = outline.find(number);
      Input& input = inputs.emplace_back(columns()[number], stored, set().context.settings());
      if (stored != nullptr)
        request.wanted.push_back(
            static_cast<int>(input.position.emplace(outline.positions[number])));
    }
    std::ranges::sort(request.wanted);
    std::vector<Column> stored;
    for (const StoredColumn& column : outline.columns)
      stored.emplace_back(column.type.value_or(DataType()).physical());

    const std::unique_ptr<BatchReader> reader =
        located(path, [&] { return format_.open(request); });
    std::uint64_t rows_before = 0;
    Batch batch;
    while (const std::optional<std::size_t> rows = located(path, [&] {
             check_cancelled();
             return reader->read(stored);
           })) {
      for (std::size_t first = 0; first < *rows; first += batch.rows, rows_before += batch.rows) {
        batch.rows = std::min(kBatchRows, *rows - first);
        batch.columns.clear();
        for (Input& input : inputs) {
          const Vector values =
              input.position ? stored[*input.position].view().slice(first, batch.rows) : Vector();
          try {
            batch.columns.push_back(input.evaluator.evaluate({batch.rows, {values}}).columns[0]);
          } catch (const RowError& error) {
            rethrow_at(printable(
                fmt::format("{}{}, row {}, column {}", path,
                            outline.parts > 1 ? fmt::format(", part {}", split.part + 1) : "",
                            rows_before + error.row() + 1, input.column.name)));
          }
        }
        if (!sink(batch)) return false;
      }
      for (Column& column : stored) column.clear();
    }
    return true;
  }

  BatchFormat format_;
};

}  // namespace

std::unique_ptr<FileTable> make_batch_table(const FileSet& set, BatchFormat format) {
  return std::make_unique<BatchTable>(set, format);
}

FileOutline outline_of(const ReadableFile& file, const Schema& schema) {
  constexpr std::uint64_t kUsualBytesOfValue = 8;
  FileOutline outline{file.version(), 1,
                      static_cast<std::int64_t>(file.size() / kUsualBytesOfValue /
                                                std::max<std::size_t>(schema.size(), 1))};
  for (const auto& [name, type] : schema)
    outline.columns.push_back({name, type, type.plain().name()});
  return outline;
}

}  // namespace tallystick
