#pragma once

#include <cstdint>
#include <string>

#include "column/value_parser.h"

namespace tallystick {

/// What the settings and the rest of a table say about values that could be read two ways.
struct Conventions {
  char decimal_mark = 0;  ///< By the user's word.
  DateOrder dates = DateOrder::kUnknown;
  bool has_decimal_points = false;  ///< In some column that leaves no doubt.
  bool has_decimal_commas = false;
  bool has_semicolons = false;  ///< As its delimiter, which goes with decimal commas.
};

[[nodiscard]] inline DateOrder date_order_of(const Settings& settings) {
  const std::string& order = settings.input_format_date_order;
  return order.empty() ? DateOrder::kUnknown
                       : (order == "DMY" ? DateOrder::kDayFirst : DateOrder::kMonthFirst);
}

struct TypeGuess {
  DataType type;
  Spelling spelling;
  /// Why more values could give a narrower type. Empty if they could not.
  std::string doubt;
  bool is_unclear = false;  ///< Text that stands for numbers or dates.

  [[nodiscard]] bool reads_as(const TypeGuess& other) const {
    return type == other.type && spelling == other.spelling;
  }
};

/// A value, and where it stands.
struct Witness {
  std::string text;
  std::size_t file = 0;
  std::uint64_t offset = 0;
};

/// The types that fit all the values seen so far of a column with no declared type.
class Evidence {
 public:
  /// Takes a field that is not NULL.
  void add(std::string_view text, std::size_t file, std::uint64_t offset);
  void merge(const Evidence& other);

  [[nodiscard]] TypeGuess guess(const Conventions& conventions) const;
  /// For a declared type: the spelling of the values before the first that fits no reading.
  [[nodiscard]] Spelling likely_spelling(const Conventions& conventions) const;
  /// Notes a decimal mark that this column puts beyond doubt.
  void tell(Conventions& conventions) const;
  /// No further value can change anything.
  [[nodiscard]] bool is_text() const { return readings_ == 0; }
  /// The value that ruled out a reading last.
  [[nodiscard]] const Witness& witness() const { return witness_; }

 private:
  std::uint32_t number_readings(std::string_view text);
  std::uint32_t date_readings(std::string_view text);
  [[nodiscard]] std::optional<TypeGuess> guess_number(const Conventions& conventions) const;
  [[nodiscard]] std::optional<TypeGuess> guess_date(const Conventions& conventions) const;

  std::uint32_t readings_ = UINT32_MAX;  ///< A bit for each way to read all values.
  std::uint32_t last_readings_ = 0;      ///< Before they became 0.
  Witness witness_;
  std::string placeholder_;  ///< Such as a dash, which may mean zero or a gap.
  std::string short_date_;   ///< One whose year has two digits.
  bool has_only_addresses_ = true;
  bool has_missing_word_ = false;
  bool has_digit_ = false;
  bool has_mark_ = false;
  bool has_time_ = false;
  int fraction_digits_ = 0;
  std::int64_t first_day_ = INT64_MAX;
  std::int64_t last_day_ = INT64_MIN;
};

/// Whether `text` is a number, a date or a truth value in any spelling, and so not a likely name.
[[nodiscard]] bool looks_like_value(std::string_view text);

/// Whether `text` is only dashes, dots, stars or question marks.
[[nodiscard]] bool is_placeholder(std::string_view text);

/// Whether a column that was inferred to have `type` should become text rather than take `text`,
/// though the type can parse it.
[[nodiscard]] bool would_lose_its_form(std::string_view text, const DataType& type);

}  // namespace tallystick
