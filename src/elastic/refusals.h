#pragma once

#include <fmt/format.h>
#include <string>
#include <string_view>
#include "http/request.h"

namespace tallystick::elastic {

/// An error with Elasticsearch's name for its kind.
class Refusal : public HttpError {
 public:
  Refusal(int status, std::string_view type, const std::string& reason)
      : HttpError(status, ErrorCode::kBadArguments, reason), type_(type) {}

  /// Any exception as one.
  [[nodiscard]] static Refusal of(const std::exception& thrown);
  /// {"type":...,"reason":...}
  [[nodiscard]] std::string cause() const;
  /// The whole answer.
  [[nodiscard]] std::string body() const;

 private:
  std::string_view type_;
};

[[noreturn]] void throw_refusal(int status, std::string_view type, fmt::string_view format,
                                fmt::format_args values);

template <typename... Values>
[[noreturn]] void refuse(int status, std::string_view type, fmt::format_string<Values...> format,
                         Values&&... values) {
  throw_refusal(status, type, format.str, fmt::make_format_args(values...));
}

/// For a request that has not the right form.
template <typename... Values>
[[noreturn]] void malformed(fmt::format_string<Values...> format, Values&&... values) {
  throw_refusal(400, "parsing_exception", format.str, fmt::make_format_args(values...));
}

/// For one that has, but cannot be carried out.
template <typename... Values>
[[noreturn]] void illegal(fmt::format_string<Values...> format, Values&&... values) {
  throw_refusal(400, "illegal_argument_exception", format.str, fmt::make_format_args(values...));
}

/// A user's name or value for a message, as Elasticsearch marks them: "[name]".
[[nodiscard]] std::string marked(std::string_view text);

}  // namespace tallystick::elastic
