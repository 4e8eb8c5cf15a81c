#include "http/request_reader.h"

#include <fmt/format.h>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include "base/text.h"

namespace tallystick {

namespace beast = boost::beast::http;

struct RequestReader::Parser : beast::request_parser<beast::buffer_body> {};

RequestReader::RequestReader(Connection& connection, const HttpLimits& limits)
    : connection_(connection), limits_(limits) {}

RequestReader::~RequestReader() = default;

bool RequestReader::parse() {
  if (!has_more()) return true;
  boost::system::error_code error;
  begin_ += parser_->put(boost::asio::const_buffer(&bytes_[begin_], end_ - begin_), error);
  if (error == beast::error::need_more) return true;
  if (!error || error == beast::error::need_buffer) return false;
  if (error == beast::error::body_limit)
    throw HttpError(413, ErrorCode::kTooManyBytes,
                    fmt::format("A request may have at most {}.",
                                readable_size(static_cast<double>(limits_.body_bytes))));
  if (error == beast::error::header_limit)
    throw HttpError(431, ErrorCode::kTooManyBytes,
                    "The URL and the headers may have at most 1 MiB.");
  throw HttpError(400, ErrorCode::kBadArguments,
                  fmt::format("The request is not sound HTTP: {}.", error.message()));
}

bool RequestReader::receive(Connection::Clock::time_point deadline) {
  constexpr std::size_t kPiece = 32 << 10;
  if (end_ - begin_ > HttpLimits::kLongestHead)
    throw HttpError(431, ErrorCode::kTooManyBytes, "A line of the request is too long.");
  bytes_.erase(0, begin_);
  end_ -= std::exchange(begin_, 0);
  bytes_.resize(end_ + kPiece);
  const std::size_t count = connection_.read(std::span(bytes_).subspan(end_), deadline);
  end_ += count;
  return count > 0;
}

bool RequestReader::read_head(Request& request) {
  parser_ = std::make_unique<Parser>();
  parser_->header_limit(HttpLimits::kLongestHead);
  parser_->body_limit(limits_.body_bytes);
  const auto deadline = Connection::Clock::now() + std::chrono::seconds(limits_.head_seconds);
  while (!parser_->is_header_done()) {
    if (parse() && !receive(deadline)) return false;
  }
  const auto& head = parser_->get();
  request.method = head.method_string();
  request.set_target(head.target());
  for (const auto& field : head) {
    std::string& value = request.headers[to_lower(field.name_string())];
    value.append(value.empty() ? "" : ", ").append(field.value());
  }
  if (request.headers.contains("transfer-encoding") &&
      !equal_ignoring_case(request.header("transfer-encoding"), "chunked"))
    throw HttpError(400, ErrorCode::kBadArguments,
                    "The only Transfer-Encoding that is supported is chunked.");
  return true;
}

std::size_t RequestReader::read_body(std::span<char> out) {
  auto& body = parser_->get().body();
  body.data = out.data();
  body.size = out.size();
  const auto deadline = Connection::Clock::now() + std::chrono::seconds(limits_.stall_seconds);
  while (!parser_->is_done() && body.size == out.size() && !out.empty()) {
    if (parse() && body.size == out.size() && !receive(deadline))
      fail(ErrorCode::kNetworkError, "The request has broken off, so nothing of it is used.");
  }
  return out.size() - body.size;
}

bool RequestReader::is_done() const { return parser_->is_done(); }

bool RequestReader::keeps_alive() const { return is_done() && parser_->keep_alive(); }

bool RequestReader::takes_chunks() const { return parser_->get().version() >= 11; }

std::string_view reason_of(int status) {
  return beast::obsolete_reason(beast::int_to_status(status));
}

}  // namespace tallystick
