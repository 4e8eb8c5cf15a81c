#pragma once

#include <re2/re2.h>
#include <array>
#include <memory>
#include <mutex>
#include <string>

namespace tallystick {

/// An RE2 expression that threads use at once.
class RegularExpression {
 public:
  /// Throws if the pattern is not valid.
  explicit RegularExpression(std::string pattern, bool ignores_case = false);

  /// This thread's own. Each match takes a lock in an RE2, which is slow if threads share it.
  [[nodiscard]] const RE2& compiled() const;

  /// False only if it matches nowhere in the padded `text`. It is far cheaper than a match.
  [[nodiscard]] bool may_match(std::string_view text) const;

 private:
  struct Copy {
    std::once_flag made;
    std::unique_ptr<RE2> compiled;
  };

  std::string pattern_;
  bool ignores_case_;
  std::string required_;  ///< Stands in each match.
  mutable std::array<Copy, 32> copies_;
};

}  // namespace tallystick
