#include "formats/json/records.h"

namespace tallystick {
namespace {

/// Each line without its end, or each JSON object, as it is, in one column.
class LinesTable final : public FileTable {
 public:
  explicit LinesTable(const FileSet& set)
      : records_(set, !set.format.is_raw),
        column_{set.format.is_raw ? "line" : "json", TypeId::kString} {
    if (!set.request.structure) return;
    const Schema& structure = *set.request.structure;
    if (structure.size() != 1 || structure[0].type.id != TypeId::kString)
      fail(ErrorCode::kBadArguments, "{} has one column, a String.", set.format.name);
    column_ = {structure[0].name, structure[0].type};
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return {&column_, 1}; }
  [[nodiscard]] std::size_t part_count(std::size_t file) const override {
    return records_.part_count(file);
  }
  [[nodiscard]] double guess_rows(std::size_t file) const override {
    return records_.guess_rows(file);
  }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request,
                                           std::span<const FileSplit> splits) override {
    return scan_records(records_, splits, std::vector(request.columns.size(), column_.type),
                        []() -> AddRecord {
                          return [](std::string_view line, std::span<Column> columns) {
                            for (Column& column : columns) column.push(line);
                          };
                        });
  }

 private:
  Records records_;
  SourceColumn column_;
};

}  // namespace

std::unique_ptr<FileTable> make_lines_table(const FileSet& set) {
  return std::make_unique<LinesTable>(set);
}

}  // namespace tallystick
