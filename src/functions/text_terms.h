#pragma once

#include <functional>
#include <string_view>

namespace tallystick {

/// The words of a text in lower case, as Elasticsearch's standard analyzer finds them: by the rules
/// of Unicode's annex 29, with each ideograph a word, and long ones cut every 255 characters.
void for_each_term(std::string_view text, const std::function<void(std::string_view)>& visit);

}  // namespace tallystick
