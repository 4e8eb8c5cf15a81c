#include "formats/text/given_text.h"

#include "column/message.h"

namespace tallystick {

auto fields(MaybeConst<TextFile> auto& file) {
  return std::tie(file.version, file.size, file.dialect, file.first_row, file.width,
                  file.positions);
}
auto fields(MaybeConst<TextScanPlan::Wanted> auto& wanted) {
  return std::tie(wanted.column, wanted.name, wanted.form.type, wanted.form.spelling,
                  wanted.form.doubt, wanted.form.is_unclear);
}
auto fields(MaybeConst<GivenText> auto& given) {
  return std::tie(given.files, given.columns, given.is_inferred);
}

namespace {

class GivenTextTable final : public FileTable {
 public:
  GivenTextTable(const FileSet& set, Unpacker& in) : set_(set), given_(unpacked<GivenText>(in)) {
    while (!in.is_at_end())
      std::ranges::move(unpacked<GivenText>(in).files, std::back_inserter(given_.files));
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return {}; }
  [[nodiscard]] std::size_t part_count(std::size_t file) const override {
    return given_.files[file].part_count();
  }
  [[nodiscard]] double guess_rows(std::size_t) const override { return 0; }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request,
                                           std::span<const FileSplit> splits) override {
    TextScanPlan plan{set_, given_.files, splits, {}, request.columns.size()};
    for (const std::size_t column : request.columns)
      plan.columns.push_back(
          *std::ranges::find(given_.columns, column, &TextScanPlan::Wanted::column));
    // Which type would do is for the process with the evidence to say.
    if (given_.is_inferred) plan.widen = [](std::size_t, const Witness&) { return TypeGuess(); };
    return make_text_scan(std::move(plan));
  }

 private:
  const FileSet& set_;
  GivenText given_;
};

}  // namespace

void GivenText::pack(Packer& out) const { tallystick::pack(out, *this); }

std::unique_ptr<FileTable> unpack_text_table(const FileSet& set, Unpacker& in) {
  return std::make_unique<GivenTextTable>(set, in);
}

}  // namespace tallystick
