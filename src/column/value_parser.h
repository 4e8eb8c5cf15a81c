#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/settings.h"
#include "column/data_type.h"
#include "column/date_text.h"
#include "column/encoding.h"
#include "column/number_text.h"
#include "column/time_zone.h"

namespace tallystick {

/// How the values of one column are written.
struct Spelling {
  NumberStyle numbers = NumberStyle::kPlain;
  DateOrder dates = DateOrder::kUnknown;
  friend bool operator==(const Spelling&, const Spelling&) = default;
};

enum class ParseStatus : std::uint8_t {
  kExact,
  kAltered,     ///< The value does not fit, and was wrapped, cut or clamped as ClickHouse would.
  kNoSuchDay,   ///< 30 February, which was moved into March.
  kTooLarge,    ///< For a Decimal, which never wraps around.
  kUnreadable,  ///< Nothing was written.
};

/// Reads text as values of one type other than String. It belongs to one thread.
class ValueParser {
 public:
  ValueParser(DataType type, const Settings& settings, Spelling spelling = {});

  /// T is the physical type. A string that it gives holds until the next call.
  template <typename T>
  [[nodiscard]] ParseStatus parse(std::string_view text, T& value);

  /// Takes one value as SQL writes it off the front of `text`, and encodes it.
  ParseStatus take_literal(std::string_view& text, Bytes& out);

  /// What to tell the user about a text that did not give kExact.
  [[nodiscard]] Error complaint(std::string_view text, ParseStatus status) const;

 private:
  ParseStatus parse_units(std::string_view text, Int128& value);

  ParseStatus take_nested(std::string_view& text, Bytes& out);
  ParseStatus parse_whole(std::string_view text, Int128& value);
  ParseStatus parse_temporal(std::string_view text, Int128& value);

  DataType type_;
  Spelling spelling_;
  TimeZone zone_;
  std::string room_;
  Bytes encoded_;
  std::vector<ValueParser> parts_;
  std::map<std::string, std::int16_t, std::less<>> codes_;
};

}  // namespace tallystick
