#pragma once

#include <functional>
#include <string>
#include "elastic/index.h"

namespace tallystick::elastic {

/// Writes the conditions that single fields of one index must meet.
class Matcher {
 public:
  static constexpr std::size_t kMostClauses = 20'000;

  /// With `wants_mapped`, a field that is not mapped is an error, and else it has no values.
  Matcher(const Index& index, std::int64_t now, bool wants_mapped)
      : index_(index), now_(now), wants_mapped_(wants_mapped) {}

  /// How the words of a text count.
  struct Words {
    bool needs_all = false;
    bool is_phrase = false;
    Json least;  ///< minimum_should_match
    bool none_match_all = false;
  };
  enum class Pattern : std::uint8_t { kPrefix, kWildcard, kRegular };

  // Values are not analysed.
  [[nodiscard]] Term equals(const std::string& path, std::span<const Json> values,
                            bool ignores_case = false);
  /// `bounds` has `gte`, `lt`, `format` and the like.
  [[nodiscard]] Term within(const std::string& path, const Json& bounds);
  [[nodiscard]] Term fits(const std::string& path, Pattern kind, const std::string& pattern,
                          bool ignores_case);
  /// The path may be an object's, or a pattern.
  [[nodiscard]] Term exists(const std::string& path);
  /// Nothing if the field is analysed, and the text has no words.
  [[nodiscard]] std::optional<Term> has_words(const std::string& path, const Json& text,
                                              const Words& words);

  /// Whether `test` holds for any of the fields, which may be patterns. Without any, they are the
  /// index's default ones. If it `is_lenient`, a field that cannot have such a value has none.
  using FieldTest = std::function<std::optional<Term>(const std::string& path)>;
  [[nodiscard]] std::optional<Term> in_any(std::vector<std::string> fields, bool is_lenient,
                                           const FieldTest& test);

  [[nodiscard]] const Index& index() const { return index_; }
  /// Throws past the limit.
  void count_clause();

 private:
  [[nodiscard]] std::optional<IndexField> find(const std::string& path);

  const Index& index_;
  std::int64_t now_;
  bool wants_mapped_;
  std::size_t clauses_ = 0;
};

/// At least as many of the conditions as `minimum_should_match` says.
[[nodiscard]] Term enough_of(Terms conditions, const Json& least, std::size_t at_least);
/// For match(): the whole of a text must fit a regular expression of Lucene's.
[[nodiscard]] std::string whole_pattern(std::string_view lucene);

}  // namespace tallystick::elastic
