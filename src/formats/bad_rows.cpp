#include "formats/bad_rows.h"

#include <fmt/format.h>

#include "base/buffer.h"
#include "base/text.h"

namespace tallystick {

namespace {

std::uint64_t count_lines(const ReadableFile& file, std::uint64_t begin, std::uint64_t end,
                          char line_end) {
  std::uint64_t count = 0;
  Buffer<char> piece;
  for (std::uint64_t at = begin; at < end; at += piece.size()) {
    check_cancelled();
    piece.resize(std::min<std::uint64_t>(end - at, 1 << 18));
    file.read(at, piece);
    count += std::ranges::count(piece, line_end);
  }
  return count;
}

bool is_about_a_row(ErrorCode code) {
  using enum ErrorCode;
  return code == kCannotParseInput || code == kCannotParseDate || code == kCannotParseDateTime ||
         code == kCannotParseNumber || code == kNullInPlainColumn || code == kUnknownEnumMember;
}

}  // namespace

std::string place_in(const ReadableFile& file, const std::string& path, std::uint64_t offset,
                     char line_end) {
  return fmt::format("{}, line {}", printable(path), 1 + count_lines(file, 0, offset, line_end));
}

void BadRows::skip(const Error& error, const ReadableFile& file, const std::string& path,
                   std::uint64_t offset, char line_end, std::string_view column) {
  const std::scoped_lock lock(mutex_);
  std::map<std::uint64_t, std::uint64_t>& lines = lines_[path];
  if (lines.contains(offset)) return;
  const auto after = lines.upper_bound(offset);
  const auto [known, known_line] = after != lines.begin()
                                       ? *std::prev(after)
                                       : std::pair<const std::uint64_t, std::uint64_t>(0, 1);
  const std::uint64_t line = known_line + count_lines(file, known, offset, line_end);
  const std::string message =
      fmt::format("{}, line {}{}{}: {}", printable(path), line, column.empty() ? "" : ", column ",
                  printable(column), error.what());
  if (!may_skip() || !is_about_a_row(error.code())) throw Error(error.code(), message);
  if (count_ == context_.settings().input_format_allow_errors_num)
    fail(error.code(), "{} There are more bad rows than input_format_allow_errors_num, {}.",
         message, count_);
  ++count_;
  lines[offset] = line;
  context_.monitor().warn("Skipped " + message);
}

}  // namespace tallystick
