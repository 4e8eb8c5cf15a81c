#include "formats/json/heading.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "base/text.h"
#include "formats/cursor.h"

namespace tallystick {

namespace {

using Text = std::string_view;

bool accept(Cursor& cursor, Text mark) {
  cursor.skip(cursor.peek_blanks());
  const Text next =
      cursor.peek([&](Text text) { return text.size() < mark.size() ? Text::npos : mark.size(); });
  if (next == mark) cursor.skip(next);
  return next == mark;
}

/// Calls `visit` for each element of the array that comes next. False if that is none, or `visit`
/// finds another kind of value than it wants.
template <typename Visit>
bool take_array(Cursor& cursor, Visit visit) {
  cursor.skip(cursor.peek_blanks());
  const Text text = cursor.peek(end_of_row);
  cursor.skip(text);
  try {
    simdjson::dom::parser parser;
    for (const simdjson::dom::element element : parser.parse(std::string(text)).get_array())
      visit(element);
  } catch (const simdjson::simdjson_error&) {
    return false;
  }
  return true;
}

/// Up to the first row of {"meta": [...], "data": [...]}.
bool take_document_start(Cursor& cursor, JsonHeading& heading) {
  const auto add_column = [&](simdjson::dom::element column) {
    heading.names.emplace_back(Text(column["name"]));
    heading.type_names.emplace_back(Text(column["type"]));
  };
  if (!accept(cursor, "{") || !accept(cursor, "\"meta\"") || !accept(cursor, ":")) return false;
  cursor.skip(cursor.peek_blanks());
  if (cursor.peek_byte() != "[" || !take_array(cursor, add_column) || heading.names.empty())
    return false;
  return accept(cursor, ",") && accept(cursor, "\"data\"") && accept(cursor, ":") &&
         accept(cursor, "[");
}

/// Calls `visit` with the text of each.
template <typename Visit>
void for_each_value(Text row, Visit visit) {
  if (row.size() < 2 || !row.starts_with('[') || !row.ends_with(']'))
    fail(ErrorCode::kCannotParseInput, "A row must be a JSON array, but this is {}.", excerpt(row));
  bool is_in_string = false;
  for (std::size_t at = 1, start = 1; at < row.size(); ++at) {
    const char c = row[at];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string && c == '\\') ++at;
    if (is_in_string) continue;
    if (c == '[' || c == '{') at += std::min(end_of_row(row.substr(at)), row.size()) - 1;
    if (c == ',' || (c == ']' && at + 1 == row.size()))
      visit(Text(&row[std::exchange(start, at + 1)], &row[at]));
  }
}

bool has_a_row_a_line(Cursor& cursor, const FileSet& set) {
  cursor.skip(cursor.peek_blanks());
  const Text opening = set.format.has_arrays ? "[" : "{";
  // The first row may be a bad one too.
  if (const Text line = set.bad_rows->may_skip() ? trim(cursor.peek_line()) : "";
      line.size() > 1 && line[0] != '[' && line.find("}{") == Text::npos)
    return true;
  if (cursor.peek_byte() != opening) return false;
  const Text first = cursor.peek(end_of_row);
  if (first.find('\n') != Text::npos) return false;
  cursor.skip(first);
  cursor.skip(cursor.peek([](Text text) { return text.find_first_not_of(" \t\r,"); }));
  return cursor.is_at_end() || cursor.peek_byte() == "\n";
}

}  // namespace

std::size_t end_of_row(Text text) { return end_of_brackets(text, '"'); }

JsonHeading read_heading(const ReadableFile& file, const FileSet& set) {
  if (set.format.is_document || set.request.format == nullptr) {
    JsonHeading heading{.has_lines = false, .is_document = true};
    if (Cursor cursor(file, 0); take_document_start(cursor, heading)) {
      heading.first_row = cursor.offset();
      heading.has_arrays = accept(cursor, "[");
      return heading;
    }
  }
  JsonHeading heading{.has_arrays = set.format.has_arrays};
  Cursor cursor(file, 0);
  for (int row = 0; row < set.format.header_rows; ++row) {
    auto& texts = row == 0 ? heading.names : heading.type_names;
    if (!take_array(cursor, [&](simdjson::dom::element text) { texts.emplace_back(Text(text)); }) ||
        texts.size() != heading.names.size())
      fail(ErrorCode::kCannotParseInput, "The header must be {} of strings.",
           row == 0 ? "an array" : "two arrays, equally long,");
  }
  heading.first_row = cursor.offset();
  if (heading.has_arrays && set.format.header_rows == 0) {
    for (const Field& field : set.request.structure.value_or(Schema()))
      heading.names.push_back(field.name);
    cursor.skip(cursor.peek_blanks());
    if (heading.names.empty() && !cursor.is_at_end())
      for_each_value(cursor.peek(end_of_row), [&](Text) {
        heading.names.push_back(fmt::format("c{}", heading.names.size() + 1));
      });
  }
  heading.has_lines = has_a_row_a_line(cursor, set);
  return heading;
}

Text as_object(Text row, std::span<const std::string> names, Buffer<char>& room) {
  std::size_t count = 0;
  std::string key;
  room.clear();
  for_each_value(row, [&](Text value) {
    if (count++ >= names.size()) return;
    append_json(names[count - 1], key = count == 1 ? "{" : ",");
    room.append(key += ':');
    room.append(value);
  });
  if (count != names.size())
    fail(ErrorCode::kCannotParseInput, "The row {} has {} values, but the table has {} columns.",
         excerpt(row), count, names.size());
  room.push_back('}');
  return {room.data(), room.size()};
}

}  // namespace tallystick
