// The formats that have one line for each row.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "column/column.h"
#include "column/value_printer.h"
#include "formats/writers.h"

namespace tallystick {
namespace {

constexpr std::size_t kPieceBytes = 1 << 16;

using AppendText = void (*)(std::string_view, std::string&);

struct LineStyle {
  AppendText append_text;  ///< For strings and names.
  std::string_view null;
  bool is_csv;
  bool is_json = false;
  /// What stands before each cell, and after the last.
  std::vector<std::string> joints;
};

void append_raw(std::string_view text, std::string& out) { out += text; }

void append_tab_separated(std::string_view text, std::string& out) {
  append_escaped(text, '\'', out);
}

void append_csv(std::string_view text, std::string& out) {
  out += '"';
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;) {
    out.append(text, 0, quote + 1) += '"';
    text.remove_prefix(quote + 1);
  }
  out.append(text) += '"';
}

class LineWriter final : public Writer {
 public:
  LineWriter(const WriterTarget& target, LineStyle style)
      : style_(std::move(style)), output_(target.output), flat_(target.schema.size()) {
    for (const auto& [name, type] : target.schema) {
      const bool is_text = type.is_string() || type.is_state();
      columns_.push_back(
          {{type, target.settings, style_.is_json ? Notation::kJson : Notation::kPlain},
           is_text,
           style_.is_csv && (type.is_temporal() || type.is_nested())});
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
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      flat_[i] = flatten(batch.columns[i], columns_[i].room);
    }
    for (std::size_t row = 0; row < batch.rows; ++row) {
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        text_ += style_.joints[i];
        append_cell(columns_[i], flat_[i], row);
      }
      text_ += style_.joints.back();
      if (text_.size() >= kPieceBytes) finish();
    }
    finish();
  }

  void write_totals(const Batch& totals) override {
    if (style_.is_json) return;
    text_ += '\n';
    write(totals);
  }

  void finish() override {
    output_.write(text_);
    text_.clear();
  }

 private:
  struct ColumnStyle {
    ValuePrinter printer;
    bool is_text;
    bool is_quoted;
    Column room;
  };

  void append_cell(ColumnStyle& column, const Vector& values, std::size_t row) {
    if (values.is_null(row)) {
      text_ += style_.null;
    } else if (column.is_text) {
      style_.append_text(values.as<std::string_view>()[row], text_);
    } else if (column.is_quoted) {
      append_csv(column.printer.text(values, row), text_);
    } else {
      column.printer.append(values, row, text_);
    }
  }

  LineStyle style_;
  Output& output_;
  std::vector<ColumnStyle> columns_;
  std::vector<Vector> flat_;
  std::string text_;
};

std::vector<std::string> separated_by(const std::string& delimiter, const Schema& schema) {
  std::vector<std::string> joints(schema.size() + 1, delimiter);
  joints.front() = "";
  joints.back() = "\n";
  return joints;
}

}  // namespace

std::unique_ptr<Writer> make_csv_writer(const WriterTarget& target) {
  const std::string& delimiter = target.settings.format_csv_delimiter;
  return std::make_unique<LineWriter>(
      target, LineStyle{append_csv, "\\N", true, false,
                        separated_by(delimiter.empty() ? "," : delimiter, target.schema)});
}

std::unique_ptr<Writer> make_tab_separated_writer(const WriterTarget& target) {
  return std::make_unique<LineWriter>(
      target, LineStyle{target.format.is_raw ? append_raw : append_tab_separated, "\\N", false,
                        false, separated_by("\t", target.schema)});
}

std::unique_ptr<Writer> make_json_each_row_writer(const WriterTarget& target) {
  LineStyle style{append_json, "null", false, true, {}};
  for (const Field& field : target.schema) {
    std::string joint = style.joints.empty() ? "{" : ",";
    append_json(field.name, joint);
    style.joints.push_back(joint + ':');
  }
  style.joints.emplace_back("}\n");
  return std::make_unique<LineWriter>(target, std::move(style));
}

}  // namespace tallystick
