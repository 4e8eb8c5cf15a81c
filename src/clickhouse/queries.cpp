#include "clickhouse/queries.h"

#include <fmt/format.h>
#include <charconv>
#include "base/memory_budget.h"
#include "base/text.h"
#include "clickhouse/answer.h"
#include "clickhouse/errors.h"
#include "clickhouse/frames.h"
#include "formats/file_source.h"
#include "http/encodings.h"
#include "http/held_body.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

/// All others are settings, or the parameters of the query.
constexpr auto kOwnParameters = std::to_array<std::string_view>(
    {"buffer_size", "client_protocol_version", "close_session", "compress", "database",
     "decompress", "default_format", "password", "query", "query_id", "quota_key", "session_check",
     "session_id", "session_timeout", "stacktrace", "user", "wait_end_of_query"});

constexpr std::size_t kLongestId = 1000;

std::uint64_t number_in(const Request& request, std::string_view name, std::uint64_t otherwise,
                        std::uint64_t greatest) {
  const std::string_view text = request.parameter(name);
  std::uint64_t number = otherwise;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (!text.empty() && (error != std::errc() || end != text.end() || number > greatest))
    fail(ErrorCode::kBadArguments, "{} must be a number from 0 to {}.", name, greatest);
  return number;
}

/// A parameter, or else a header.
std::string choice_in(const Request& request, std::string_view parameter,
                      std::string_view header = {}) {
  const std::string_view text =
      request.parameter(parameter).empty() ? request.header(header) : request.parameter(parameter);
  if (text.size() > kLongestId)
    fail(ErrorCode::kBadArguments, "{} may have at most {} bytes.", parameter, kLongestId);
  return std::string(text);
}

/// Adds to `text` until it has `most` bytes. Returns whether the input has ended before that.
bool read_up_to(const Input& input, std::size_t most, std::string& text) {
  constexpr std::size_t kLeastPiece = 4096;
  while (text.size() < most) {
    const std::size_t start = text.size();
    const std::size_t room = std::min(std::max(start, kLeastPiece), most - start);
    text.resize(start + room);
    text.resize(start + fill_from(input, std::span(text).subspan(start)).size());
    if (text.size() < start + room) return true;
  }
  return false;
}

/// Takes the parameters that describe a file of a form out of the request.
ExternalTable describe_table(const std::string& name, std::string bytes, Request& request) {
  const auto take = [&](const std::string& suffix) {
    std::string value(request.parameter(name + suffix));
    std::erase_if(request.parameters, [&](const auto& one) { return one.first == name + suffix; });
    return value;
  };
  std::string format = take("_format");
  std::string structure = take("_structure");
  if (format.empty()) format = "TabSeparated";
  if (const std::string types = take("_types"); structure.empty()) {
    if (types.empty())
      fail(ErrorCode::kBadArguments, "The external table needs the parameter {}.",
           excerpt(name + "_structure"));
    const DataType row = DataType::parse("Tuple(" + types + ')');
    for (std::size_t count = 0; const DataType& type : row.parts) {
      structure += fmt::format("{}_{} {}", count > 0 ? ", " : "", count + 1, type.name());
      ++count;
    }
  }
  return {name, [name, format, structure, bytes = std::move(bytes)](QueryContext& query) {
            const FileRequest file{.pattern = "The external table " + name,
                                   .format = &find_format(format),
                                   .structure = sql::parse_structure(structure)};
            return make_data_source(file, hold_text(bytes), query);
          }};
}

/// The statement of a request, which is in its parameter, its body or both.
class RequestText {
 public:
  explicit RequestText(Exchange& exchange)
      : body_(body_of(exchange, is_on(exchange.request, "decompress")
                                    ? from_frames
                                    : std::function<Input(Input)>())) {
    Request& request = exchange.request;
    if (to_lower(request.header("content-type")).starts_with("multipart/form-data"))
      read_form(exchange);
    text_ = trim(request.parameter("query"));
    if (!text_.empty()) text_ += '\n';
    is_whole_ = read_up_to(body_, sql::kLongestStatement, text_);
  }

  [[nodiscard]] sql::Statement parse() const {
    sql::Parser parser(text_, is_whole_ ? sql::Rows::kToEnd : sql::Rows::kBeyondTheEnd);
    std::optional<sql::Statement> statement;
    try {
      statement = parser.next();
    } catch (const Error& error) {
      if (is_whole_ || error.code() != ErrorCode::kSyntaxError) throw;
      fail(error.code(),
           "{}\nA statement may be at most {} bytes long, without the rows of an INSERT.",
           error.what(), sql::kLongestStatement);
    }
    if (!is_whole_ && (!statement || statement->data() == nullptr || !statement->data()->goes_on))
      fail(ErrorCode::kQueryTooBig,
           "A statement may be at most {} bytes long, without the rows of an INSERT.",
           sql::kLongestStatement);
    if (!statement) fail(ErrorCode::kSyntaxError, "The query is empty.");
    if (parser.next()) fail(ErrorCode::kSyntaxError, "A request can have only one statement.");
    if (statement->data() != nullptr && !statement->data()->path.empty())
      fail(ErrorCode::kNotImplemented,
           "FROM INFILE is for `tallystick client`, which sends the file. For one on the server, "
           "use file().");
    return std::move(*statement);
  }

  [[nodiscard]] std::vector<ExternalTable> take_tables() { return std::move(tables_); }

  /// What follows the text.
  [[nodiscard]] const Input& rest() const { return body_; }

 private:
  void read_form(Exchange& exchange) {
    constexpr std::size_t kLargestForm = 256 << 20;
    Request& request = exchange.request;
    Form form = parse_form(request.header("content-type"),
                           form_.emplace(exchange, body_, kLargestForm).text());
    std::ranges::move(form.values, std::back_inserter(request.parameters));
    for (auto& [name, content] : form.files)
      tables_.push_back(describe_table(name, std::move(content), request));
  }

  Input body_;
  std::optional<HeldBody> form_;
  std::vector<ExternalTable> tables_;
  std::string text_;
  bool is_whole_ = false;
};

Occasion occasion_of(const Request& request, std::string query_id) {
  Occasion occasion{
      .database = choice_in(request, "database", "x-clickhouse-database"),
      .query_id = std::move(query_id),
      .address = request.address,
      .client_protocol_version = number_in(request, "client_protocol_version", 0, UINT32_MAX)};
  for (const auto& [name, value] : request.parameters) {
    if (name == "role") fail(ErrorCode::kNotImplemented, "Roles are not supported.");
    if (std::ranges::count(kOwnParameters, name) == 0) occasion.values.emplace_back(name, value);
  }
  if (request.method != "POST") occasion.values.emplace_back("readonly", "2");
  return occasion;
}

}  // namespace

void answer_query(Exchange& exchange, const std::string& user, Sessions& sessions) {
  const Request& request = exchange.request;
  std::string query_id = choice_in(request, "query_id", "x-clickhouse-query-id");
  if (query_id.empty()) query_id = new_query_id();
  QueryMonitor monitor;
  Answer answer(exchange, monitor, query_id);
  try {
    RequestText text(exchange);
    const sql::Statement statement = text.parse();
    std::string format = statement.format.empty()
                             ? choice_in(request, "default_format", "x-clickhouse-format")
                             : statement.format;
    if (format.empty()) format = "TabSeparated";
    Occasion occasion = occasion_of(request, query_id);
    occasion.external_tables = text.take_tables();
    occasion.on_settings = [&](const Settings& settings) {
      answer.prepare(settings, find_format(format));
    };
    const std::chrono::seconds timeout(is_on(request, "close_session")
                                           ? 0
                                           : number_in(request, "session_timeout",
                                                       Sessions::Wish().timeout.count(),
                                                       Sessions::kLongestTimeout.count()));
    // The session is free again before the client can send its next request.
    sessions
        .take({user, choice_in(request, "session_id"), timeout, is_on(request, "session_check")})
        ->execute(statement, format, answer, monitor, text.rest(), occasion);
  } catch (const std::exception& error) {
    return answer.fail_with(error);
  }
  answer.finish();
}

void answer_error(Exchange& exchange, const std::exception& thrown) {
  const WireError error(thrown);
  exchange.add_header("X-ClickHouse-Exception-Code", std::to_string(error.code));
  exchange.respond(error.status, "text/plain; charset=UTF-8", error.text);
}

}  // namespace tallystick
