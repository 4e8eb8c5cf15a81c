#pragma once

#include <memory>
#include <span>
#include <string>
#include "http/connection.h"
#include "http/request.h"

namespace tallystick {

/// Takes the requests of a connection apart, one after another. It throws if one is malformed, too
/// large or too slow, and is of no use after that.
class RequestReader {
 public:
  RequestReader(Connection& connection, const HttpLimits& limits);
  ~RequestReader();

  /// Whether the start of another request has been read already.
  [[nodiscard]] bool has_more() const { return begin_ < end_; }
  /// Goes on to the next. False if the client has closed the connection instead.
  [[nodiscard]] bool read_head(Request& request);
  /// As an Input.
  [[nodiscard]] std::size_t read_body(std::span<char> out);

  [[nodiscard]] bool is_done() const;
  /// Whether it is whole, and another may follow it.
  [[nodiscard]] bool keeps_alive() const;
  [[nodiscard]] bool takes_chunks() const;

 private:
  struct Parser;

  /// Returns whether the parser needs more bytes to go on.
  bool parse();
  bool receive(Connection::Clock::time_point deadline);

  Connection& connection_;
  const HttpLimits& limits_;
  std::unique_ptr<Parser> parser_;
  std::string bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

/// "Not Found"
[[nodiscard]] std::string_view reason_of(int status);

}  // namespace tallystick
