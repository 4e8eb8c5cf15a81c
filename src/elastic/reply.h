#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tallystick::elastic {

/// An answer as it is written.
struct Reply {
  /// Sends the text so far if it is long, where that is allowed. Nothing may fail after it.
  void pass_on() {
    constexpr std::size_t kLong = 256 << 10;
    if (text.size() >= kLong) send(text);
  }

  /// Starts a member of an object, or with no key an element of an array.
  std::string& next(std::string_view key = {}) {
    if (!text.empty() && text.back() != '{' && text.back() != '[') text += ',';
    return key.empty() ? text : ((text += '"') += key) += "\":";
  }

  int status = 200;
  std::string_view content_type = "application/json; charset=UTF-8";
  std::string text;
  /// It leaves the last byte, which next() goes by.
  std::function<void(std::string&)> send = [](std::string&) {};
};

}  // namespace tallystick::elastic
