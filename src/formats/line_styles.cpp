// The formats that are a frame around the cells of each row.

#include <fmt/format.h>

#include "base/query_context.h"
#include "base/text.h"
#include "formats/line_writer.h"
#include "formats/writers.h"

namespace tallystick {
namespace {

using Text = std::string_view;

void append_raw(Text text, std::string& out) { out += text; }
void append_printable(Text text, std::string& out) { out += printable(text); }
void append_tab_separated(Text text, std::string& out) { append_escaped(text, '\'', out); }

void append_sql(Text text, std::string& out) {
  append_escaped(text, '\'', out += '\'');
  out += '\'';
}

void append_csv(Text text, std::string& out) {
  out += '"';
  for (std::size_t quote = 0; (quote = text.find('"')) != Text::npos;) {
    out.append(text, 0, quote + 1) += '"';
    text.remove_prefix(quote + 1);
  }
  out.append(text) += '"';
}

/// So that a value cannot become a cell, a link or HTML.
void append_markdown(Text text, std::string& out) {
  for (const char c : printable(text)) {
    if (Text("\\`*_[]<>|~&$").find(c) != Text::npos) out += '\\';
    out += c;
  }
}

std::string as_json(Text text) {
  std::string out;
  append_json(text, out);
  return out;
}

/// Puts each column's name and a `colon` before its cell.
std::vector<std::string> with_keys(std::vector<std::string> joints, const Schema& schema,
                                   const char* colon) {
  for (std::size_t i = 0; i < schema.size(); ++i) joints[i] += as_json(schema[i].name) + colon;
  return joints;
}

std::string statistics() {
  const QueryContext& query = current_query();
  const Amounts done = query.monitor().amounts();
  return fmt::format(
      ",\n\n\t\"statistics\": {{\"elapsed\": {:.6f}, \"rows_read\": {}, \"bytes_read\": {}}}",
      query.seconds(), done.rows_read, done.bytes_read);
}

/// One object with the columns, the rows, any totals and the number of rows.
void make_document(const WriterTarget& target, LineStyle& style) {
  style.head = "{\n\t\"meta\":\n\t[";
  for (const auto& [name, type] : target.schema) {
    style.head +=
        fmt::format("{}\n\t\t{{\"name\": {}, \"type\": {}}}", style.head.ends_with('[') ? "" : ",",
                    as_json(name), as_json(type.name()));
  }
  style.head += "\n\t],\n\n\t\"data\":\n\t[";
  style.before_row = [](std::uint64_t row) { return row > 0 ? ",\n\t\t" : "\n\t\t"; };
  style.before_totals = "\n\t],\n\n\t\"totals\": ";
  style.tail = [has_statistics = target.settings.output_format_write_statistics](std::uint64_t rows,
                                                                                 bool has_totals) {
    return fmt::format("{},\n\n\t\"rows\": {}{}\n}}\n", has_totals ? "" : "\n\t]", rows,
                       has_statistics ? statistics() : "");
  };
}

}  // namespace

std::unique_ptr<Writer> make_csv_writer(const WriterTarget& target) {
  const std::string& delimiter = target.settings.format_csv_delimiter;
  return make_line_writer(target, {.append_text = append_csv,
                                   .null = "\\N",
                                   .quotes_others = true,
                                   .joints = joints_between("", delimiter.empty() ? "," : delimiter,
                                                            "\n", target.schema),
                                   .before_totals = "\n"});
}

std::unique_ptr<Writer> make_tab_separated_writer(const WriterTarget& target) {
  return make_line_writer(target,
                          {.append_text = target.format.is_raw ? append_raw : append_tab_separated,
                           .null = "\\N",
                           .joints = joints_between("", "\t", "\n", target.schema),
                           .before_totals = "\n"});
}

std::unique_ptr<Writer> make_json_writer(const WriterTarget& target) {
  const Format& format = target.format;
  const std::string end = format.is_document ? "" : "\n";
  LineStyle style{.append_text = append_json,
                  .null = format.has_strings ? "\"ᴺᵁᴸᴸ\"" : "null",
                  .notation = format.has_strings ? Notation::kPlain : Notation::kJson,
                  .quotes_all = format.has_strings};
  style.joints = format.has_arrays ? joints_between("[", ", ", "]" + end, target.schema)
                                   : with_keys(joints_between("{", format.is_document ? ", " : ",",
                                                              "}" + end, target.schema),
                                               target.schema, format.is_document ? ": " : ":");
  if (format.has_arrays) style.before_totals = "\n";
  if (format.is_document) make_document(target, style);
  return make_line_writer(target, std::move(style));
}

std::unique_ptr<Writer> make_values_writer(const WriterTarget& target) {
  return make_line_writer(target,
                          {.append_text = append_sql,
                           .null = "NULL",
                           .notation = Notation::kSql,
                           .joints = joints_between("(", ",", ")", target.schema),
                           .before_row = [](std::uint64_t row) { return row > 0 ? "," : ""; }});
}

std::unique_ptr<Writer> make_key_value_writer(const WriterTarget& target) {
  LineStyle style{.append_text = append_tab_separated,
                  .null = "\\N",
                  .joints = joints_between("", "\t", "\n", target.schema)};
  for (std::size_t i = 0; i < target.schema.size(); ++i) {
    append_escaped(target.schema[i].name, '=', style.joints[i]);
    style.joints[i] += '=';
  }
  return make_line_writer(target, std::move(style));
}

std::unique_ptr<Writer> make_markdown_writer(const WriterTarget& target) {
  LineStyle style{.append_text = append_markdown,
                  .null = "\\N",
                  .quotes_others = true,
                  .joints = joints_between("| ", " | ", " |\n", target.schema)};
  std::string rule = " |\n|";
  for (const auto& [name, type] : target.schema) {
    append_markdown(name, style.head += style.head.empty() ? "| " : " | ");
    rule += is_right_aligned(type) ? "-:|" : ":-|";
  }
  style.head += rule + '\n';
  return make_line_writer(target, std::move(style));
}

std::unique_ptr<Writer> make_vertical_writer(const WriterTarget& target) {
  static constexpr auto kTitled = [](const std::string& title) {
    return fmt::format("{}\n{:─<{}}\n", title, "", title.size());
  };
  LineStyle style{.append_text = append_printable,
                  .null = "ᴺᵁᴸᴸ",
                  .quotes_others = true,
                  .joints = joints_between("", "\n", "\n", target.schema)};
  std::size_t width = 0;
  for (const Field& field : target.schema)
    width = std::max(width, character_count(printable(field.name)));
  for (std::size_t i = 0; i < target.schema.size(); ++i)
    style.joints[i] += fmt::format("{:{}} ", printable(target.schema[i].name) + ':',
                                   std::min<std::size_t>(width, 250) + 1);
  style.before_row = [](std::uint64_t row) {
    return (row > 0 ? "\n" : "") + kTitled(fmt::format("Row {}:", row + 1));
  };
  style.before_totals = "\n\n" + kTitled("Totals:");
  return make_line_writer(target, std::move(style));
}

}  // namespace tallystick
