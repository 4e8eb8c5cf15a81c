#include "formats/text/text_scan.h"

#include <fmt/format.h>

#include <deque>

#include "base/text.h"
#include "formats/text/field_decoder.h"

namespace tallystick {
namespace {

class TextReader final : public SplitReader {
 public:
  TextReader(const TextScanPlan& plan, RecordStarts& starts)
      : plan_(plan), blocks_(plan.set, plan.files, plan.splits, starts) {
    batch_.columns.resize(plan.columns.size());
  }

  bool read(std::size_t split, const BatchSink& sink) override {
    const Grid grid = blocks_.read(split);
    const std::size_t file = plan_.splits[split].file;
    if (dialect_ != plan_.files[file].dialect) start_decoders(plan_.files[file].dialect);
    for (std::size_t first = 0; first < grid.rows; first += kBatchRows) {
      batch_.rows = std::min(kBatchRows, grid.rows - first);
      for (std::size_t i = 0; i < decoders_.size(); ++i)
        batch_.columns[i] = decode(i, grid.slice(first, batch_.rows), file);
      if (!sink(batch_)) return false;
    }
    return true;
  }

 private:
  void start_decoders(const Dialect& dialect) {
    dialect_ = dialect;
    decoders_.clear();
    for (const TextScanPlan::Wanted& wanted : plan_.columns) {
      decoders_.emplace_back(wanted.form, plan_.widen != nullptr, dialect,
                             plan_.set.context.settings());
    }
  }

  Vector decode(std::size_t i, const Grid& grid, std::size_t file) {
    const TextScanPlan::Wanted& wanted = plan_.columns[i];
    const std::optional<std::size_t> position = plan_.files[file].position_of(wanted.column);
    if (!position) return decoders_[i].nulls(grid.rows);
    try {
      return decoders_[i].decode(grid, *position);
    } catch (const RowError& error) {
      complain(wanted, error, grid.field(error.row(), *position), file);
    }
  }

  [[noreturn]] void complain(const TextScanPlan::Wanted& wanted, const Error& error,
                             std::string_view raw, std::size_t file) const {
    const std::uint64_t offset = blocks_.offset_of(raw);
    const std::string place =
        fmt::format("{}, column {}", blocks_.place(offset), printable(wanted.name));
    std::string room;
    const FieldText field = read_field(raw, plan_.files[file].dialect, room);
    if (plan_.widen && !field.is_malformed) {
      const TypeGuess needed = plan_.widen(wanted.column, {std::string(field.text), file, offset});
      if (!needed.reads_as(wanted.form)) {
        throw TypeWidened(error.code(),
                          fmt::format("{}: {} does not fit {}, the type of the rows before it. "
                                      "Declare the column as {} in the structure of file().",
                                      place, excerpt(field.text), wanted.form.type.plain().name(),
                                      needed.type.name()));
      }
    }
    fail(error.code(), "{}: {}", place, error.what());
  }

  const TextScanPlan& plan_;
  BlockReader blocks_;
  std::optional<Dialect> dialect_;
  std::deque<FieldDecoder> decoders_;
  Batch batch_;
};

class TextScan final : public Scan {
 public:
  explicit TextScan(TextScanPlan plan) : plan_(std::move(plan)), starts_(plan_.splits.size()) {}

  [[nodiscard]] std::size_t split_count() const override { return plan_.splits.size(); }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<TextReader>(plan_, starts_);
  }

 private:
  TextScanPlan plan_;
  RecordStarts starts_;
};

}  // namespace

std::unique_ptr<Scan> make_text_scan(TextScanPlan plan) {
  return std::make_unique<TextScan>(std::move(plan));
}

}  // namespace tallystick
