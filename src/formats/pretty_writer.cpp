#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "column/column.h"
#include "column/value_printer.h"
#include "formats/line_writer.h"
#include "formats/writers.h"

namespace tallystick {
namespace {

/// A longer value is shown whole, but does not widen its column for the other rows.
constexpr std::size_t kWidestColumn = 250;

/// How many cells of a terminal the text takes, by fmt's estimate, up to kWidestColumn.
std::size_t display_width(std::string_view text) {
  return kWidestColumn - (fmt::formatted_size("{:{}}", text, kWidestColumn) - text.size());
}

class PrettyWriter final : public Writer {
 public:
  explicit PrettyWriter(const WriterTarget& target)
      : is_ruled_(target.format.name == "Pretty"),
        has_frame_(target.format.name != "PrettySpace"),
        output_(target.output),
        most_rows_(target.settings.output_format_pretty_max_rows) {
    for (const auto& [name, type] : target.schema) {
      std::string title = printable(name);
      const std::size_t width = display_width(title);
      columns_.push_back(
          {{type, target.settings}, is_right_aligned(type), std::move(title), width});
    }
  }

  void write(const Batch& batch) override {
    const std::size_t shown = std::min(batch.rows, most_rows_ - std::min(most_rows_, rows_));
    rows_ += batch.rows;
    keep(batch, shown);
  }

  void write_totals(const Batch& totals) override { keep(totals, totals.rows); }

  void finish() override {
    const std::size_t shown = std::min(rows_, most_rows_);
    if (rows_ > 0) write_table(0, shown, shown);
    if (shown < rows_)
      output_.write(
          fmt::format("Showed {} of {} rows (output_format_pretty_max_rows).\n", shown, rows_));
    if (columns_.empty() || columns_[0].cells.size() == shown) return;
    output_.write("\nTotals:\n");
    write_table(shown, 1, shown);
  }

 private:
  void keep(const Batch& batch, std::size_t shown) {
    for (std::size_t i = 0; shown > 0 && i < columns_.size(); ++i) {
      Shown& column = columns_[i];
      const Vector values = flatten(batch.columns[i], room_);
      for (std::size_t row = 0; row < shown; ++row) {
        const std::string text =
            values.is_null(row) ? "ᴺᵁᴸᴸ" : printable(column.printer.text(values, row));
        column.width = std::max(column.width, display_width(text));
        column.cells.push_back(texts_.copy(text));
      }
    }
  }

  void write_table(std::size_t first, std::size_t count, std::size_t last_number) {
    const std::size_t digits = std::to_string(last_number).size();
    const std::string margin(digits + 2, ' ');
    const auto title = [](const Shown& column) { return column.title; };
    const auto nothing = [](const Shown&) { return ""; };
    if (!has_frame_) {
      write_line(margin + " ", "   ", "\n", " ", title);
    } else if (is_ruled_) {
      write_line(margin + "┏━", "━┳━", "━┓", "━", nothing);
      write_line(margin + "┃ ", " ┃ ", " ┃", " ", title);
      write_line(margin + "┡━", "━╇━", "━┩", "━", nothing);
    } else {
      write_line(margin + "┌─", "─┬─", "─┐", "─", title);
    }
    for (std::size_t row = 0; row < count; ++row) {
      if (is_ruled_ && row > 0) write_line(margin + "├─", "─┼─", "─┤", "─", nothing);
      write_line(fmt::format("{:>{}}. {} ", row + 1, digits, has_frame_ ? "│" : ""),
                 has_frame_ ? " │ " : "   ", has_frame_ ? " │" : " ", " ",
                 [&](const Shown& column) { return column.cells[first + row]; });
    }
    if (has_frame_) write_line(margin + "└─", "─┴─", "─┘", "─", nothing);
  }

  struct Shown {
    ValuePrinter printer;
    bool is_right_aligned;
    std::string title;
    std::size_t width;
    Buffer<std::string_view> cells;
  };

  template <typename TextOf>
  void write_line(std::string line, std::string_view joint, std::string_view end,
                  std::string_view fill, TextOf text_of) {
    for (const Shown& column : columns_) {
      const auto text = text_of(column);
      if (!column.is_right_aligned) line += text;
      for (std::size_t i = display_width(text); i < column.width; ++i) line += fill;
      if (column.is_right_aligned) line += text;
      line += &column == &columns_.back() ? end : joint;
    }
    output_.write(line + '\n');
  }

  bool is_ruled_;
  bool has_frame_;
  Output& output_;
  std::size_t most_rows_;
  std::size_t rows_ = 0;
  std::vector<Shown> columns_;
  Arena texts_;
  Column room_;
};

}  // namespace

std::unique_ptr<Writer> make_pretty_writer(const WriterTarget& target) {
  return std::make_unique<PrettyWriter>(target);
}

}  // namespace tallystick
