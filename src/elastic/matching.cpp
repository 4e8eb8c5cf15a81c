#include "elastic/matching.h"

#include <algorithm>
#include <cmath>
#include "base/text.h"
#include "elastic/spelling.h"
#include "functions/text_terms.h"

namespace tallystick::elastic {
namespace {

using enum Kind;

constexpr std::size_t kLongestPattern = 1000;

void append_literally(char c, std::string& out) {
  if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) out += '\\';
  out += c;
}

std::string wildcard_pattern(std::string_view text, bool is_prefix) {
  std::string out = "^(?s:";
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_prefix && (text[i] == '*' || text[i] == '?')) {
      out += text[i] == '*' ? ".*" : ".";
    } else {
      append_literally(text[!is_prefix && text[i] == '\\' && i + 1 < text.size() ? ++i : i], out);
    }
  }
  return out + (is_prefix ? ")" : ")$");
}

Term words_of(Term text) {
  return call("textTerms", {call("ifNull", {std::move(text), literal("")})});
}

/// What the index has of a field: its values, or their words.
FieldValues terms_of(const IndexField& field) {
  if (field.property->kind != kText) return field;
  const Term words = field.changed(words_of).term;
  return {field.is_array ? call("arrayFlatten", {words}) : words, true};
}

/// Of the column itself, so that it prunes parts and pages.
Term compared(const char* function, Term value, const Spelling& spelling, const Value& bound) {
  const Term other = spelling.kind == kDate
                         ? call("fromUnixTimestamp64Milli", {literal(bound), literal("UTC")})
                         : spelling.term(bound);
  return call(function, {std::move(value), other});
}

struct Bounds {
  [[nodiscard]] Term hold_for(const Term& value, const Spelling& spelling) const {
    Terms sides;
    // Dates go from one time up to another, which is the form that a rollup can answer.
    const bool is_date = spelling.kind == kDate;
    const auto next = [](const Value& time) { return std::get<std::int64_t>(time) + 1; };
    if (!is_null(low))
      sides.push_back(compared(has_low || is_date ? "greaterOrEquals" : "greater", value, spelling,
                               is_date && !has_low ? next(low) : low));
    if (!is_null(high))
      sides.push_back(compared(has_high && !is_date ? "lessOrEquals" : "less", value, spelling,
                               is_date && has_high ? next(high) : high));
    return sides.empty() ? call("isNotNull", {value}) : all_of(std::move(sides));
  }

  Value low;
  Value high;
  bool has_low = true;
  bool has_high = true;
};

std::size_t least_count(const Json& least, std::size_t count) {
  std::string text(trim(text_of(least)));
  const bool is_share = text.ends_with('%');
  if (is_share) text.pop_back();
  if (text.find('<') != std::string::npos)
    illegal("A [minimum_should_match] with conditions is not supported.");
  const auto all = static_cast<double>(count);
  const double number = number_of(text) * (is_share ? all : 1) / (is_share ? 100 : 1);
  return static_cast<std::size_t>(
      std::clamp(std::trunc(number) + (number < 0 ? all : 0), 0.0, all + 1));
}

}  // namespace

void Matcher::count_clause() {
  if (++clauses_ > kMostClauses)
    refuse(400, "too_many_clauses", "A query may have at most {} clauses, with each field counted.",
           kMostClauses);
}

std::optional<IndexField> Matcher::find(const std::string& path) {
  count_clause();
  std::optional field = index_.field(path);
  if (wants_mapped_ && (!field || index_.column(field->property->column) == nullptr))
    illegal("The index has no field {} yet.", marked(path));
  return field;
}

Term Matcher::equals(const std::string& path, std::span<const Json> values, bool ignores_case) {
  constexpr std::size_t kMostValues = 65'536;
  if (values.size() > kMostValues) illegal("A query may list at most {} values.", kMostValues);
  const std::optional field = find(path);
  if (!field) return truth(false);
  const Spelling spelling(*field->property);
  const bool folds = spelling.kind <= kText && (ignores_case || field->property->lowercases);
  const auto folded = [&](Term text) {
    return folds ? call("lowerUTF8", {std::move(text)}) : text;
  };
  Terms listed;
  std::vector<Bounds> spans;
  for (const Json& json : values) {
    if (spelling.kind == kAddress && text_of(json).find('/') != std::string::npos) {
      const auto [first, last] = parse_block(text_of(json));
      spans.push_back({first, last});
    } else if (const Value value = spelling.read(json, now_); spelling.kind == kDate) {
      spans.push_back({value, spelling.read(json, now_, true)});
    } else if (spelling.kind != kWhole || !std::holds_alternative<double>(value)) {
      listed.push_back(folded(spelling.term(value)));
    }
  }
  if (listed.empty() && spans.empty()) return truth(false);
  return terms_of(*field).any([&](const Term& value) {
    Terms ways = {is_among(ignores_case ? folded(value) : value, listed)};
    for (const Bounds& span : spans) ways.push_back(span.hold_for(value, spelling));
    return any_of(std::move(ways));
  });
}

Term Matcher::within(const std::string& path, const Json& bounds) {
  const std::optional field = find(path);
  if (!field) return truth(false);
  Options options(bounds, "range");
  Spelling spelling(*field->property);
  spelling.kind == kDate ? spelling.read_options(options, true)
                         : options.ignore("format time_zone");
  Bounds span{.has_low = options.flag("include_lower", true),
              .has_high = options.flag("include_upper", true)};
  std::array sides = {&options["from"], &options["to"]};
  // Of `gt` and `gte`, the later one counts.
  for (const auto& [key, value] : members_of(bounds, "range")) {
    if (key == "gt" || key == "gte")
      std::tie(sides[0], span.has_low) = std::pair(&value, key == "gte");
    if (key == "lt" || key == "lte")
      std::tie(sides[1], span.has_high) = std::pair(&value, key == "lte");
  }
  options.ignore("gt gte lt lte boost _name");
  options.choice("relation", {"intersects"});
  options.finish();
  if (!sides[0]->is_null()) span.low = spelling.read(*sides[0], now_, !span.has_low);
  if (!sides[1]->is_null()) span.high = spelling.read(*sides[1], now_, span.has_high);
  return terms_of(*field).any([&](const Term& value) { return span.hold_for(value, spelling); });
}

Term Matcher::fits(const std::string& path, Pattern kind, const std::string& pattern,
                   bool ignores_case) {
  const std::optional field = find(path);
  if (!field) return truth(false);
  if (field->property->kind > kText)
    refuse(400, "query_shard_exception",
           "Patterns work only on keyword and text fields, and {} is of type {}.", marked(path),
           marked(field->property->type_name()));
  if (pattern.size() > kLongestPattern)
    illegal("A pattern may have at most {} bytes.", kLongestPattern);
  ignores_case = ignores_case || field->property->lowercases;
  return terms_of(*field).any([&](Term value) {
    if (kind == Pattern::kPrefix && !ignores_case)
      return call("startsWith", {std::move(value), literal(pattern)});
    const std::string regular = kind == Pattern::kRegular
                                    ? whole_pattern(pattern)
                                    : wildcard_pattern(pattern, kind == Pattern::kPrefix);
    return call("match", {std::move(value), literal((ignores_case ? "(?i)" : "") + regular)});
  });
}

Term Matcher::exists(const std::string& path) {
  const Property* property = index_.mapping.find(path);
  const bool is_object = property != nullptr && property->kind == kObject;
  const bool is_several = is_object || path.find('*') != std::string::npos;
  Terms ways;
  for (const std::string& one :
       is_several ? index_.paths(is_object ? path + ".*" : path) : std::vector{path}) {
    if (const std::optional field = find(one)) ways.push_back(field->exists());
  }
  return any_of(std::move(ways));
}

std::optional<Term> Matcher::has_words(const std::string& path, const Json& text,
                                       const Words& words) {
  const std::optional field = find(path);
  if (!field || field->property->kind != kText) return equals(path, {&text, 1});
  Terms wanted;
  for_each_term(text_of(text), [&](std::string_view term) {
    count_clause();
    wanted.push_back(literal(std::string(term)));
  });
  if (wanted.empty()) return words.none_match_all ? std::optional(truth(true)) : std::nullopt;
  if (words.is_phrase)
    return field->any([&](Term value) {
      return call("hasSubstr", {words_of(std::move(value)), call("array", wanted)});
    });
  const Term all = terms_of(*field).term;
  if (words.needs_all || words.least.is_null() || wanted.size() == 1)
    return call(words.needs_all ? "hasAll" : "hasAny", {all, call("array", std::move(wanted))});
  for (Term& word : wanted) word = call("has", {all, word});
  return enough_of(std::move(wanted), words.least, 1);
}

std::optional<Term> Matcher::in_any(std::vector<std::string> fields, bool is_lenient,
                                    const FieldTest& test) {
  if (fields.empty()) fields = names_of(index_.setting("query.default_field"));
  if (fields.empty()) fields = {"*"};
  Terms ways;
  bool has_no_words = false;
  for (const std::string& boosted : fields) {
    const std::string name = boosted.substr(0, boosted.find('^'));
    for (const std::string& path :
         name.find('*') != std::string::npos ? index_.paths(name) : std::vector{name}) {
      try {
        const std::optional way = test(path);
        way ? ways.push_back(*way) : void(has_no_words = true);
      } catch (const Refusal&) {
        const Property* property = index_.mapping.find(path);
        if ((!is_lenient && name != "*") || clauses_ > kMostClauses || property == nullptr ||
            property->kind <= kText || property->kind == kOther)
          throw;
      }
    }
  }
  return ways.empty() && has_no_words ? std::nullopt : std::optional(any_of(std::move(ways)));
}

Term enough_of(Terms conditions, const Json& least, std::size_t at_least) {
  const std::size_t count =
      std::max(least.is_null() ? 0 : least_count(least, conditions.size()), at_least);
  if (count == 0 || count > conditions.size()) return truth(count == 0);
  if (count == 1) return any_of(std::move(conditions));
  for (Term& one : conditions) one = call("if", {std::move(one), literal(1L), literal(0L)});
  return call("greaterOrEquals",
              {call("arraySum", {call("array", std::move(conditions))}), literal(count)});
}

std::string whole_pattern(std::string_view lucene) {
  if (lucene.size() > kLongestPattern)
    illegal("A pattern may have at most {} bytes.", kLongestPattern);
  std::string out = "^(?s:";
  char open = 0;  // Of a class or of quotes.
  for (std::size_t i = 0; i < lucene.size(); ++i) {
    const char c = lucene[i];
    if (c == '"' && open != '[') {
      out += open == c ? ")" : "(?:";
      open = open == c ? 0 : c;
    } else if (open == '"' || (open == 0 && (c == '^' || c == '$')) || (open == '[' && c == '[')) {
      append_literally(c, out);
    } else if (c == '\\' && i + 1 < lucene.size()) {
      const char next = lucene[++i];
      std::string_view("dDsSwW-").find(next) != std::string_view::npos
          ? void((out += c) += next)
          : append_literally(next, out);
    } else if (open == 0 && (std::string_view("~&<#").find(c) != std::string_view::npos ||
                             lucene.substr(i).starts_with("(?"))) {
      illegal(
          "The operator {} of regular expressions is not supported. For the character, put a "
          "backslash before it.",
          marked({&c, 1}));
    } else {
      out += open == 0 && c == '@' ? "(?:.*)" : std::string(1, c);
      if (c == '[' || c == ']') open = c == '[' ? c : 0;
    }
  }
  return out + ")$";
}

}  // namespace tallystick::elastic
