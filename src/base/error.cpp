#include "base/error.h"

#include <fmt/format.h>

namespace tallystick {

void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args values) {
  throw Error(code, fmt::vformat(format, values));
}

Error as_error(const std::exception& thrown) {
  if (const auto* known = dynamic_cast<const Error*>(&thrown)) return *known;
  if (dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr)
    return {ErrorCode::kMemoryLimitExceeded, "The machine has no more memory."};
  return {ErrorCode::kLogicalError, thrown.what()};
}

void check_argument_count(std::string_view function, std::size_t given, std::size_t fewest,
                          std::size_t most) {
  if (given >= fewest && given <= most) return;
  const std::string wanted = fewest == most       ? std::to_string(most)
                             : most == kAnyNumber ? fmt::format("{} or more", fewest)
                                                  : fmt::format("{} to {}", fewest, most);
  fail(ErrorCode::kWrongArgumentCount, "{} takes {} argument{}, but was given {}.", function,
       wanted, wanted == "1" ? "" : "s", given);
}

void broken_invariant(std::source_location place) {
  fail(ErrorCode::kLogicalError, "Internal error in {}, line {}. This is a bug; please report it.",
       place.function_name(), place.line());
}

}  // namespace tallystick
