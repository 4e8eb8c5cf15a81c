#include "engine/long_values.h"

#include "base/override.h"
#include "formats/cursor.h"
#include "formats/range_scan.h"
#include "plan/table_functions.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

class LongValues final : public Source {
 public:
  LongValues(std::unique_ptr<ReadableFile> text, const Schema& schema, BindContext& context)
      : text_(std::move(text)), schema_(schema), context_(context) {
    for (const auto& [name, type] : schema) columns_.push_back({name, type});
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override {
    return static_cast<double>(text_->size()) / 32;
  }

  /// It has one split, since only one thread may bind.
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_scan(1, [this, request](std::size_t, const BatchSink& sink) {
      std::uint64_t rows = 0;
      for (Cursor cursor(*text_, 0); !cursor.is_at_end();) {
        if (!read(take_rows(cursor), rows, request, sink)) return false;
      }
      return true;
    });
  }

 private:
  /// As a statement, with all up to the next row.
  static std::string take_rows(Cursor& cursor) {
    constexpr std::size_t kBytes = 64 << 10;
    std::string text = "INSERT INTO t VALUES ";
    while (text.size() < kBytes && !cursor.is_at_end()) {
      text += cursor.take(
          cursor.peek([](std::string_view rest) { return end_of_brackets(rest, '\''); }).size());
      text += cursor.take(cursor.peek([](std::string_view rest) { return rest.find('('); }).size());
    }
    return text;
  }

  bool read(const std::string& text, std::uint64_t& rows, const ScanRequest& request,
            const BatchSink& sink) {
    sql::Parser parser(text);
    const sql::Statement statement = parser.next().value_or(sql::Statement());
    if (parser.next()) fail(ErrorCode::kSyntaxError, "A request can have only one statement.");
    const Override own_text(context_.statement, &statement);
    const Override attempt(context_.attempt, {});
    const Override sources(context_.sources, {});
    const std::vector<sql::Expression>& written =
        std::get<sql::Expression>(std::get<sql::Insert>(statement.body).rows).arguments;
    const std::unique_ptr<Source> source =
        make_values_source(written, schema_, context_, std::exchange(rows, rows + written.size()));
    const std::unique_ptr<Scan> scan = source->scan(request);
    const std::unique_ptr<SplitReader> reader = scan->make_reader();
    for (std::size_t split = 0; split < scan->split_count(); ++split) {
      if (!reader->read(split, sink)) return false;
    }
    return true;
  }

  std::unique_ptr<ReadableFile> text_;
  Schema schema_;
  BindContext& context_;
  std::vector<SourceColumn> columns_;
};

}  // namespace

std::unique_ptr<Source> make_long_values(std::unique_ptr<ReadableFile> text, const Schema& schema,
                                         BindContext& context) {
  return std::make_unique<LongValues>(std::move(text), schema, context);
}

}  // namespace tallystick
