#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/error.h"

namespace tallystick {

struct HttpLimits {
  /// Of the request line and the headers.
  static constexpr std::size_t kLongestHead = (1 << 20) + (64 << 10);

  std::uint64_t connections = 4096;
  std::uint64_t body_bytes = std::uint64_t{16} << 30;  ///< Before and after expansion.
  std::uint64_t head_seconds = 10;                     ///< For all of it.
  std::uint64_t stall_seconds = 30;                    ///< In a body or an answer.
  std::uint64_t idle_seconds = 60;                     ///< Between requests.
};

/// An error with a status of its own.
class HttpError : public Error {
 public:
  HttpError(int status, ErrorCode code, const std::string& message)
      : Error(code, message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

using Fields = std::vector<std::pair<std::string, std::string>>;

struct Request {
  // These give an empty one where there is none.
  [[nodiscard]] std::string_view header(std::string_view lower_case_name) const;
  [[nodiscard]] std::string_view parameter(std::string_view name) const;

  /// Takes the path and the parameters from the target of a request line.
  void set_target(std::string_view target);

  std::string method;
  std::string path;
  std::string sent_path;  ///< Still with its escapes.
  Fields parameters;
  std::map<std::string, std::string, std::less<>> headers;
  std::string address;
  bool is_from_loopback = false;
};

struct Form {
  Fields values;
  Fields files;
};

/// Of a body of the type multipart/form-data.
[[nodiscard]] Form parse_form(std::string_view content_type, std::string_view body);

}  // namespace tallystick
