#include "elastic/query_string.h"

#include <algorithm>
#include "base/override.h"
#include "base/text.h"

namespace tallystick::elastic {
namespace {

struct Token {
  enum class Kind : std::uint8_t {
    kEnd,
    kWord,
    kPhrase,
    kRegular,
    kRange,
    kSign
  } kind = Kind::kEnd;
  std::string text;  ///< A word keeps its backslashes.

  [[nodiscard]] bool is(std::string_view sign) const { return kind == Kind::kSign && text == sign; }
};

std::string unescaped(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i)
    out += text[text[i] == '\\' && i + 1 < text.size() ? ++i : i];
  return out;
}

/// The first of `characters` from `start` on that has no backslash, or else the end.
std::size_t find_bare(std::string_view text, std::string_view characters, std::size_t start = 0) {
  while (start < text.size() && characters.find(text[start]) == std::string_view::npos)
    start += text[start] == '\\' ? 2 : 1;
  return std::min(start, text.size());
}

[[noreturn]] void fail_to_parse(std::string_view query, std::string_view reason) {
  refuse(400, "query_shard_exception", "Failed to parse query {}: {}.", marked(query), reason);
}

std::vector<Token> tokens_of(std::string_view query) {
  using enum Token::Kind;
  std::vector<Token> tokens;
  for (std::string_view rest = query; !(rest = trim(rest)).empty();) {
    const char c = rest[0];
    std::size_t size = 1;
    if (c == '"' || c == '/' || c == '[' || c == '{') {
      const bool is_range = c == '[' || c == '{';
      size = find_bare(rest, is_range ? "]}" : rest.substr(0, 1), 1) + 1;
      if (size > rest.size()) fail_to_parse(query, fmt::format("{} is not closed", c));
      tokens.push_back({is_range ? kRange : (c == '"' ? kPhrase : kRegular),
                        std::string(is_range ? rest.substr(0, size) : rest.substr(1, size - 2))});
    } else if (c == '~') {
      fail_to_parse(query, "fuzzy and proximity search with [~] is not supported");
    } else if (std::string_view("()+-!:^]}").find(c) != std::string_view::npos) {
      tokens.push_back({kSign, c == '!' ? "-" : std::string(1, c)});
    } else {
      size = find_bare(rest, " \t\r\n!():^[]\"{}~/");
      const std::string_view word = rest.substr(0, size);
      const char* sign =
          word == "AND" || word == "&&"
              ? "AND"
              : (word == "OR" || word == "||" ? "OR" : (word == "NOT" ? "-" : nullptr));
      tokens.push_back(
          {sign != nullptr ? kSign : kWord, std::string(sign != nullptr ? sign : word)});
    }
    rest.remove_prefix(size);
  }
  tokens.resize(tokens.size() + 2);
  return tokens;
}

/// Operators have no precedence there. Each makes the clauses beside it required or optional.
class Parser {
 public:
  Parser(Options& options, Matcher& matcher)
      : matcher_(matcher),
        query_(text_of(options.required("query"))),
        fields_(names_of(options[options.has("fields") ? "fields" : "default_field"])),
        needs_all_(options.choice("default_operator", {"or", "and"}) == 1),
        is_lenient_(options.flag("lenient")),
        zone_(options["time_zone"]) {
    constexpr std::size_t kLongest = 64 << 10;
    if (query_.size() > kLongest) illegal("A query string may have at most {} bytes.", kLongest);
    tokens_ = tokens_of(query_);
  }

  Term parse(const Json& least) {
    const std::optional condition = tokens_.size() > 2 ? clauses(least) : std::nullopt;
    if (peek().kind != kEnd)
      fail_to_parse(query_, fmt::format("{} is not expected", marked(peek().text)));
    return condition.value_or(truth(false));
  }

 private:
  using enum Token::Kind;
  enum class Need : std::uint8_t { kMay, kMust, kMustNot };

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  bool take(std::string_view sign) {
    if (!peek().is(sign)) return false;
    ++next_;
    return true;
  }

  std::optional<Term> clauses(const Json& least = {}) {
    constexpr std::size_t kDeepest = 50;
    const Override deeper(depth_, depth_ + 1);
    if (depth_ > kDeepest)
      fail_to_parse(query_, fmt::format("brackets may be nested at most {} deep", kDeepest));
    std::vector<std::pair<Need, Term>> list;
    for (bool is_first = true; is_first || (peek().kind != kEnd && !peek().is(")"));
         is_first = false) {
      const bool after_and = !is_first && take("AND");
      const bool after_or = !is_first && !after_and && take("OR");
      const bool is_negated = take("-");
      const bool is_required = !is_negated && take("+");
      const std::optional condition =
          clause(!after_and && !after_or && !is_negated && !is_required);
      if (!list.empty() && list.back().first != Need::kMustNot &&
          (after_and || (after_or && needs_all_)))
        list.back().first = after_and ? Need::kMust : Need::kMay;
      const bool must = needs_all_ ? !after_or : is_required || after_and;
      if (condition)
        list.emplace_back(is_negated ? Need::kMustNot : (must ? Need::kMust : Need::kMay),
                          *condition);
    }
    if (list.empty()) return std::nullopt;
    Terms all;
    Terms some;
    for (auto& [need, condition] : list)
      (need == Need::kMay ? some : all)
          .push_back(need == Need::kMustNot ? negated(condition) : condition);
    const bool has_must =
        std::ranges::any_of(list, [](const auto& one) { return one.first == Need::kMust; });
    if (!some.empty())
      all.push_back(enough_of(std::move(some), list.size() > 1 ? least : Json(), has_must ? 0 : 1));
    return all_of(std::move(all));
  }

  /// Whether it is a word that the next token leaves as it is.
  [[nodiscard]] bool is_plain(std::size_t ahead) const {
    const Token& word = peek(ahead);
    const Token& after = peek(ahead + 1);
    return word.kind == kWord && find_bare(word.text, "*?") == word.text.size() && !after.is(":") &&
           !after.is("^") && !after.is("AND") && !after.is("OR") && after.text != "*";
  }

  std::optional<Term> clause(bool may_join) {
    if (may_join && is_plain(0) && is_plain(1)) {
      // Words in a row are analysed together, so a keyword must have them all as its value.
      std::string text = tokens_[next_++].text;
      while (is_plain(0)) (text += ' ') += tokens_[next_++].text;
      return word(text);
    }
    const bool has_field = peek().kind == kWord && peek(1).is(":");
    const Override named(fields_, has_field ? std::vector{unescaped(peek().text)} : fields_);
    if (has_field) next_ += 2;
    std::optional<Term> condition;
    if (take("(")) {
      condition = clauses();
      if (!take(")")) fail_to_parse(query_, "( is not closed");
    } else {
      condition = value(peek());
      ++next_;
    }
    if (take("^") && tokens_[next_++].kind != kWord) fail_to_parse(query_, "^ needs a number");
    return condition;
  }

  std::optional<Term> in_fields(const Matcher::FieldTest& test) {
    return matcher_.in_any(fields_, is_lenient_, test);
  }

  std::optional<Term> within(Json bounds) {
    bounds["time_zone"] = zone_;
    return in_fields([&](const std::string& path) { return matcher_.within(path, bounds); });
  }

  std::optional<Term> words(const std::string& text, bool is_phrase) {
    if (fields_ == std::vector<std::string>{"_exists_"}) return matcher_.exists(text);
    return in_fields([&](const std::string& path) -> std::optional<Term> {
      const Property* property = matcher_.index().mapping.find(path);
      if (property != nullptr && property->kind == Kind::kDate)
        return matcher_.within(path, {{"gte", text}, {"lte", text}, {"time_zone", zone_}});
      return matcher_.has_words(path, text, {.needs_all = needs_all_, .is_phrase = is_phrase});
    });
  }

  std::optional<Term> pattern(Matcher::Pattern kind, const std::string& text) {
    return in_fields([&](const std::string& path) {
      const Property* property = matcher_.index().mapping.find(path);
      return matcher_.fits(path, kind, text, property != nullptr && property->kind == Kind::kText);
    });
  }

  std::optional<Term> word(const std::string& text) {
    if (text == "*") {
      if (fields_.empty() || fields_[0] == "*") return truth(true);
      Terms ways;
      for (const std::string& field : fields_) ways.push_back(matcher_.exists(field));
      return any_of(std::move(ways));
    }
    if (text.size() > 1 && (text[0] == '<' || text[0] == '>') && !fields_.empty()) {
      const bool is_closed = text[1] == '=';
      std::string bound = unescaped(text.substr(is_closed ? 2 : 1));
      if (bound.empty() && peek(1).kind == kPhrase) bound = tokens_[++next_].text;
      return within({{std::string(text[0] == '<' ? "lt" : "gt") + (is_closed ? "e" : ""), bound}});
    }
    return find_bare(text, "*?") < text.size() ? pattern(Matcher::Pattern::kWildcard, text)
                                               : words(unescaped(text), false);
  }

  std::optional<Term> value(const Token& token) {
    if (token.kind == kWord) return word(token.text);
    if (token.kind == kPhrase) return words(unescaped(token.text), true);
    if (token.kind == kRegular) return pattern(Matcher::Pattern::kRegular, token.text);
    if (token.kind != kRange)
      fail_to_parse(query_, token.kind == kEnd
                                ? "it ends too soon"
                                : fmt::format("{} is not expected", marked(token.text)));
    const std::vector<std::string> sides =
        split(token.text.substr(1, token.text.size() - 2), " TO ");
    if (sides.size() != 2) fail_to_parse(query_, "a range is written [a TO b]");
    const auto side = [&](std::size_t i) {
      return trim(sides[i]) == "*" ? Json() : Json(unescaped(trim(trim(sides[i]), "\"")));
    };
    return within({{token.text[0] == '[' ? "gte" : "gt", side(0)},
                   {token.text.back() == ']' ? "lte" : "lt", side(1)}});
  }

  Matcher& matcher_;
  std::string query_;
  std::vector<std::string> fields_;
  bool needs_all_;
  bool is_lenient_;
  Json zone_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Term query_string_condition(Options& options, Matcher& matcher) {
  options.ignore(
      "analyze_wildcard allow_leading_wildcard auto_generate_synonyms_phrase_query "
      "enable_position_increments fuzzy_max_expansions fuzzy_prefix_length fuzzy_transpositions "
      "max_determinized_states rewrite tie_breaker");
  options.choice("type", {"best_fields", "most_fields"});
  options.choice("phrase_slop", {"0"});
  options.choice("escape", {"false"});
  return Parser(options, matcher).parse(options["minimum_should_match"]);
}

}  // namespace tallystick::elastic
