#include "http/exchange.h"

#include <fmt/format.h>
#include "base/text.h"

namespace tallystick {

std::size_t Exchange::read(std::span<char> out) {
  if (!std::exchange(has_read_, true) && !has_sent_status_ && !reader_.is_done() &&
      equal_ignoring_case(request.header("expect"), "100-continue"))
    transmit("HTTP/1.1 100 Continue\r\n\r\n");
  const std::size_t count = reader_.read_body(out);
  is_request_whole_ = reader_.is_done();
  return count;
}

void Exchange::add_header(std::string_view name, std::string_view value) {
  headers_.append(name).append(": ");
  for (const char c : value) {
    if (c >= ' ' && c <= '~') {
      headers_ += c;
    } else {
      headers_ += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  headers_ += "\r\n";
}

void Exchange::transmit(std::string_view bytes) {
  // After a write that was cut off, the client would misread whatever followed.
  if (std::exchange(is_broken_, true))
    fail(ErrorCode::kNetworkError, "The connection to the client has broken.");
  connection_.write(bytes, std::chrono::seconds(limits_.stall_seconds));
  is_broken_ = false;
}

std::string Exchange::take_headers() {
  const std::string status = std::exchange(has_sent_status_, true)
                                 ? ""
                                 : fmt::format("HTTP/1.1 {} {}\r\n", status_, reason_of(status_));
  return status + std::exchange(headers_, {});
}

void Exchange::send_headers() { transmit(take_headers()); }

void Exchange::write(std::string_view bytes) {
  constexpr std::size_t kChunkBytes = 64 << 10;
  if (body_.size() >= kChunkBytes) flush();
  body_ += bytes;
}

void Exchange::send(bool is_last) {
  std::string bytes;
  if (!std::exchange(has_sent_head_, true)) {
    has_chunks_ = !is_last && reader_.takes_chunks();
    keeps_alive_ = !closes_ && reader_.keeps_alive() && (is_last || has_chunks_);
    if (is_last) add_header("Content-Length", std::to_string(body_.size()));
    if (has_chunks_) add_header("Transfer-Encoding", "chunked");
    add_header("Connection", keeps_alive_ ? "Keep-Alive" : "close");
    if (keeps_alive_) add_header("Keep-Alive", fmt::format("timeout={}", limits_.idle_seconds));
    add_header("X-Content-Type-Options", "nosniff");
    bytes = take_headers() + "\r\n";
  }
  if (request.method != "HEAD") {
    const bool is_chunk = has_chunks_ && !body_.empty();
    bytes.append(is_chunk ? fmt::format("{:x}\r\n", body_.size()) : "")
        .append(body_)
        .append(is_chunk ? "\r\n" : "");
    if (has_chunks_ && is_last) bytes += "0\r\n\r\n";
  }
  body_.clear();
  transmit(bytes);
  is_committed_ = is_last;
}

void Exchange::respond(int status, std::string_view content_type, std::string_view body) {
  set_status(status);
  add_header("Content-Type", content_type);
  write(body);
  commit();
}

}  // namespace tallystick
