#include <unordered_set>

#include "base/text.h"
#include "engine/insert.h"
#include "formats/compression.h"
#include "formats/converting_writer.h"
#include "formats/text/appending.h"
#include "io/glob.h"
#include "plan/optimiser.h"
#include "plan/run_query.h"
#include "plan/table_functions.h"

namespace tallystick {
namespace {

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
    if (!names.insert(field.name).second &&
        (format.family == FormatFamily::kParquet || format.family == FormatFamily::kOrc)) {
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
  using enum FormatFamily;
  const bool has_lines = format.family == kCsv || format.family == kTabSeparated ||
                         format.family == kWholeLines ||
                         (format.family == kJsonRows && !format.is_document);
  if (is_compressed || !has_lines) {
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

void insert_into_file(const sql::Insert& insert, BindContext& context, const Input& input) {
  const auto& function = std::get<sql::Expression>(insert.target);
  if (!equal_ignoring_case(function.name, "file")) {
    context.fail_at(function.position, ErrorCode::kNotImplemented,
                    "INSERT INTO FUNCTION supports only file().");
  }
  const FileRequest request = bind_file_request(function, context);
  const std::string& path = request.pattern;
  if (is_glob(path))
    fail(ErrorCode::kBadArguments, "{} is a pattern, but INSERT writes one file.", excerpt(path));
  const Format& format = choose_format(request);
  Query query = to_query(bind_rows(insert, request.structure, context, input));
  optimise(query, context);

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
  run_query(
      query,
      *with_conversion(query.schema(), schema, context.settings(),
                       make_writer({format, schema, context.settings(), *file, last.has_value()})),
      context.query);
  file->commit();
}

}  // namespace tallystick
