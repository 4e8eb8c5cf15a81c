#include "formats/text/field_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "functions/expression.h"

namespace tallystick {
namespace {

// Past these, looking a field up misses the cache, and costs more than it saves.
constexpr std::size_t kMostTextEntries = 1 << 16;
constexpr std::size_t kMostParsedEntries = 1 << 14;
constexpr std::size_t kMostEntryBytes = 8 << 20;

/// Reads -123 or -12.5, with at most 15 digits and no leading zero, or returns false.
/// Both the digits and the power of ten are exact as doubles, so their quotient is rounded once.
template <typename T>
bool parse_short_number(std::string_view text, T& value) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  if (text.empty() || text.size() > 15 || !is_digit(text[0]) || has_leading_zero(text))
    return false;
  std::int64_t digits = 0;
  std::size_t at = 0;
  const auto take_digits = [&] {
    for (; at < text.size() && is_digit(text[at]); ++at) digits = digits * 10 + (text[at] - '0');
  };
  take_digits();
  if constexpr (std::is_integral_v<T>) {
    digits = is_negative ? -digits : digits;
    value = static_cast<T>(digits);
    return at == text.size() && fits<T>(digits);
  } else {
    if (at < text.size() && text[at] == '.') ++at;
    const std::size_t decimals = text.size() - at;
    take_digits();
    value = static_cast<double>(digits) / static_cast<double>(kPowersOfTen[decimals]);
    value = is_negative ? -value : value;
    return at == text.size();
  }
}

}  // namespace

FieldDecoder::FieldDecoder(const TypeGuess& form, bool is_inferred, const Dialect& dialect,
                           const Settings& settings)
    : type_(form.type),
      is_inferred_(is_inferred),
      is_strict_(settings.strict_values || is_inferred),
      fills_gaps_(!is_strict_ || settings.input_format_null_as_default),
      parses_short_numbers_(settings.use_simd_decoding && type_.is_number() &&
                            type_.id != TypeId::kBool &&
                            form.spelling.numbers <= NumberStyle::kDecimalPoint),
      dialect_(dialect),
      parser_(type_, settings, form.spelling),
      entries_(type_.physical()),
      flat_(type_.physical()),
      null_(type_.physical()) {
  null_.append(Value());
  // An error leaves the dictionary half made.
  if (settings.use_dictionary_vectors && settings.input_format_allow_errors_num == 0)
    fields_ = std::make_unique<StringTable>();
}

Vector FieldDecoder::decode(const Grid& grid, std::size_t column) {
  if (fields_ && (fields_->size() > (type_.is_string() ? kMostTextEntries : kMostParsedEntries) ||
                  entry_bytes_ > kMostEntryBytes)) {
    fields_.reset();
    entries_ = Column();
  }
  if (fields_) return decode_to_codes(grid, column);
  dispatch(type_.physical(), [&]<typename T>() { decode_flat<T>(grid, column); });
  return flat_.view();
}

Vector FieldDecoder::decode_to_codes(const Grid& grid, std::size_t column) {
  Code* codes = codes_.data();
  fields_->number_each(grid.rows, [=](std::size_t row) { return grid.field(row, column); }, codes);
  // New codes count up in the order of their first rows.
  for (std::size_t row = 0; entries_.size() < fields_->size(); ++row) {
    if (codes[row] != entries_.size()) continue;
    entry_bytes_ += grid.field(row, column).size();
    dispatch(type_.physical(), [&]<typename T>() {
      T& entry = *entries_.extend<T>(1);
      convert<T>(grid.field(row, column), entries_, codes[row], row);
      if constexpr (kIsString<T>) entry = entries_.arena().copy(entry);
    });
  }
  return entries_.view().with_codes({codes, grid.rows}, dictionary_id_);
}

template <typename T>
void FieldDecoder::decode_flat(const Grid& grid, std::size_t column) {
  T* values = flat_.overwrite<T>(grid.rows);
  for (std::size_t row = 0; row < grid.rows; ++row) {
    const std::string_view raw = grid.field(row, column);
    if constexpr (std::is_integral_v<T> || std::is_same_v<T, double>) {
      if (parses_short_numbers_ && parse_short_number(raw, values[row])) continue;
    }
    convert<T>(raw, flat_, row, row);
  }
}

template <typename T>
void FieldDecoder::convert(std::string_view raw, Column& out, std::size_t at, std::size_t row) {
  T& value = out.edit<T>()[at];
  value = T();
  FieldText field = read_field(raw, dialect_, room_);
  if (field.is_malformed) {
    throw RowError(
        {ErrorCode::kCannotParseInput,
         fmt::format(
             "In {}, text follows the closing quote. A quote within quotes is written twice.",
             excerpt(field.text))},
        row);
  }
  const bool is_text = kIsString<T> && !type_.is_encoded() && !type_.is_fixed_string();
  if (!is_text && !type_.is_fixed_string() && !type_.is_enum()) {
    // The escapes of a tab-separated array are those of the strings within it.
    field.text = trim(type_.is_nested() && !field.is_quoted && !field.is_null ? raw : field.text);
    field.is_null = means_missing(field.text);
  }
  if (field.is_null) {
    if (type_.nullable) {
      out.edit_nulls()[at] = 1;
    } else if (!fills_gaps_ && !(type_.is_string() && trim(raw).empty())) {
      throw RowError(
          {ErrorCode::kNullInPlainColumn,
           fmt::format("The value is missing, which {0} cannot hold. Declare Nullable({0}).",
                       type_.plain().name())},
          row);
    } else if constexpr (kIsString<T>) {
      value = out.arena().copy(std::get<std::string>(default_value(type_)));
    } else if (type_.is_enum()) {
      value = static_cast<T>(type_.members[0].code);
    }
  } else if (is_text) {
    if constexpr (kIsString<T>)
      value = field.text.data() == room_.data() ? out.arena().copy(field.text) : field.text;
  } else {
    ParseStatus status = parser_.parse(field.text, value);
    if constexpr (kIsString<T>) value = out.arena().copy(value);
    if (is_inferred_ && would_lose_its_form(field.text, type_)) status = ParseStatus::kUnreadable;
    if (status >= ParseStatus::kTooLarge || (status != ParseStatus::kExact && is_strict_)) {
      throw RowError(parser_.complaint(field.text, status), row);
    }
  }
}

}  // namespace tallystick
