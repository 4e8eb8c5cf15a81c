#include "elastic/refusals.h"

#include "base/text.h"
#include "elastic/json.h"

namespace tallystick::elastic {
namespace {

std::pair<int, std::string_view> kind_of(ErrorCode code) {
  using enum ErrorCode;
  // Clients repeat a request after 429, so that is only for one of which nothing is kept.
  // clang-format off
  switch (code) {
    case kUnknownTable: case kUnknownDatabase: return {404, "index_not_found_exception"};
    case kTableExists: return {400, "resource_already_exists_exception"};
    case kAuthenticationFailed: return {401, "security_exception"};
    case kAccessDenied: case kReadOnly: return {403, "security_exception"};
    case kTimeoutExceeded: case kSocketTimeout: return {408, "timeout_exception"};
    case kTooManyBytes: return {413, "content_too_long_exception"};
    case kTooManyQueries: return {429, "es_rejected_execution_exception"};
    case kNotEnoughSpace: return {429, "cluster_block_exception"};
    case kMemoryLimitExceeded: return {500, "circuit_breaking_exception"};
    case kCancelled: return {500, "task_cancelled_exception"};
    case kCannotReadFile: case kCannotWriteFile: case kCannotOpenFile: return {500, "i_o_exception"};
    case kDamagedData: return {500, "corrupt_index_exception"};
    case kLogicalError: return {500, "illegal_state_exception"};
    default: return {400, "illegal_argument_exception"};
  }
  // clang-format on
}

}  // namespace

Refusal Refusal::of(const std::exception& thrown) {
  if (const auto* own = dynamic_cast<const Refusal*>(&thrown)) return *own;
  const Error error = as_error(thrown);
  const auto [status, type] = kind_of(error.code());
  const auto* of_http = dynamic_cast<const HttpError*>(&thrown);
  return {of_http != nullptr ? of_http->status() : status, type, error.what()};
}

std::string Refusal::cause() const {
  return fmt::format(R"({{"type":"{}","reason":{}}})", type_, as_json(what()));
}

std::string Refusal::body() const {
  return fmt::format(R"({{"error":{{"root_cause":[{0}],{1},"status":{2}}})", cause(),
                     cause().substr(1), status());
}

void throw_refusal(int status, std::string_view type, fmt::string_view format,
                   fmt::format_args values) {
  throw Refusal(status, type, fmt::vformat(format, values));
}

std::string marked(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return '[' + printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...]" : "]");
}

}  // namespace tallystick::elastic
