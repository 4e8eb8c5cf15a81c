// Trimming, padding and recoding strings.

#include <simdutf.h>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// Where the character after the first `count` starts.
std::size_t skip_characters(Text text, std::size_t count) {
  std::size_t at = 0;
  for (; at < text.size() && count > 0; --count) {
    for (++at; at < text.size() && !starts_character(text[at]);) ++at;
  }
  return at;
}

template <bool kAtStart, bool kAtEnd>
ExpressionPtr trim_ends(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    const Text blanks = row.size() > 1 ? row.text(1) : " ";
    Text text = row.text(0);
    if (kAtStart) text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    row.give(kAtEnd ? text.substr(0, text.find_last_not_of(blanks) + 1) : text);
  });
}

ExpressionPtr length_in_characters(Call& call) {
  require_kinds(call, "s");
  return call.computed_by(
      kUInt64,
      {unary_kernel<std::uint64_t, Text>([](Text text) { return character_count(text); })});
}

enum class Part : std::uint8_t { kMiddle, kLeft, kRight };

template <Part kPart, bool kCountsCharacters>
ExpressionPtr cut(Call& call) {
  require_kinds(call, "si");
  return by_rows(call, kString, [](Row& row) {
    Text text = row.text(0);
    const Int128 size = kCountsCharacters ? character_count(text) : text.size();
    const Int128 given = row.integer(1);
    const auto [first, count] =
        kPart == Part::kMiddle ? cut_span(size, given, row.integer(2, INT64_MAX))
        : kPart == Part::kLeft
            ? cut_span(size, 1, given)
            : cut_span(size, given < 0 ? 1 - given : -std::min(given, size), size);
    text.remove_prefix(kCountsCharacters ? skip_characters(text, first) : first);
    row.give(text.substr(0, kCountsCharacters ? skip_characters(text, count) : count));
  });
}

ExpressionPtr repeat(Call& call) {
  require_kinds(call, "si");
  return by_rows(
      call, kString,
      [](Row& row) {
        const std::size_t size =
            checked_size(Int128{std::max<std::int64_t>(row.integer(1), 0)} * row.text(0).size());
        row.bytes.reserve(size);
        while (row.bytes.size() < size) row.bytes += row.text(0);
        row.give_bytes();
      },
      kMayFail);
}

ExpressionPtr spaces(Call& call) {
  return call.other("repeat", {make_literal(" "), call.arguments[0]});
}

template <bool kAtStart>
ExpressionPtr pad(Call& call) {
  require_kinds(call, "sis");
  return by_rows(
      call, kString,
      [](Row& row) {
        const std::size_t size = checked_size(std::max<std::int64_t>(row.integer(1), 0));
        const Text text = row.text(0).substr(0, size);
        const Text filler = row.size() > 2 && !row.text(2).empty() ? row.text(2) : " ";
        for (std::size_t i = 0; i < size - text.size(); ++i) row.bytes += filler[i % filler.size()];
        row.bytes.insert(kAtStart ? row.bytes.size() : 0, text);
        row.give_bytes();
      },
      kMayFail);
}

template <bool kKeepsCharacters>
ExpressionPtr reverse(Call& call) {
  if (call.type(0).is_array()) return call.other("arrayReverse", call.arguments);
  require_kinds(call, "s");
  return by_rows(call, call.type(0), [](Row& row) {
    Text rest = row.text(0);
    row.bytes.resize(rest.size());
    while (!rest.empty()) {
      const Text unit = rest.substr(0, kKeepsCharacters ? skip_characters(rest, 1) : 1);
      rest.remove_prefix(unit.size());
      std::ranges::copy(unit, &row.bytes[rest.size()]);
    }
    row.give_bytes();
  });
}

ExpressionPtr hex(Call& call) {
  const DataType type = call.type(0);
  const bool is_whole = type.is_integer() || type.is_wide_integer() || type.id == kIpv4;
  call.require(0, type.is_string() || is_whole || type.is_address() || type.id == kUuid,
               "a string, an integer, an address or a UUID");
  if (!type.is_wide() && is_whole) call.convert(0, DataType::integer(false, type.width()));
  if (!type.is_string()) call.convert(0, kUInt128);
  return by_rows(call, kString, [is_whole](Row& row) {
    Text bytes = row.text(0);
    if (is_whole && !bytes.empty())
      bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size() - 1));
    for (const std::uint8_t byte : bytes)
      (row.bytes += "0123456789ABCDEF"[byte >> 4]) += "0123456789ABCDEF"[byte & 15];
    row.give_bytes();
  });
}

ExpressionPtr unhex(Call& call) {
  require_kinds(call, "s");
  return by_rows(
      call, kString,
      [](Row& row) {
        for (Text rest = row.text(0); !rest.empty();) {
          const Text digits = rest.substr(0, 2 - rest.size() % 2);
          std::uint8_t byte = 0;
          if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
            fail(ErrorCode::kIncorrectData, "{} is not hexadecimal.", excerpt(row.text(0)));
          row.bytes += static_cast<char>(byte);
          rest.remove_prefix(digits.size());
        }
        row.give_bytes();
      },
      kMayFail);
}

ExpressionPtr from_codes(Call& call) {
  require_kinds(call, "i");
  return by_rows(call, kString, [](Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i) row.bytes += static_cast<char>(row.integer(i));
    row.give_bytes();
  });
}

ExpressionPtr first_code(Call& call) {
  require_kinds(call, "s");
  return call.computed_by(kInt32, {unary_kernel<std::int32_t, Text>([](Text text) {
                            return text.empty() ? 0 : static_cast<std::uint8_t>(text[0]);
                          })});
}

ExpressionPtr to_base64(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    const Text text = row.text(0);
    row.bytes.resize(simdutf::base64_length_from_binary(text.size()));
    simdutf::binary_to_base64(text.begin(), text.size(), row.bytes.data());
    row.give_bytes();
  });
}

template <bool kMustBeValid>
ExpressionPtr from_base64(Call& call) {
  require_kinds(call, "s");
  return by_rows(
      call, kString,
      [](Row& row) {
        const Text text = row.text(0);
        row.bytes.resize(simdutf::maximal_binary_length_from_base64(text.begin(), text.size()));
        const simdutf::result result =
            simdutf::base64_to_binary(text.begin(), text.size(), row.bytes.data());
        const bool is_valid = result.error == simdutf::SUCCESS;
        if (!is_valid && kMustBeValid)
          fail(ErrorCode::kIncorrectData, "{} is not Base64.", excerpt(text));
        row.give(Text(row.bytes).substr(0, is_valid ? result.count : 0));
      },
      kMustBeValid);
}

ExpressionPtr is_valid_utf8(Call& call) {
  require_kinds(call, "s");
  return call.computed_by(kUInt8, {unary_kernel<std::uint8_t, Text>([](Text text) {
                            return simdutf::validate_utf8(text.begin(), text.size());
                          })});
}

/// The first of `units` is for 1, and each is `step` times the one before.
ExpressionPtr in_units(Call& call, double step, const std::vector<Text>& units) {
  require_kinds(call, "f");
  return by_rows(call, kString, [=](Row& row) {
    auto value = row.at<double>(0);
    std::size_t unit = 0;
    for (; unit + 1 < units.size() && std::abs(value) >= step; ++unit) value /= step;
    // An exact half goes away from zero.
    row.give(Text(fmt::format("{:.2f}{}",
                              std::fmod(value, 0.125) == 0 && std::abs(value) < step
                                  ? std::round(value * 100) / 100
                                  : value,
                              units[unit])));
  });
}

ExpressionPtr size_text(Call& call) {
  return in_units(call, 1024,
                  {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", " ZiB", " YiB"});
}

ExpressionPtr quantity_text(Call& call) {
  return in_units(call, 1000,
                  {"", " thousand", " million", " billion", " trillion", " quadrillion",
                   " quintillion", " sextillion", " septillion"});
}

ExpressionPtr duration_text(Call& call) {
  struct Unit {
    Text name;
    double seconds;
  };
  static constexpr auto kUnits = std::to_array<Unit>({{"years", 365 * 86400},
                                                      {"months", 30.5 * 86400},
                                                      {"days", 86400},
                                                      {"hours", 3600},
                                                      {"minutes", 60},
                                                      {"seconds", 1}});
  const auto* largest = call.size() > 1
                            ? std::ranges::find(kUnits, call.constant_string(1), &Unit::name)
                            : kUnits.begin();
  if (call.size() > 1) call.require(1, largest != kUnits.end(), "a unit from 'seconds' to 'years'");
  require_kinds(call, "fs");
  return by_rows(call, kString, [largest](Row& row) {
    const auto seconds = row.at<double>(0);
    if (!std::isfinite(seconds)) return row.give(Text(fmt::to_string(seconds)));
    std::vector<std::string> parts;
    double rest = std::abs(seconds);
    for (const Unit& unit : std::span(largest, kUnits.end())) {
      const double count = std::floor(rest / unit.seconds);
      rest = std::fmod(rest, unit.seconds);
      if (count > 0 || (parts.empty() && unit.seconds == 1))
        parts.push_back(fmt::format("{:.0f} {}", count,
                                    unit.name.substr(0, unit.name.size() - (count == 1 ? 1 : 0))));
    }
    if (seconds < 0) row.bytes += '-';
    for (std::size_t i = 0; i < parts.size(); ++i)
      row.bytes.append(i == 0 ? "" : (i + 1 < parts.size() ? ", " : " and ")) += parts[i];
    row.give_bytes();
  });
}

ExpressionPtr fill_in(Call& call) {
  std::vector<ExpressionPtr> parts;
  std::string plain;
  std::size_t next = 0;
  for (Text rest = call.constant_string(0); !rest.empty();) {
    const bool is_brace = rest[0] == '{' || rest[0] == '}';
    if (!is_brace || rest.starts_with("{{") || rest.starts_with("}}")) {
      plain += rest[0];
      rest.remove_prefix(is_brace ? 2 : 1);
      continue;
    }
    std::size_t index = next++;
    const char* end = std::from_chars(rest.begin() + 1, rest.end(), index).ptr;
    call.require(0, rest[0] == '{' && end != rest.end() && *end == '}' && index < call.size() - 1,
                 "a pattern whose {} or {0} each have an argument");
    parts.push_back(make_literal(std::exchange(plain, {})));
    parts.push_back(call.arguments[index + 1]);
    rest = {end + 1, rest.end()};
  }
  parts.push_back(make_literal(plain));
  return call.other("concat", parts);
}

ExpressionPtr bar(Call& call) {
  require_kinds(call, "f");
  return by_rows(
      call, kString,
      [](Row& row) {
        constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
        const double width = row.size() > 3 ? row.at<double>(3) : 80;
        if (width < 1 || width > 1000 || std::isnan(width))
          fail(ErrorCode::kBadArguments, "The width of a bar must be from 1 to 1000.");
        const double share =
            (row.at<double>(0) - row.at<double>(1)) / (row.at<double>(2) - row.at<double>(1));
        auto eighths = static_cast<std::size_t>(share > 0 ? std::min(share, 1.0) * width * 8 : 0);
        for (; eighths >= 8; eighths -= 8) row.bytes += "█";
        row.bytes += kEighths[eighths];
        row.give_bytes();
      },
      kMayFail);
}

constexpr Text kInCharacters = "The same in characters.";

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"trimBoth trim", 1, 2, trim_ends<true, true>,
     "Without spaces, or the given bytes, at either end."},
    {"trimLeft ltrim", 1, 2, trim_ends<true, false>, "The same at the start."},
    {"trimRight rtrim", 1, 2, trim_ends<false, true>, "The same at the end."},
    {"lengthUTF8 char_length character_length", 1, 1, length_in_characters,
     "The number of characters."},
    {"substringUTF8", 2, 3, cut<Part::kMiddle, true>, "As substring, in characters."},
    {"left", 2, 2, cut<Part::kLeft, false>, "The first n bytes, or all but the last -n."},
    {"leftUTF8", 2, 2, cut<Part::kLeft, true>, kInCharacters},
    {"right", 2, 2, cut<Part::kRight, false>, "The last n bytes, or all but the first -n."},
    {"rightUTF8", 2, 2, cut<Part::kRight, true>, kInCharacters},
    {"reverse", 1, 1, reverse<false>, "The bytes, or an array's elements, backwards."},
    {"reverseUTF8", 1, 1, reverse<true>, kInCharacters},
    {"repeat", 2, 2, repeat, "s, n times."},
    {"space", 1, 1, spaces, "n spaces."},
    {"leftPad lpad", 2, 3, pad<true>,
     "leftPad(s, n[, filler]): cut, or filled at the start, to n bytes."},
    {"rightPad rpad", 2, 3, pad<false>, "The same, filled at the end."},
    {"hex", 1, 1, hex, "The bytes of a string or an integer, in hexadecimal."},
    {"unhex", 1, 1, unhex, "The bytes that such digits stand for."},
    {"char", 1, kAnyNumber, from_codes, "The string of these bytes."},
    {"ascii", 1, 1, first_code, "The first byte, as a number."},
    {"base64Encode to_base64", 1, 1, to_base64, "As Base64."},
    {"base64Decode from_base64", 1, 1, from_base64<true>, "From Base64."},
    {"tryBase64Decode", 1, 1, from_base64<false>, "The same, or '' if it is none."},
    {"isValidUTF8", 1, 1, is_valid_utf8, "Whether it is."},
    {"format", 2, kAnyNumber, fill_in, "format('{} of {}', a, b)"},
    {"bar", 3, 4, bar, "bar(x, least, greatest[, width]): a bar of block characters."},
    {"formatReadableTimeDelta", 1, 2, duration_text,
     "Seconds as '1 hour and 5 minutes', up to the given unit."},
    {"formatReadableQuantity", 1, 1, quantity_text, "A number such as 1.23 million."},
    {"formatReadableSize", 1, 1, size_text, "A number of bytes, such as 1.50 MiB."},
});

}  // namespace

FunctionFamily text_shape_functions() { return {"Trimming, padding and recoding", kDefinitions}; }

}  // namespace tallystick
