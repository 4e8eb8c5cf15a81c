#include "formats/json/shape.h"

#include <bit>
#include <climits>
#include "base/numbers.h"
#include "column/number_text.h"

namespace tallystick {
namespace {

using enum TypeId;
/// Past these an object within a row is text, which JSONExtract can read.
constexpr std::size_t kMostMembers = 256;
constexpr std::size_t kDeepestShape = 12;
constexpr std::size_t kMostColumns = 5000;

constexpr unsigned bit_of(JsonKind kind) { return 1U << static_cast<int>(kind); }

}  // namespace

JsonForm JsonForm::of(const DataType& type, DateOrder dates) {
  JsonForm form{type, {.dates = dates}};
  for (const DataType& part : type.parts) form.parts.push_back(of(part, dates));
  return form;
}

void JsonShape::add(simdjson::ondemand::object object, std::size_t depth) {
  kinds_ |= bit_of(JsonKind::object);
  ++objects_;
  std::size_t likely = 0;
  for (auto field : object) {
    const std::string_view key = field.unescaped_key().value();
    std::optional<std::size_t> member = keys_.find(key, likely);
    // One object that has both spellings shows that they are two keys.
    if (!member || (members_[*member].last_object_ == objects_ && keys_.names()[*member] != key)) {
      if (depth == 0 && members_.size() == kMostColumns)
        fail(ErrorCode::kCannotInferStructure,
             "The rows have more than {} keys. Give a structure with those that you need.",
             kMostColumns);
      has_too_many_keys_ = depth > 0 && members_.size() == kMostMembers;
      if (has_too_many_keys_) return;
      member = keys_.add(key);
      members_.emplace_back();
    }
    likely = *member + 1;
    members_[*member].last_object_ = objects_;
    members_[*member].add(field.value().value(), depth + 1);
  }
}

void JsonShape::add(JsonValue value, std::size_t depth) {
  const JsonKind kind = kind_of(value);
  if (kind == JsonKind::null) return;
  kinds_ |= bit_of(kind);
  if (depth > kDeepestShape) kinds_ = UINT_MAX;
  if (!std::has_single_bit(kinds_) || has_too_many_keys_) return;
  if (kind == JsonKind::object) add(value.get_object().value(), depth);
  if (kind == JsonKind::number) add_number(trim(value.raw_json_token()));
  if (kind == JsonKind::string && !texts_.is_text()) texts_.add(value.get_string(), 0, 0);
  if (kind != JsonKind::array) return;
  element_.resize(1);
  for (auto element : value.get_array()) element_[0].add(element.value(), depth + 1);
}

void JsonShape::add_number(std::string_view digits) {
  const std::optional<Int128> whole = parse_integer(digits);
  bool out_of_range = false;
  if (!whole && !parse_float<double>(digits, out_of_range))
    throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  fits_signed_ = fits_signed_ && whole && fits<std::int64_t>(*whole);
  fits_unsigned_ = fits_unsigned_ && whole && fits<std::uint64_t>(*whole);
  fits_double_ = fits_double_ && !out_of_range && !is_too_long_for_double(digits);
}

JsonForm JsonShape::form(const Conventions& conventions) const {
  JsonForm result{.type = DataType(kString).or_null(), .is_open = kinds_ == 0};
  if (kinds_ == bit_of(JsonKind::boolean)) {
    result.type.id = kBool;
  } else if (kinds_ == bit_of(JsonKind::number)) {
    result.type.id =
        fits_signed_ ? kInt64 : (fits_unsigned_ ? kUInt64 : (fits_double_ ? kFloat64 : kString));
  } else if (kinds_ == bit_of(JsonKind::string)) {
    const TypeGuess guess = texts_.guess(conventions);
    if (guess.type.is_temporal()) return {guess.type, guess.spelling};
    if (guess.is_unclear) result.doubt = guess.doubt;
  } else if (kinds_ == bit_of(JsonKind::array)) {
    result.parts = {element_[0].form(conventions)};
    result.type = DataType::array(result.parts[0].type);
  } else if (kinds_ == bit_of(JsonKind::object) && !has_too_many_keys_ && !members_.empty()) {
    std::vector<DataType> types;
    for (const JsonShape& member : members_)
      types.push_back(result.parts.emplace_back(member.form(conventions)).type);
    // Not through DataType::tuple(), since the row itself may have more parts than a type may.
    result.type = kTuple;
    result.type.parts = std::move(types);
    result.type.field_names = keys_.names();
  }
  return result;
}

}  // namespace tallystick
