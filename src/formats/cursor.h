#pragma once

#include <string_view>

#include "base/buffer.h"
#include "base/error.h"
#include "io/file_system.h"

namespace tallystick {

/// A file from some offset on, of which as much is in memory as was needed. What it gives
/// is padded, and holds until it next looks ahead.
class Cursor {
 public:
  using Text = std::string_view;

  Cursor(const ReadableFile& file, std::uint64_t offset) : file_(file), offset_(offset) {}

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t left() const { return file_.size() - offset_; }
  [[nodiscard]] bool is_at_end() const { return offset_ == file_.size(); }

  /// The text up to the end that `find_end` sees in it, or else up to the end of the file.
  template <typename FindEnd>
  Text peek(FindEnd find_end) {
    std::size_t end = 0;
    while ((end = find_end(held_)) == Text::npos && offset_ + held_.size() < file_.size()) {
      if (held_.size() > kLongestRecord)
        fail(ErrorCode::kIncorrectData, "A row may have at most {} bytes.", kLongestRecord);
      load(2 * held_.size());
    }
    return held_.substr(0, end);
  }
  /// The next `count` bytes. Throws if there are fewer.
  Text take(std::uint64_t count) {
    if (count > held_.size()) [[unlikely]] {
      if (count > left())
        fail(ErrorCode::kIncorrectData, "The file is cut short: it ends at byte {}.", file_.size());
      load(count);
    }
    const Text taken = held_.substr(0, count);
    skip(taken);
    return taken;
  }

  Text peek_line() {
    return peek([](Text text) {
      const std::size_t end = text.find('\n');
      return end == Text::npos ? end : end + 1;
    });
  }
  Text peek_blanks() {
    return peek([](Text text) { return text.find_first_not_of(" \t\r\n"); });
  }
  Text peek_byte() {
    return peek([](Text text) { return text.empty() ? Text::npos : 1; });
  }

  void skip(Text peeked) {
    held_.remove_prefix(peeked.size());
    offset_ += peeked.size();
  }

 private:
  static constexpr std::size_t kReadBytes = 128 << 10;
  static constexpr std::size_t kLongestRecord = 64 << 20;

  void load(std::uint64_t count) {
    room_.clear();
    room_.resize(std::min(count + kReadBytes, left()));
    file_.read(offset_, room_);
    held_ = {room_.data(), room_.size()};
  }

  const ReadableFile& file_;
  std::uint64_t offset_;
  Buffer<char> room_;
  Text held_;
};

/// Where the brackets that `text` starts with close, or npos. Strings stand between `quote`s.
[[nodiscard]] inline std::size_t end_of_brackets(std::string_view text, char quote) {
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (is_in_string && c == '\\') ++at;
    if (c == quote) is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (c == '{' || c == '[' || c == '(') ++depth;
    if ((c == '}' || c == ']' || c == ')') && --depth == 0) return at + 1;
  }
  return std::string_view::npos;
}

}  // namespace tallystick
