#include "engine/insert_into_file.h"

#include <deque>
#include <unordered_set>

#include "base/text.h"
#include "engine/run_query.h"
#include "formats/compression.h"
#include "formats/text/appending.h"
#include "functions/cast.h"
#include "functions/evaluator.h"
#include "io/glob.h"
#include "plan/table_functions.h"

namespace tallystick {
namespace {

/// Converts each column to its declared type, and says where a value does not fit.
class ConvertingWriter final : public Writer {
 public:
  ConvertingWriter(const Schema& from, const Schema& to, const Settings& settings, Writer& next)
      : to_(to), next_(next) {
    casts_.reserve(from.size());
    for (std::size_t i = 0; i < from.size(); ++i) {
      casts_.push_back(
          make_data_cast(make_column(0, from[i].type, from[i].name), to[i].type, settings));
      evaluators_.emplace_back(std::span(&casts_.back(), 1), std::array<ColumnId, 1>{0});
    }
  }

  void write(const Batch& batch) override {
    converted_ = batch;
    for (std::size_t i = 0; i < evaluators_.size(); ++i) {
      try {
        converted_.columns[i] =
            evaluators_[i].evaluate({batch.rows, {batch.columns[i]}}).columns[0];
      } catch (const RowError& error) {
        fail(error.code(), "Row {}, column {}: {}", rows_ + error.row() + 1, printable(to_[i].name),
             error.what());
      }
    }
    rows_ += batch.rows;
    next_.write(converted_);
  }
  void finish() override { next_.finish(); }

 private:
  const Schema& to_;
  Writer& next_;
  std::vector<ExpressionPtr> casts_;
  std::deque<Evaluator> evaluators_;
  std::uint64_t rows_ = 0;
  Batch converted_;
};

const Format& choose_format(const FileRequest& request) {
  const Format* by_name = format_of_path(request.pattern);
  const Format* format = request.format != nullptr ? request.format : by_name;
  if (format == nullptr) {
    fail(ErrorCode::kUnknownFormat,
         "{} does not tell its format. Name one, as in file(..., 'CSVWithNames').",
         excerpt(request.pattern));
  }
  return *format;
}

Schema choose_schema(const FileRequest& request, const Query& query, const Format& format) {
  Schema schema = request.structure.value_or(query.schema());
  if (schema.size() != query.columns.size()) {
    fail(ErrorCode::kBadArguments, "The structure has {} columns, but the rows have {}.",
         schema.size(), query.columns.size());
  }
  std::unordered_set<std::string_view> names;
  for (const Field& field : schema) {
    if (!names.insert(field.name).second && format.family == FormatFamily::kParquet) {
      fail(ErrorCode::kDuplicateColumn, "Two columns are named {}. Give one an alias.",
           excerpt(field.name));
    }
  }
  return schema;
}

/// The last byte of the file that the rows are added to, if there is one.
std::optional<char> last_byte(const std::string& path, const Format& format, BindContext& context) {
  if (context.settings().engine_file_truncate_on_insert || !context.files.exists(path))
    return std::nullopt;
  const std::unique_ptr<ReadableFile> file = context.files.open(path);
  if (file->size() == 0) return std::nullopt;
  const bool is_compressed = without_compression(path) != path;
  if (is_compressed || format.family == FormatFamily::kParquet ||
      format.family == FormatFamily::kOutputOnly) {
    fail(ErrorCode::kCannotWriteFile,
         "{} exists, and {} files cannot be added to. To replace it, set "
         "engine_file_truncate_on_insert = 1.",
         printable(path), is_compressed ? "compressed" : format.name);
  }
  char last = 0;
  file->read(file->size() - 1, {&last, 1});
  return last;
}

}  // namespace

void insert_into_file(const sql::InsertIntoFunction& insert, BindContext& context) {
  if (!equal_ignoring_case(insert.function.name, "file")) {
    context.fail_at(insert.function.position, ErrorCode::kNotImplemented,
                    "INSERT INTO FUNCTION supports only file().");
  }
  const FileRequest request = bind_file_request(insert.function, context);
  const std::string& path = request.pattern;
  if (is_glob(path))
    fail(ErrorCode::kBadArguments, "{} is a pattern, but INSERT writes one file.", excerpt(path));
  const Format& format = choose_format(request);
  const Query query = plan_query(insert.select, context);
  if (!query.totals.empty())
    fail(ErrorCode::kNotImplemented, "INSERT has no place for the row of WITH TOTALS.");
  const Schema schema = choose_schema(request, query, format);

  const std::optional<char> last = last_byte(path, format, context);
  if (last) check_appendable({context.files, context.query, {path}, format, request}, schema);
  const bool is_new =
      !context.settings().engine_file_truncate_on_insert && !context.files.exists(path);
  const std::unique_ptr<WritableFile> file =
      with_compression(last ? context.files.append(path)
                            : (is_new ? context.files.create(path) : context.files.replace(path)),
                       path);
  if (last && *last != '\n') file->write("\n");
  const std::unique_ptr<Writer> writer =
      format.make_writer({format, schema, context.settings(), *file, last.has_value()});
  ConvertingWriter converter(query.schema(), schema, context.settings(), *writer);
  run_query(query, converter, context.query);
  file->commit();
}

}  // namespace tallystick
