#include "formats/text/record_block.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/query_context.h"
#include "base/text.h"
#include "formats/text/separators.h"

namespace tallystick {
namespace {

/// Read past the range at first, for its last record.
constexpr std::size_t kTailBytes = 2048;

}  // namespace

void RecordBlock::load(const ReadableFile& file, std::uint64_t begin, std::uint64_t end,
                       const Dialect& dialect) {
  file_ = &file;
  dialect_ = dialect;
  begin_ = begin;
  end_ = std::min(end, file.size());
  read_end_ = begin == 0 ? 0 : begin - 1;
  text_.assign(begin == 0 ? 1 : 0, dialect.line_end);
  read_up_to(end_ + kTailBytes);
}

void RecordBlock::read_up_to(std::uint64_t offset) {
  const std::size_t added = std::min(offset, file_->size()) - read_end_;
  text_.resize(text_.size() + added);
  file_->read(read_end_, {text_.end() - added, added});
  read_end_ += added;
  if (read_end_ == file_->size() && *(text_.end() - 1) != dialect_.line_end)
    text_.push_back(dialect_.line_end);
}

std::uint64_t RecordBlock::likely_start() const {
  return begin_ + (std::ranges::find(text_, dialect_.line_end) - text_.begin());
}

std::optional<std::uint64_t> RecordBlock::try_cut(std::uint64_t start) {
  separators_.clear();
  record_count_ = 0;
  if (start >= end_) return start;
  separators_.push_back(start - begin_);
  record_count_ = find_separators(text_.data(), start - begin_ + 1, text_.size(), dialect_,
                                  settings_.use_simd_decoding, separators_);
  const auto is_line_end = [&](std::uint32_t at) { return text_[at] == dialect_.line_end; };
  auto* last = std::find_if(std::ranges::lower_bound(separators_, end_ - begin_), separators_.end(),
                            is_line_end);
  if (last == separators_.end()) {
    do --last;
    while (last != separators_.begin() && !is_line_end(*last));
    unfinished_record_ = begin_ + *last;
    return std::nullopt;
  }
  record_count_ -= std::count_if(last + 1, separators_.end(), is_line_end);
  separators_.resize(last + 1 - separators_.begin());
  return std::min(begin_ + *last, file_->size());
}

std::uint64_t RecordBlock::cut(std::uint64_t start) {
  while (true) {
    if (const std::optional<std::uint64_t> next = try_cut(start)) return *next;
    const auto refuse = [&](const std::string& message) {
      throw TextError({ErrorCode::kCannotParseInput, message}, unfinished_record_);
    };
    if (read_end_ == file_->size())
      refuse("A quote opens and never closes. The file may be cut short.");
    if (read_end_ - unfinished_record_ > kLongestRecord) {
      refuse(fmt::format("A row may have at most {}. A closing quote may be missing.",
                         readable_size(kLongestRecord)));
    }
    check_cancelled();
    read_up_to(std::min(end_ + (read_end_ - end_) * 4, unfinished_record_ + kLongestRecord + 1));
  }
}

std::size_t RecordBlock::filled_width(const Grid& record, std::size_t width) {
  while (width > 0 && trim(record.field(0, width - 1)).empty()) --width;
  return width;
}

/// Whether each record has `width` fields, and ends with one that is not blank or has text before.
bool RecordBlock::is_regular(std::size_t width) const {
  if (separators_.size() != record_count_ * width + 1) return false;
  const char* text = text_.data();
  const char line_end = dialect_.line_end;
  for (const std::uint32_t* bounds = separators_.data(); bounds + 1 < separators_.end();
       bounds += width) {
    if (text[bounds[width]] != line_end) return false;
    // A record with a visible first character that is no delimiter cannot be empty.
    const char first = text[bounds[0] + 1];
    if (static_cast<unsigned char>(first) <= ' ' || first == dialect_.delimiter) [[unlikely]] {
      if (filled_width({text, bounds, 0, 1}, width) == 0) return false;
    }
  }
  return true;
}

Grid RecordBlock::grid(std::size_t width,
                       const std::function<void(const Error&, std::uint64_t)>& refuse) {
  if (is_regular(width)) return {text_.data(), separators_.data(), width, record_count_};
  regular_bounds_.clear();
  for_each_record([&](const Grid& record, std::size_t count) {
    const std::size_t filled = filled_width(record, count);
    if (filled == 0 && (count != width || settings_.input_format_skip_empty_rows)) return true;
    if (count < width || filled > width) {
      const std::string_view whole(record.field(0, 0).begin(), record.field(0, count - 1).end());
      refuse({ErrorCode::kCannotParseInput,
              fmt::format("The row {} has {} field{}, but the table has {}.",
                          excerpt(trim(whole, "\r")), count, count == 1 ? "" : "s", width)},
             offset_of(whole));
      return true;
    }
    regular_bounds_.append({record.bounds, width + 1});
    return true;
  });
  return {text_.data(), regular_bounds_.data(), width + 1, regular_bounds_.size() / (width + 1)};
}

}  // namespace tallystick
