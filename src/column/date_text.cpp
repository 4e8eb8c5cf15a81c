#include "column/date_text.h"

#include <array>

#include "base/text.h"
#include "column/calendar.h"

namespace tallystick {
namespace {

class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  [[nodiscard]] bool at_end() const { return text_.empty(); }
  [[nodiscard]] bool at_letter() const { return !at_end() && is_letter(text_[0]); }

  bool take(char c) {
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }
  bool take_word(std::string_view word) {
    if (!equal_ignoring_case(text_.substr(0, word.size()), word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }
  /// Reads up to `most` digits, and returns how many there were.
  int take_digits(int most, int& value) {
    int count = 0;
    for (value = 0; count < most && !at_end() && is_digit(text_[0]); ++count) {
      value = value * 10 + (text_[0] - '0');
      text_.remove_prefix(1);
    }
    return count;
  }
  bool take_month(int& month) {
    constexpr auto kMonths = std::to_array<std::string_view>(
        {"january", "february", "march", "april", "may", "june", "july", "august", "september",
         "october", "november", "december"});
    for (month = 1; month <= 12; ++month) {
      const std::string_view name = kMonths[month - 1];
      if (take_word(name) || take_word(name.substr(0, 4)) || take_word(name.substr(0, 3))) {
        return true;
      }
    }
    return false;
  }
  /// Skips what stands between the parts of a date that has a month's name.
  void skip_gap() {
    while (take(' ') || take('-') || take(',') || take('.') || take('/')) {
    }
  }

 private:
  std::string_view text_;
};

bool take_date(Cursor& cursor, DateOrder order, CivilDate& date) {
  if (cursor.at_letter()) {
    if (!cursor.take_month(date.month)) return false;
    cursor.skip_gap();
    if (cursor.take_digits(2, date.day) == 0) return false;
    cursor.skip_gap();
    return cursor.take_digits(4, date.year) == 4;
  }
  int first = 0;
  const int first_digits = cursor.take_digits(4, first);
  if (first_digits == 0 || first_digits == 3) return false;
  char separator = 0;
  for (const char c : {'-', '/', '.', ' '}) {
    if (separator == 0 && cursor.take(c)) separator = c;
  }
  if (first_digits <= 2 && (cursor.at_letter() || separator == ' ')) {
    date.day = first;
    if (!cursor.take_month(date.month)) return false;
    cursor.skip_gap();
    return cursor.take_digits(4, date.year) == 4;
  }
  int second = 0;
  if (separator == 0 || separator == ' ' || cursor.take_digits(2, second) == 0 ||
      !cursor.take(separator)) {
    return false;
  }
  if (first_digits == 4) {
    date = {first, second, 0};
    return cursor.take_digits(2, date.day) > 0;
  }
  // Dots are not used with the month first.
  if (separator == '.' && order == DateOrder::kMonthFirst) return false;
  date =
      order == DateOrder::kMonthFirst ? CivilDate{0, first, second} : CivilDate{0, second, first};
  return (order != DateOrder::kUnknown || separator == '.') &&
         cursor.take_digits(4, date.year) == 4;
}

bool take_zone(Cursor& cursor, WrittenTime& time) {
  if (cursor.take('Z') || cursor.take_word("UTC") || cursor.take_word("GMT")) time.utc_offset = 0;
  const bool is_behind = cursor.take('-');
  if (!is_behind && !cursor.take('+')) return true;
  int hours = 0;
  int minutes = 0;
  if (cursor.take_digits(2, hours) != 2) return false;
  const bool has_colon = cursor.take(':');
  const int minute_digits = cursor.take_digits(2, minutes);
  time.utc_offset = (is_behind ? -60 : 60) * (hours * 60 + minutes);
  return hours < 24 && minutes < 60 && (minute_digits == 2 || (minute_digits == 0 && !has_colon));
}

bool take_time(Cursor& cursor, WrittenTime& time) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (cursor.take_digits(2, hour) == 0 || !cursor.take(':') || cursor.take_digits(2, minute) != 2) {
    return false;
  }
  if (cursor.take(':')) {
    if (cursor.take_digits(2, second) != 2) return false;
    if (cursor.take('.') || cursor.take(',')) {
      int fraction = 0;
      time.fraction_digits = cursor.take_digits(9, fraction);
      time.nanosecond = fraction * kPowersOfTen[9 - time.fraction_digits];
    }
  }
  if (!cursor.at_end()) {
    cursor.take(' ');
    if (const bool is_pm = cursor.take_word("PM"); is_pm || cursor.take_word("AM")) {
      if (hour < 1 || hour > 12) return false;
      hour = hour % 12 + (is_pm ? 12 : 0);
      cursor.take(' ');
    }
    if (!take_zone(cursor, time)) return false;
  }
  time.has_time = true;
  time.second = (hour * 60 + minute) * 60 + second;
  return hour < 24 && minute < 60 && second < 60;
}

}  // namespace

std::optional<WrittenTime> parse_written_time(std::string_view text, DateOrder order) {
  Cursor cursor(text);
  CivilDate date{};
  if (!take_date(cursor, order, date) || date.year < 1 || date.month < 1 || date.month > 12 ||
      date.day < 1 || date.day > 31) {
    return std::nullopt;
  }
  WrittenTime time;
  time.day = to_days(date);
  time.is_real_day = date.day <= 28 || to_civil(time.day).day == date.day;
  if (cursor.at_end()) return time;
  cursor.take(',');
  if (!cursor.take(' ') && !cursor.take('T')) return std::nullopt;
  if (!take_time(cursor, time) || !cursor.at_end()) return std::nullopt;
  return time;
}

}  // namespace tallystick
