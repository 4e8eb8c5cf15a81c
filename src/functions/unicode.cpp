#include <simdutf.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include "base/text.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

template <bool kToLower>
ExpressionPtr change_case(Call& call) {
  require_kinds(call, "s");
  return by_rows(
      call, kString,
      [](Row& row) {
        const Text text = row.text(0);
        UErrorCode status = U_ZERO_ERROR;
        icu::StringByteSink sink(&row.bytes);
        const icu::StringPiece piece(text.begin(),
                                     static_cast<std::int32_t>(checked_size(text.size())));
        kToLower ? icu::CaseMap::utf8ToLower("", 0, piece, sink, nullptr, status)
                 : icu::CaseMap::utf8ToUpper("", 0, piece, sink, nullptr, status);
        if (U_FAILURE(status) != 0)
          fail(ErrorCode::kIncorrectData, "The case of {} cannot be changed.", excerpt(text));
        row.give_bytes();
      },
      kMayFail);
}

ExpressionPtr position_in_any_case(Call& call) {
  for (ExpressionPtr& text : call.arguments) text = call.other("lowerUTF8", {text});
  return call.other("positionUTF8", call.arguments);
}

ExpressionPtr to_valid(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    bool follows_fault = false;
    for (Text rest = row.text(0); !rest.empty(); follows_fault = true) {
      const simdutf::result check = simdutf::validate_utf8_with_errors(rest.begin(), rest.size());
      row.bytes += rest.substr(0, check.count);
      if (check.error == simdutf::SUCCESS) break;
      if (check.count > 0 || !follows_fault) row.bytes += "\uFFFD";
      rest.remove_prefix(check.count + 1);
    }
    row.give_bytes();
  });
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"lowerUTF8", 1, 1, change_case<true>, "All letters in lower case."},
    {"upperUTF8", 1, 1, change_case<false>, "All letters in upper case."},
    {"positionCaseInsensitiveUTF8", 2, 2, position_in_any_case,
     "As positionUTF8, in any letter case."},
    {"toValidUTF8", 1, 1, to_valid, "With U+FFFD for each run of bytes that are not UTF-8."},
});

}  // namespace

FunctionFamily unicode_functions() { return {"Unicode", kDefinitions}; }

}  // namespace tallystick
