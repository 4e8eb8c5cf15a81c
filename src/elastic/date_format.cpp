#include "elastic/date_format.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include "base/numbers.h"
#include "base/text.h"
#include "column/calendar.h"
#include "elastic/json.h"
#include "functions/clock.h"

namespace tallystick::elastic {
namespace {

using Piece = DateFormat::Piece;

constexpr std::int64_t kDay = kSecondsPerDay * 1000;
constexpr std::string_view kIsoPattern = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX";

constexpr auto kNamedPatterns = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"basic_date", "yyyyMMdd"},
    {"basic_date_time", "yyyyMMdd'T'HHmmss.SSSXX"},
    {"basic_date_time_no_millis", "yyyyMMdd'T'HHmmssXX"},
    {"date", "yyyy-MM-dd"},
    {"date_hour", "yyyy-MM-dd'T'HH"},
    {"date_hour_minute", "yyyy-MM-dd'T'HH:mm"},
    {"date_hour_minute_second", "yyyy-MM-dd'T'HH:mm:ss"},
    {"date_hour_minute_second_fraction", "yyyy-MM-dd'T'HH:mm:ss.SSS"},
    {"date_hour_minute_second_millis", "yyyy-MM-dd'T'HH:mm:ss.SSS"},
    {"date_time", kIsoPattern},
    {"date_time_no_millis", "yyyy-MM-dd'T'HH:mm:ssXXX"},
    {"hour_minute", "HH:mm"},
    {"hour_minute_second", "HH:mm:ss"},
    {"year", "yyyy"},
    {"year_month", "yyyy-MM"},
    {"year_month_day", "yyyy-MM-dd"},
});

constexpr auto kHalves = std::to_array<std::string_view>({"AM", "PM"});

std::vector<Piece> pieces_of(std::string_view pattern) {
  std::vector<Piece> pieces;
  bool is_quoted = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i] == 'u' && !is_quoted ? 'y' : pattern[i];
    if (pattern.substr(i).starts_with("''")) {
      pieces.push_back({pattern[i++], 0});
    } else if (c == '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted || (!is_letter(c) && c != '[')) {
      pieces.push_back({c, 0});
    } else if (i > 0 && pattern[i - 1] == pattern[i] && pieces.back().count < 9) {
      ++pieces.back().count;
    } else if (std::string_view("yMdHhamsSEXxZ").find(c) != std::string_view::npos) {
      pieces.push_back({c, 1});
    } else {
      illegal("The date format {} is not supported, because of {}.", marked(pattern),
              marked({&c, 1}));
    }
  }
  return pieces;
}

/// Takes the parts of a time off a text.
class Reader {
 public:
  Reader(std::string_view text, bool rounds_up) : text_(text) {
    if (rounds_up) std::tie(hour_, minute_, second_, millisecond_) = std::tuple(23, 59, 59, 999);
  }

  bool read_iso() {
    if (!digits(4, 4, date_.year) || (skip('-') && !digits(2, 2, date_.month)) ||
        (skip('-') && !digits(2, 2, date_.day)))
      return false;
    if (!skip('T')) return true;
    if (!digits(2, 2, hour_) || (skip(':') && !digits(2, 2, minute_)) ||
        (skip(':') && !digits(2, 2, second_)))
      return false;
    return ((!skip('.') && !skip(',')) || fraction()) && (text_.empty() || offset());
  }

  bool read(Piece piece) {
    const int most = std::max(piece.count, 2);
    int unused = 0;
    switch (piece.count == 0 ? 0 : piece.letter) {
      case 0:
        return skip(piece.letter);
      case 'y':
        if (piece.count != 2) return digits(piece.count, 4, date_.year);
        date_.year = 2000;
        return digits(2, 2, unused) && (date_.year += unused) > 0;
      case 'M':
        return piece.count > 2 ? name(kMonths, piece.count, date_.month)
                               : digits(piece.count, 2, date_.month);
      case 'd':
        return digits(piece.count, most, date_.day);
      case 'H':
      case 'h':
        return digits(piece.count, most, hour_);
      case 'm':
        return digits(piece.count, most, minute_);
      case 's':
        return digits(piece.count, most, second_);
      case 'S':
        return fraction();
      case 'E':
        return name(kDays, piece.count, unused);
      case 'a':
        return name(kHalves, 4, half_);
      default:
        return offset();
    }
  }

  /// Nothing if there is more text, or no such time.
  std::optional<std::int64_t> finish(TimeZone* zone) const {
    if (!text_.empty() || date_.year < 1 || date_.month < 1 || date_.month > 12 || hour_ > 23 ||
        minute_ > 59 || second_ > 59)
      return std::nullopt;
    const std::int64_t day = to_days(date_);
    if (date_.day < 1 || (date_.day > 28 && to_civil(day).day != date_.day)) return std::nullopt;
    const int hour = half_ == 0 ? hour_ : hour_ % 12 + (half_ - 1) * 12;
    const std::int64_t local = day * kSecondsPerDay + hour * 3600 + minute_ * 60 + second_;
    return (offset_ || zone == nullptr ? local - offset_.value_or(0) : to_unix(local, *zone)) *
               1000 +
           millisecond_;
  }

 private:
  /// A time that the clocks skip is moved on by as much.
  static std::int64_t to_unix(std::int64_t local, TimeZone& zone) {
    const std::int64_t time = zone.to_unix(local);
    return time + local - zone.to_local(time);
  }

  bool skip(char c) {
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }

  bool digits(int fewest, int most, int& number) {
    int count = 0;
    for (number = 0; count < most && !text_.empty() && is_digit(text_[0]);
         ++count, text_.remove_prefix(1))
      number = number * 10 + (text_[0] - '0');
    return count >= fewest;
  }

  bool fraction() {
    const std::size_t before = text_.size();
    if (!digits(1, 9, millisecond_)) return false;
    millisecond_ =
        static_cast<int>(millisecond_ * kPowersOfTen[9 - (before - text_.size())] / 1'000'000);
    return true;
  }

  bool offset() {
    offset_ = 0;
    if (skip('Z')) return true;
    const int sign = skip('-') ? -1 : (skip('+') ? 1 : 0);
    int hours = 0;
    int minutes = 0;
    if (sign == 0 || !digits(2, 2, hours) ||
        ((skip(':') || (!text_.empty() && is_digit(text_[0]))) && !digits(2, 2, minutes)))
      return false;
    offset_ = sign * (hours * 3600 + minutes * 60);
    return hours <= 18 && minutes < 60;
  }

  bool name(std::span<const std::string_view> names, int count, int& number) {
    for (number = 1; const std::string_view whole : names) {
      const std::string_view word = count < 4 ? whole.substr(0, 3) : whole;
      if (text_.starts_with(word)) {
        text_.remove_prefix(word.size());
        return true;
      }
      ++number;
    }
    return false;
  }

  std::string_view text_;
  CivilDate date_{1970, 1, 1};
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int millisecond_ = 0;
  int half_ = 0;
  std::optional<int> offset_;
};

std::optional<std::int64_t> parse_count(std::string_view text, std::int64_t unit, bool rounds_up) {
  double count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  const double time = std::floor(count * static_cast<double>(unit) + (unit > 1 ? 0.001 : 0));
  if (error != std::errc() || end != text.end() || !(std::abs(time) < 1e15)) return std::nullopt;
  return static_cast<std::int64_t>(time) +
         (rounds_up && text.find('.') == std::string_view::npos ? unit - 1 : 0);
}

std::optional<std::int64_t> if_in_range(std::optional<std::int64_t> time) {
  return time && *time >= kFirstDay * kDay && *time < (kLastDay + 1) * kDay ? time : std::nullopt;
}

void append_number(std::int64_t number, int width, std::string& out) {
  const fmt::format_int digits(number);
  out.append(std::max(width - static_cast<int>(digits.size()), 0), '0')
      .append(digits.data(), digits.size());
}

void append_offset(std::int64_t seconds, Piece piece, std::string& out) {
  if (seconds == 0 && (piece.letter == 'X' || piece.count == 5)) {
    out += 'Z';
    return;
  }
  out += seconds < 0 ? '-' : '+';
  append_number(std::abs(seconds) / 3600, 2, out);
  if (piece.letter != 'Z' && piece.count == 1 && seconds % 3600 == 0) return;
  if (piece.count == (piece.letter == 'Z' ? 5 : 3)) out += ':';
  append_number(std::abs(seconds) / 60 % 60, 2, out);
}

}  // namespace

DateFormat::DateFormat(std::string_view text) : text_(text) {
  constexpr std::size_t kLongest = 500;
  if (text.empty() || text.size() > kLongest)
    illegal("A date format must have from 1 to {} bytes.", kLongest);
  for (const std::string& whole : split(text, "||")) {
    const std::string_view name =
        std::string_view(whole).substr(whole.starts_with("strict_") ? 7 : 0);
    const auto* named =
        std::ranges::find(kNamedPatterns, name, [](const auto& one) { return one.first; });
    Form& form = forms_.emplace_back();
    form.unit = name == "epoch_millis" ? 1 : (name == "epoch_second" ? 1000 : 0);
    form.is_iso =
        name.starts_with("date_optional_time") || name == "dateOptionalTime" || name == "iso8601";
    if (form.unit == 0)
      form.pieces = pieces_of(
          form.is_iso ? kIsoPattern : (named != kNamedPatterns.end() ? named->second : whole));
  }
}

std::optional<std::int64_t> DateFormat::parse(std::string_view text, TimeZone* zone,
                                              bool rounds_up) const {
  for (const Form& form : forms_) {
    Reader reader(text, rounds_up);
    std::optional<std::int64_t> time;
    if (form.unit != 0) {
      time = parse_count(text, form.unit, rounds_up);
    } else if (form.is_iso ? reader.read_iso() : std::ranges::all_of(form.pieces, [&](Piece piece) {
                 return reader.read(piece);
               })) {
      time = reader.finish(zone);
    }
    if (time) return if_in_range(time);
  }
  return std::nullopt;
}

std::optional<std::int64_t> DateFormat::parse_number(std::string_view text, TimeZone* zone,
                                                     bool rounds_up) const {
  const auto count = std::ranges::find_if(forms_, &Form::unit);
  return count != forms_.end() ? if_in_range(parse_count(text, count->unit, rounds_up))
                               : parse(text, zone, rounds_up);
}

std::string DateFormat::print(std::int64_t time, TimeZone* zone) const {
  const Form& form = forms_[0];
  if (form.unit != 0)
    return time % form.unit == 0 ? std::to_string(time / form.unit)
                                 : fmt::to_string(static_cast<double>(time) / 1000);
  const std::int64_t second = floor_divide(time, 1000);
  const std::int64_t local = zone != nullptr ? zone->to_local(second) : second;
  const std::int64_t day = floor_divide(local, kSecondsPerDay);
  const std::int64_t clock = local - day * kSecondsPerDay;
  // A sum of dates lies far beyond the calendar's years, which repeat every 400.
  constexpr std::int64_t kDaysOfCycle = 146'097;
  CivilDate date = to_civil(day % kDaysOfCycle);
  date.year += static_cast<int>(day / kDaysOfCycle * 400);
  std::string out;
  for (const auto [letter, count] : form.pieces) {
    const std::size_t name_length = count < 4 ? 3 : 9;
    switch (count == 0 ? 0 : letter) {
      case 0:
        out += letter;
        break;
      case 'y':
        if (count == 4 && (date.year > 9999 || date.year < 0)) out += date.year < 0 ? '-' : '+';
        append_number(std::abs(count == 2 ? date.year % 100 : date.year), count, out);
        break;
      case 'M':
        count > 2 ? void(out += kMonths[date.month - 1].substr(0, name_length))
                  : append_number(date.month, count, out);
        break;
      case 'd':
        append_number(date.day, count, out);
        break;
      case 'H':
        append_number(clock / 3600, count, out);
        break;
      case 'h':
        append_number((clock / 3600 + 11) % 12 + 1, count, out);
        break;
      case 'm':
        append_number(clock / 60 % 60, count, out);
        break;
      case 's':
        append_number(clock % 60, count, out);
        break;
      case 'S':
        append_number((time - second * 1000) * kPowersOfTen[count] / 1000, count, out);
        break;
      case 'E':
        out += kDays[day_of_week(day) - 1].substr(0, name_length);
        break;
      case 'a':
        out += kHalves[clock / (kSecondsPerDay / 2)];
        break;
      default:
        append_offset(local - second, {letter, count}, out);
    }
  }
  return out;
}

}  // namespace tallystick::elastic
