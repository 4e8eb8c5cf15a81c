#include "sql/secrets.h"

#include <algorithm>
#include <array>
#include <cctype>
#include "base/text.h"

namespace tallystick::sql {

namespace {

bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// This layer does not know the formats, so a secret that follows such a word must be no structure.
bool looks_like_format(std::string_view text) {
  constexpr std::array kStarts = {"auto",      "arrow",        "csv", "json",    "line",
                                  "native",    "ndjson",       "orc", "parquet", "raw",
                                  "rowbinary", "tabseparated", "tsv", "values"};
  const std::string name = to_lower(text);
  return std::ranges::all_of(name, is_letter) &&
         std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

/// Takes a string off `rest`, which starts after its opening quote, and returns it as it is
/// written.
std::string_view take_rest_of_string(char quote, std::string_view& rest) {
  std::size_t end = 0;
  while (end < rest.size() && (rest[end] != quote || rest.substr(end + 1).starts_with(quote)))
    end += rest[end] == '\\' || rest[end] == quote ? 2 : 1;
  const std::string_view content = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return content;
}

/// Returns whether `rest` has started with one. It need not end.
bool take_comment(std::string_view& rest) {
  const std::string_view start = rest.substr(0, 2);
  std::size_t end = 0;
  if (start == "--" || start == "//" || start == "# " || start == "#!") end = rest.find('\n');
  for (int depth = start == "/*" ? 1 : 0; depth > 0 && ++end < rest.size();) {
    const std::string_view pair = rest.substr(end + 1, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    end += depth > 0 ? 1 : 3;
  }
  rest.remove_prefix(std::min(end, rest.size()));
  return end > 0;
}

/// Takes comments, blanks and any of `marks` off `rest`. Returns whether one of those was `=`.
bool take_filling(std::string_view marks, std::string_view& rest) {
  bool has_equals = false;
  do {
    for (; !rest.empty() && (std::isgraph(static_cast<unsigned char>(rest[0])) == 0 ||
                             marks.find(rest[0]) != kNoPosition);
         rest.remove_prefix(1))
      has_equals = has_equals || rest[0] == '=';
  } while (take_comment(rest));
  return has_equals;
}

/// Whether it names a password of a Kafka table, or is a likely mistake for such a name.
bool is_secret_setting(std::string_view word) {
  const std::string name = to_lower(word);
  const auto has = [&](const char* part) { return name.find(part) != kNoPosition; };
  return name.ends_with("sasl_password") ||
         (name.starts_with("kafka_") &&
          (has("_pas") || has("secret") || has("jaas") || has("_pem")));
}

/// Takes the value off `rest`, which starts after the name of a setting. Empty if it has none.
std::string_view take_setting(std::string_view& rest) {
  if (rest.starts_with('`') || rest.starts_with('"')) rest.remove_prefix(1);
  const std::size_t before = rest.size();
  const bool is_assigned = take_filling("=:", rest);
  if (rest.size() < before &&
      (rest.starts_with('\'') || rest.starts_with('"') || rest.starts_with('`'))) {
    const char quote = rest[0];
    rest.remove_prefix(1);
    return take_rest_of_string(quote, rest);
  }
  const std::string_view bare = rest.substr(0, is_assigned ? rest.find_first_of(" \t\r\n,;") : 0);
  rest.remove_prefix(bare.size());
  return bare;
}

/// Goes through the arguments of one call, which need not be sound.
class CallScan {
 public:
  CallScan(std::string_view function, std::vector<std::string_view>& keys)
      : is_s3_(function != "url"), place_(function == "s3cluster" ? -1 : 0), keys_(keys) {}

  /// Takes them off `rest`, which starts after the parenthesis.
  void run(std::string_view& rest) {
    for (int depth = 1; depth > 0 && !rest.empty();) {
      if (take_comment(rest)) continue;
      const char mark = rest[0];
      rest.remove_prefix(1);
      if (mark == '\'' || mark == '"') {
        take(take_rest_of_string(mark, rest));
        // As if the comma were there.
        if (depth == 1 && trim(rest.substr(0, 16)).starts_with(mark)) ++place_;
      }
      if (is_in_word(mark) && place_ == 1 && depth == 1) first_ += mark;
      if (mark == '(' || mark == ')') depth += mark == '(' ? 1 : -1;
      // A header may also be written equals(name, value).
      if (mark == '=' || mark == ',') is_value_ = mark == '=' || depth > 2;
      if (mark == ',' && depth == 1) ++place_;
      // The names of headers are no arguments.
      if (mark == '(' && equal_ignoring_case(first_, "headers")) first_ = "NOSIGN";
    }
  }

 private:
  void take(std::string_view text) {
    if (place_ == 1 && first_.empty()) first_ = text;
    if (place_ == 0 && !is_value_) return take_url(text);
    const bool is_structure = text.find(' ') != kNoPosition || text == "auto";
    const bool has_no_keys = !is_s3_ || equal_ignoring_case(first_, "NOSIGN") ||
                             (looks_like_format(first_) && (place_ > 2 || is_structure));
    const bool is_key = place_ == 2 || (place_ == 3 && !looks_like_format(text));
    if (is_value_ || (is_key && !has_no_keys)) keys_.push_back(text);
  }

  void take_url(std::string_view url) {
    const Position start = url.find("://") + 3;
    const Position parameters = is_s3_ ? url.find("X-Amz-") : url.find('?');
    const Position at = url.substr(0, parameters).rfind('@');
    if (at != kNoPosition && start <= at && url.find(':', start) < at)
      keys_.push_back(url.substr(start, at - start));
    if (parameters != kNoPosition) keys_.push_back(url.substr(parameters + (is_s3_ ? 0 : 1)));
  }

  bool is_s3_;
  int place_;  ///< Of the argument, where the URL's is 0.
  std::vector<std::string_view>& keys_;
  std::string first_;  ///< The argument after the URL.
  bool is_value_ = false;
};

}  // namespace

std::vector<std::string_view> keys_in(std::string_view text) {
  std::vector<std::string_view> keys;
  while (!text.empty()) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_in_word));
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
    const auto is = [&](const char* name) { return equal_ignoring_case(word, name); };
    if (const std::string_view value = is_secret_setting(word) ? take_setting(text) : "";
        !value.empty())
      keys.push_back(value);
    if (!is("s3") && !is("s3Cluster") && !is("url")) continue;
    take_filling("`\"", text);
    if (!text.starts_with('(')) continue;
    text.remove_prefix(1);
    CallScan(to_lower(word), keys).run(text);
  }
  return keys;
}

std::string without_keys(std::string_view text) {
  std::string shown;
  for (const std::string_view key : keys_in(text)) {
    shown.append(text.begin(), key.begin()).append("[HIDDEN]");
    text = {key.end(), text.end()};
  }
  return shown.append(text);
}

Position start_of_secret(std::string_view text) {
  std::string_view previous;
  bool is_of_user = false;
  for (Position at = 0; at < text.size();) {
    const std::string_view word(text.begin() + at,
                                std::find_if_not(text.begin() + at, text.end(), is_in_word));
    at += std::max<std::size_t>(word.size(), 1);
    if (word.empty()) continue;
    const auto is = [](std::string_view one, std::string_view other) {
      return equal_ignoring_case(one, other);
    };
    if (is(previous, "IDENTIFIED") && (is(word, "BY") || is(word, "WITH"))) return at;
    // The keyword may be misspelt, or missing.
    if (is_of_user && !is(word, "IF") && !is(word, "NOT") && !is(word, "EXISTS")) {
      const Position quote = text.find_first_of("'\"", at + 1);
      if (quote < text.find(';', at) &&
          to_lower(text.substr(at, quote - at)).find("identified by") == kNoPosition)
        return quote;
      is_of_user = false;
    }
    is_of_user = is_of_user ||
                 (is(word, "USER") &&
                  (is(previous, "CREATE") || is(previous, "ALTER") || is(previous, "REPLACE")));
    previous = word;
  }
  return kNoPosition;
}

std::string without_secret(std::string_view text) {
  const Position start = start_of_secret(text);
  return without_keys(text.substr(0, start)) + (start < text.size() ? " '[HIDDEN]'" : "");
}

}  // namespace tallystick::sql
