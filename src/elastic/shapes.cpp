#include "elastic/shapes.h"

#include <cmath>
#include "column/number_text.h"
#include "elastic/spelling.h"

namespace tallystick::elastic {

const DateFormat& format_of(Form form, const Property& property) {
  static const std::array kFormats = {DateFormat("date_time"), DateFormat("date_time_no_millis"),
                                      DateFormat("date_hour_minute_second_millis"),
                                      DateFormat("date_hour_minute_second"), DateFormat("date")};
  if (form >= Form::kOwnFormat) return property.format ? *property.format : kFormats[0];
  return kFormats.at(static_cast<int>(form) - static_cast<int>(Form::kMilliseconds));
}

void write_in_form(const Value& value, Form form, const Property& property, std::string& out) {
  const auto* time = std::get_if<std::int64_t>(&value);
  if (form >= Form::kMilliseconds && time != nullptr)
    return write_text(format_of(form, property).print(*time), out);
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr || !std::isfinite(*number)) {
    const Spelling spelling(property.kind);
    return property.kind == Kind::kBoolean ? spelling.write_readable(value, out)
                                           : spelling.write(value, out);
  }
  const std::size_t start = out.size();
  const bool is_short =
      form == Form::kFloat && std::abs(*number) <= std::numeric_limits<float>::max();
  is_short ? append_float(static_cast<float>(*number), out) : append_float(*number, out);
  if (form != Form::kPlain && out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

}  // namespace tallystick::elastic
