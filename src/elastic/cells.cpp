#include "elastic/cells.h"

#include <cmath>
#include "base/numbers.h"
#include "base/text.h"
#include "column/number_text.h"
#include "elastic/spelling.h"

namespace tallystick::elastic {
namespace {

using Element = simdjson::dom::element;
using enum simdjson::dom::element_type;

std::optional<Form> form_if(bool holds, Form form = Form::kPlain) {
  return holds ? std::optional(form) : std::nullopt;
}

std::string text_in(Element given) {
  if (given.is_string()) return std::string(given.get_string().value_unsafe());
  return given.type() == DOUBLE ? java_text(given.get_double().value_unsafe())
                                : simdjson::minify(given);
}

double number_in(Element given, const Property& property) {
  if (given.is_number()) return given.get_double().value_unsafe();
  const Json& coerces = member(property.declared, "coerce");
  const double number = given.is_string() && (coerces.is_null() || flag_of(coerces))
                            ? number_of(text_in(given))
                            : NAN;
  if (!std::isfinite(number)) illegal("It is not a number.");
  return number;
}

Cell whole_cell(Element given, const Property& property, bool may_widen) {
  std::optional<Int128> whole;
  if (given.type() == INT64) whole = given.get_int64().value_unsafe();
  if (given.type() == UINT64) whole = given.get_uint64().value_unsafe();
  const bool is_plain = whole.has_value();
  if (!is_plain) {
    const double number = number_in(given, property);
    if (given.is_string()) whole = parse_integer(trim(text_in(given)));
    if (!whole && may_widen && number != std::floor(number))
      return {number, form_if(given.is_number(), Form::kDouble)};
    if (!whole && number != std::floor(number)) illegal("It has a fraction, which would be lost.");
    if (!whole) whole = static_cast<Int128>(std::clamp(number, -1e30, 1e30));
  }
  if (!dispatch_integer(property.type.physical(), [&]<typename T>() { return fits<T>(*whole); }))
    illegal("It is out of range.");
  return {static_cast<std::int64_t>(*whole), form_if(is_plain)};
}

Cell real_cell(Element given, const Property& property) {
  const double number = number_in(given, property);
  double kept = number;
  const bool is_float = property.kind == Kind::kFloat;
  if (is_float && std::abs(number) > std::numeric_limits<float>::max())
    illegal("It is out of range.");
  if (is_float) kept = static_cast<float>(number);
  if (const Json& factor = member(property.declared, "scaling_factor"); !factor.is_null())
    kept = std::floor(number * number_of(factor) + 0.5) * (1 / number_of(factor));
  // -0 has no form, since arrays keep it as 0.
  if (!given.is_number() || (number == 0 && std::signbit(number))) return {kept, std::nullopt};
  if (given.type() != DOUBLE) return {kept, form_if(kept == number && std::abs(number) < 9e15)};
  if (kept == number || !is_float) return {kept, form_if(kept == number, Form::kDouble)};
  std::string text;
  append_float(static_cast<float>(kept), text);
  bool unused = false;
  return {kept, form_if(parse_float<double>(text, unused) == number, Form::kFloat)};
}

/// The one that a date of this length may have.
Form likely_form(std::size_t length) {
  using enum Form;
  switch (length) {
    case 24:
      return kMilliseconds;
    case 23:
      return kLocalMilliseconds;
    case 20:
      return kSeconds;
    case 19:
      return kLocalSeconds;
    default:
      return kDay;
  }
}

Cell date_cell(Element given, const Property& property) {
  const DateFormat& format = format_of(Form::kOwnFormat, property);
  const std::string spelt = given.is_string() ? "" : text_in(given);
  const std::string_view text = given.is_string() ? given.get_string().value_unsafe() : spelt;
  const std::optional time = given.is_number() ? format.parse_number(text) : format.parse(text);
  if (!time) illegal("It is no date in the format {}.", marked(format.text()));
  if (!given.is_string())
    return {*time, form_if(given.type() == INT64 && given.get_int64().value_unsafe() == *time)};
  const Form likely = likely_form(text.size());
  if (format_of(likely, property).print(*time) == text) return {*time, likely};
  return {*time, form_if(format.print(*time) == text, Form::kOwnFormat)};
}

}  // namespace

Cell to_cell(Element given, const Property& property, bool may_widen, Arena& room) {
  if (property.kind <= Kind::kText)
    return {given.is_string() ? given.get_string().value_unsafe() : room.copy(text_in(given)),
            form_if(given.is_string())};
  if (property.kind == Kind::kWhole) return whole_cell(given, property, may_widen);
  if (property.kind == Kind::kDate) return date_cell(given, property);
  if (is_numeric(property.kind)) return real_cell(given, property);
  if (property.kind == Kind::kBoolean && given.is_bool())
    return {std::int64_t{given.get_bool().value_unsafe()}, Form::kPlain};
  const std::string text = text_in(given);
  if (property.kind == Kind::kBoolean)
    return {std::int64_t{!text.empty() && flag_of(text)}, std::nullopt};
  const Spelling spelling(Kind::kAddress);
  const Value address = spelling.read(text, 0);
  return {room.copy(std::get<std::string>(address)), form_if(spelling.text(address) == text)};
}

}  // namespace tallystick::elastic
