#include <fmt/format.h>

#include "base/text.h"
#include "column/value_parser.h"
#include "formats/batch_table.h"
#include "formats/cursor.h"

namespace tallystick {

namespace {

using enum TypeId;
using Text = std::string_view;

/// What is within the brackets of the next row, and the closing one. Nothing at the end.
std::optional<Text> take_row(Cursor& cursor) {
  cursor.skip(cursor.peek([](Text text) { return text.find_first_not_of(" \t\r\n,;"); }));
  if (cursor.is_at_end()) return std::nullopt;
  if (cursor.peek_byte() != "(")
    fail(ErrorCode::kCannotParseInput, "A row must start with '(', but byte {} is {}.",
         cursor.offset() + 1, excerpt(cursor.peek_byte()));
  const Text row = cursor.peek([](Text text) { return end_of_brackets(text, '\''); });
  cursor.skip(row);
  return row.substr(1);
}

bool accept(Text& text, char mark) {
  text = trim(text);
  const bool is_next = text.starts_with(mark);
  text.remove_prefix(is_next ? 1 : 0);
  return is_next;
}

DataType widened(const DataType& left, const DataType& right) {
  const std::optional<DataType> type = widened_type(left, right);
  if (!type)
    fail(ErrorCode::kCannotInferStructure, "A column has both {} and {}. Give a structure.",
         left.name(), right.name());
  return *type;
}

std::vector<DataType> take_types(Text& text, char closing, std::size_t depth);

/// Takes a literal off the front of `text`.
DataType take_type(Text& text, std::size_t depth) {
  if (depth > kDeepestType)
    fail(ErrorCode::kQueryTooDeep, "A type may be nested at most {} deep.", kDeepestType);
  if (accept(text, '(')) return DataType::tuple(take_types(text, ')', depth + 1));
  if (const bool is_map = accept(text, '{'); is_map || accept(text, '[')) {
    std::vector<DataType> parts(is_map ? 2 : 1);
    for (std::size_t i = 0;
         const DataType& type : take_types(text, is_map ? '}' : ']', depth + 1)) {
      parts[i] = widened(parts[i], type);
      i = (i + 1) % parts.size();
    }
    if (is_map) parts[0].nullable = false;
    return DataType::nested(is_map ? kMap : kArray, std::move(parts));
  }
  if (std::string content; text.starts_with('\'') && take_quoted(text, content))
    return DataType(kString).or_null();
  const Text word = trim(text.substr(0, text.find_first_of(",:)]}")));
  text.remove_prefix(word.size());
  if (equal_ignoring_case(word, "NULL")) return kNothing;
  if (word == "true" || word == "false") return DataType(kBool).or_null();
  if (const std::optional<Int128> whole = parse_integer(word))
    return DataType(fits<std::int64_t>(*whole) ? kInt64 : kInt128).or_null();
  bool out_of_range = false;
  if (!parse_float<double>(word, out_of_range))
    fail(ErrorCode::kCannotParseInput,
         "{} is not a literal. Expressions are not supported in a file.", excerpt(word));
  return DataType(kFloat64).or_null();
}

std::vector<DataType> take_types(Text& text, char closing, std::size_t depth) {
  std::vector<DataType> types;
  while (!accept(text, closing)) {
    if (!types.empty() && !accept(text, ',') && !accept(text, ':'))
      fail(ErrorCode::kCannotParseInput, "A comma is missing before {}.", excerpt(text));
    types.push_back(take_type(text, depth));
  }
  return types;
}

/// Without a structure, all rows decide the types.
FileOutline outline(const ReadableFile& file, const FileSet& set) {
  if (set.request.structure) return outline_of(file, *set.request.structure);
  Schema schema;
  Cursor cursor(file, 0);
  while (std::optional<Text> row = take_row(cursor)) {
    check_cancelled();
    const std::vector<DataType> types = take_types(*row, ')', 0);
    for (std::size_t i = 0; i < types.size(); ++i)
      i < schema.size() ? void(schema[i].type = widened(schema[i].type, types[i]))
                        : schema.push_back({"", types[i]});
  }
  if (schema.empty())
    fail(ErrorCode::kCannotInferStructure, "The file is empty. Give a structure to read it.");
  return outline_of(file, schema);
}

class ValuesReader final : public BatchReader {
 public:
  explicit ValuesReader(const PartRequest& request)
      : columns_(request.outline.columns), cursor_(request.file, 0) {
    for (const StoredColumn& column : columns_)
      parsers_.emplace_back(types_.emplace_back(column.type.value_or(DataType())),
                            request.set.context.settings());
  }

  std::optional<std::size_t> read(std::span<Column> columns) override {
    constexpr std::uint64_t kBatchBytes = 1 << 20;
    std::size_t rows = 0;
    for (const std::uint64_t start = cursor_.offset();
         rows < kBatchRows && cursor_.offset() - start < kBatchBytes; ++rows) {
      const std::optional<Text> row = take_row(cursor_);
      if (!row) break;
      ++row_;
      add(*row, columns);
    }
    return rows > 0 ? std::optional(rows) : std::nullopt;
  }

 private:
  void add(Text row, std::span<Column> columns) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Text start = trim(row);
      encoded_.clear();
      if (const ParseStatus status = parsers_[i].take_literal(row, encoded_);
          status != ParseStatus::kExact) {
        const Error error = parsers_[i].complaint(
            row.size() < start.size() ? start.substr(0, row.begin() - start.begin()) : start,
            status);
        fail(error.code(), "Row {}, column {}: {}", row_,
             columns_[i].name.empty() ? std::to_string(i + 1) : printable(columns_[i].name),
             error.what());
      }
      if (!accept(row, i + 1 < columns.size() ? ',' : ')'))
        fail(ErrorCode::kCannotParseInput, "Row {} does not have {} values.", row_, columns.size());
      Text bytes = encoded_;
      decode_value(types_[i], bytes, columns[i]);
    }
  }

  std::span<const StoredColumn> columns_;
  Cursor cursor_;
  std::vector<DataType> types_;
  std::vector<ValueParser> parsers_;
  std::uint64_t row_ = 0;
  Bytes encoded_;
};

std::unique_ptr<BatchReader> open(const PartRequest& request) {
  return std::make_unique<ValuesReader>(request);
}

}  // namespace

std::unique_ptr<FileTable> make_values_table(const FileSet& set) {
  return make_batch_table(set, {outline, open, true});
}

}  // namespace tallystick
