#include "formats/line_writer.h"

#include "column/column.h"

namespace tallystick {
namespace {

constexpr std::size_t kPieceBytes = 1 << 16;

class LineWriter final : public Writer {
 public:
  LineWriter(const WriterTarget& target, LineStyle style)
      : style_(std::move(style)),
        output_(target.output),
        flat_(target.schema.size()),
        text_(style_.head) {
    for (const auto& [name, type] : target.schema) {
      columns_.push_back({{type, target.settings, style_.notation},
                          type.is_string() || type.is_state(),
                          style_.quotes_all ||
                              (type.is_enum() && style_.notation == Notation::kPlain) ||
                              (style_.quotes_others && (type.is_quoted() || type.is_nested()))});
    }
    for (int row = 0; row < target.format.header_rows && !target.continues_file; ++row) {
      for (std::size_t i = 0; i < target.schema.size(); ++i) {
        text_ += style_.joints[i];
        style_.append_text(row == 0 ? target.schema[i].name : target.schema[i].type.name(), text_);
      }
      text_ += style_.joints.back();
    }
  }

  void write(const Batch& batch) override {
    for (std::size_t i = 0; i < columns_.size(); ++i)
      flat_[i] = flatten(batch.columns[i], columns_[i].room);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (!has_totals_ && style_.before_row) text_ += style_.before_row(rows_);
      rows_ += has_totals_ ? 0 : 1;
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        text_ += style_.joints[i];
        append_cell(columns_[i], flat_[i], row);
      }
      text_ += style_.joints.back();
      if (text_.size() >= kPieceBytes) flush();
    }
    flush();
  }

  void write_totals(const Batch& totals) override {
    if (!style_.before_totals) return;
    text_ += *style_.before_totals;
    has_totals_ = true;
    write(totals);
  }

  void finish() override {
    if (style_.tail) text_ += style_.tail(rows_, has_totals_);
    flush();
  }

 private:
  struct ColumnStyle {
    ValuePrinter printer;
    bool is_text;
    bool is_quoted;
    Column room;
  };

  void flush() {
    output_.write(text_);
    text_.clear();
  }

  void append_cell(ColumnStyle& column, const Vector& values, std::size_t row) {
    if (values.is_null(row)) {
      text_ += style_.null;
    } else if (column.is_text) {
      style_.append_text(values.as<std::string_view>()[row], text_);
    } else if (column.is_quoted) {
      style_.append_text(column.printer.text(values, row), text_);
    } else {
      column.printer.append(values, row, text_);
    }
  }

  LineStyle style_;
  Output& output_;
  std::vector<ColumnStyle> columns_;
  std::vector<Vector> flat_;
  std::string text_;
  std::uint64_t rows_ = 0;
  bool has_totals_ = false;
};

}  // namespace

std::vector<std::string> joints_between(const std::string& first, const std::string& delimiter,
                                        const std::string& last, const Schema& schema) {
  std::vector<std::string> joints(schema.size() + 1, delimiter);
  joints.front() = first;
  joints.back() = last;
  return joints;
}

std::unique_ptr<Writer> make_line_writer(const WriterTarget& target, LineStyle style) {
  return std::make_unique<LineWriter>(target, std::move(style));
}

}  // namespace tallystick
