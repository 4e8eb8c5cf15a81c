#include "kafka/parsers.h"

#include "formats/binary/wire.h"
#include "formats/file_source.h"
#include "formats/json/decoder.h"
#include "formats/json/heading.h"
#include "formats/text/field_decoder.h"
#include "functions/expression.h"
#include "io/held_data.h"

namespace tallystick::kafka {
namespace {

/// Objects, which may stand in an array.
class JsonParser final : public MessageParser {
 public:
  JsonParser(const Format& format, const Schema& columns, const Settings& settings)
      : form_(form_of(columns, settings)),
        decoder_(form_, false, settings, format.has_strings),
        all_(columns.size()) {
    std::iota(all_.begin(), all_.end(), 0);
  }

  std::size_t parse(std::string_view message, std::span<Column> columns) override {
    const auto add = [&](std::string_view record) {
      decoder_.add_record(record, all_, false, columns);
    };
    // With one closing brace, it cannot have several objects.
    if (message.starts_with('{') && message.find('}') == message.size() - 1) {
      add(message);
      return 1;
    }
    message = trim(message);
    if (message.starts_with('[') && message.ends_with(']'))
      message = trim(message.substr(1, message.size() - 2));
    std::size_t rows = 0;
    for (; !message.empty(); ++rows) {
      const std::string_view record = message.substr(0, end_of_row(message));
      add(record);
      message = trim(message.substr(record.size()), " \t\r\n,");
    }
    return rows;
  }

 private:
  static JsonForm form_of(const Schema& columns, const Settings& settings) {
    DataType row = TypeId::kTuple;
    for (const auto& [name, type] : columns) {
      row.field_names.push_back(name);
      row.parts.push_back(type);
    }
    return JsonForm::of(row, date_order_of(settings));
  }

  JsonForm form_;
  JsonDecoder decoder_;

  std::vector<std::size_t> all_;
};

/// CSV or TSV without a header. Unlike a file, a message is too short to tell its dialect by.
class TextParser final : public MessageParser, ReadableFile {
 public:
  TextParser(const Format& format, const Schema& columns, Settings settings)
      : columns_(columns), settings_(std::move(settings)), block_(settings_) {
    // An error would leave a dictionary half made.
    settings_.use_dictionary_vectors = false;
    if (format.family == FormatFamily::kTabSeparated) {
      dialect_ = {'\t', '\n', false, !format.is_raw, false};
    } else if (!settings_.format_csv_delimiter.empty()) {
      dialect_.delimiter = settings_.format_csv_delimiter[0];
    }
    const Spelling spelling{settings_.input_format_decimal_separator == ","
                                ? NumberStyle::kDecimalComma
                                : NumberStyle::kPlain,
                            date_order_of(settings_)};
    for (const Field& column : columns)
      decoders_.emplace_back(TypeGuess{column.type, spelling}, false, dialect_, settings_);
  }

  std::size_t parse(std::string_view message, std::span<Column> columns) override {
    message_ = message;
    block_.load(*this, 0, message.size(), dialect_);
    block_.cut(0);
    const Grid grid =
        block_.grid(columns.size(), [](const Error& error, std::uint64_t) { throw Error(error); });
    if (grid.rows == 0 && !trim(message).empty())
      fail(ErrorCode::kCannotParseInput, "The message has only separators, and no value.");
    for (std::size_t first = 0; first < grid.rows; first += kBatchRows) {
      const Grid some = grid.slice(first, std::min(kBatchRows, grid.rows - first));
      for (std::size_t i = 0; i < columns.size(); ++i) {
        try {
          columns[i].append(decoders_[i].decode(some, i));
        } catch (const RowError& error) {
          fail(error.code(), "Row {}, column {}: {}", first + error.row() + 1,
               printable(columns_[i].name), error.what());
        }
      }
    }
    return grid.rows;
  }

 private:
  [[nodiscard]] std::uint64_t size() const override { return message_.size(); }
  [[nodiscard]] std::uint64_t version() const override { return 0; }
  void read(std::uint64_t offset, std::span<char> out) const override {
    message_.copy(out.data(), out.size(), offset);
  }

  const Schema& columns_;
  Settings settings_;
  Dialect dialect_;
  RecordBlock block_;
  std::deque<FieldDecoder> decoders_;
  std::string_view message_;
};

/// Takes a message for a whole file.
class FileParser final : public MessageParser {
 public:
  FileParser(const Format& format, const Schema& columns, QueryContext& context)
      : columns_(columns), request_{"The message", &format, columns, {}, true}, context_(context) {
    if (format.family == FormatFamily::kRowBinary) std::ranges::for_each(columns, check_wire_type);
    if (format.family == FormatFamily::kWholeLines)
      std::ignore = make_data_source(request_, hold_text(""), context);
  }

  std::size_t parse(std::string_view message, std::span<Column> columns) override {
    const std::unique_ptr<Source> source =
        make_data_source(request_, hold_text(std::string(message)), context_);
    ScanRequest all{std::vector<std::size_t>(columns.size()),
                    std::vector<ColumnId>(columns.size())};
    std::iota(all.columns.begin(), all.columns.end(), 0);
    std::iota(all.ids.begin(), all.ids.end(), 0);
    source->settle(all.columns);
    for (const std::size_t i : all.columns) {
      const SourceColumn& found = source->columns()[i];
      if (found.refusal) throw Error(*found.refusal);
      expect(found.name == columns_[i].name && found.type.physical() == columns[i].physical());
    }
    const std::unique_ptr<Scan> scan = source->scan(all);
    const std::unique_ptr<SplitReader> reader = scan->make_reader();
    std::size_t rows = 0;
    for (std::size_t split = 0; split < scan->split_count(); ++split) {
      reader->read(split, [&](const Batch& batch) {
        for (const std::size_t i : all.columns) columns[i].append(batch.columns[i]);
        rows += batch.rows;
        return true;
      });
    }
    return rows;
  }

 private:
  const Schema& columns_;
  FileRequest request_;
  QueryContext& context_;
};

}  // namespace

std::unique_ptr<MessageParser> make_parser(const Format& format, const Schema& columns,
                                           QueryContext& context) {
  using enum FormatFamily;
  if (format.family == kJsonRows && !format.has_arrays && !format.is_document)
    return std::make_unique<JsonParser>(format, columns, context.settings());
  if ((format.family == kCsv || format.family == kTabSeparated) && format.header_rows == 0)
    return std::make_unique<TextParser>(format, columns, context.settings());
  return std::make_unique<FileParser>(format, columns, context);
}

}  // namespace tallystick::kafka
