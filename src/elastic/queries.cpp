#include "elastic/queries.h"

#include <algorithm>
#include <array>
#include "elastic/matching.h"
#include "elastic/query_string.h"

namespace tallystick::elastic {
namespace {

Term translate(const Json& query, Matcher& matcher);

/// Runs `read`, and refuses any option that it leaves.
Term with_options(const Json& body, std::string_view name,
                  const std::function<Term(Options&)>& read) {
  Options options(body, std::string(name));
  options.ignore("boost _name");
  Term condition = read(options);
  options.finish();
  return condition;
}

/// For {"field": value}, which is short for {"field": {"key": value}}.
Term with_field(const Json& body, std::string_view name, const char* key,
                const std::function<Term(const std::string&, const Json&, Options&)>& read) {
  const auto& [path, given] = only_member(body, name);
  const Json whole = given.is_object() ? given : Json{{key, given}};
  return with_options(whole, name, [&](Options& options) {
    return read(path,
                options.required(name == "wildcard" && options.has("wildcard") ? "wildcard" : key),
                options);
  });
}

Terms translate_all(const Json& queries, Matcher& matcher) {
  Terms conditions;
  for (const Json& query : list_of(queries)) conditions.push_back(translate(query, matcher));
  return conditions;
}

Term boolean(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(body, name, [&](Options& options) {
    Terms all = translate_all(options["must"], matcher);
    std::ranges::move(translate_all(options["filter"], matcher), std::back_inserter(all));
    Terms some = translate_all(options["should"], matcher);
    const Terms none = translate_all(options["must_not"], matcher);
    const Json& least = options["minimum_should_match"];
    options.choice("adjust_pure_negative", {"true"});
    const std::size_t at_least = all.empty() && !some.empty() ? 1 : 0;
    if (!all.empty() || !some.empty() || !none.empty())
      all.push_back(enough_of(std::move(some), least, at_least));
    for (const Term& one : none) all.push_back(negated(one));
    return all_of(std::move(all));
  });
}

Term everything(const Json& body, std::string_view name, Matcher&) {
  return with_options(body, name, [&](Options&) { return truth(name == "match_all"); });
}

Term constant_score(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(
      body, name, [&](Options& options) { return translate(options.required("filter"), matcher); });
}

Term term(const Json& body, std::string_view name, Matcher& matcher) {
  return with_field(body, name, "value",
                    [&](const std::string& path, const Json& value, Options& options) {
                      return matcher.equals(path, {&value, 1}, options.flag("case_insensitive"));
                    });
}

Term terms(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(body, name, [&](Options& options) {
    for (const auto& [path, values] : members_of(body, name)) {
      if (path == "boost" || path == "_name") continue;
      if (!values.is_array())
        malformed("[terms] needs a list of values. Looking them up is not supported.");
      return matcher.equals(path, list_of(options[path]));
    }
    malformed("[terms] needs a field.");
  });
}

Term ids(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(body, name, [&](Options& options) {
    return matcher.equals("_id", list_of(options["values"]));
  });
}

Term range(const Json& body, std::string_view name, Matcher& matcher) {
  const auto& [path, bounds] = only_member(body, name);
  return matcher.within(path, bounds);
}

Term exists(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(body, name, [&](Options& options) {
    return matcher.exists(text_of(options.required("field")));
  });
}

Term pattern(const Json& body, std::string_view name, Matcher& matcher) {
  using enum Matcher::Pattern;
  return with_field(
      body, name, "value", [&](const std::string& path, const Json& value, Options& options) {
        options.ignore("rewrite max_determinized_states");
        options.choice("flags", {"all"});
        return matcher.fits(
            path, name == "prefix" ? kPrefix : (name == "wildcard" ? kWildcard : kRegular),
            text_of(value), options.flag("case_insensitive"));
      });
}

Term words_in(const std::vector<std::string>& fields, const Json& text, bool is_phrase,
              Options& options, Matcher& matcher) {
  options.ignore(
      "auto_generate_synonyms_phrase_query fuzzy_transpositions max_expansions prefix_length "
      "tie_breaker");
  options.choice("slop", {"0"});
  options.choice("fuzziness", {"0"});
  options.choice("analyzer", {"standard"});
  const Matcher::Words words{options.choice("operator", {"or", "and"}) == 1, is_phrase,
                             options["minimum_should_match"],
                             options.choice("zero_terms_query", {"none", "all"}) == 1};
  return matcher
      .in_any(fields, options.flag("lenient"),
              [&](const std::string& path) { return matcher.has_words(path, text, words); })
      .value_or(truth(false));
}

Term match(const Json& body, std::string_view name, Matcher& matcher) {
  return with_field(body, name, "query",
                    [&](const std::string& path, const Json& text, Options& options) {
                      return words_in({path}, text, name == "match_phrase", options, matcher);
                    });
}

Term multi_match(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(body, name, [&](Options& options) {
    const bool is_phrase = options.choice("type", {"best_fields", "most_fields", "phrase"}) == 2;
    return words_in(names_of(options["fields"]), options.required("query"), is_phrase, options,
                    matcher);
  });
}

Term query_string(const Json& body, std::string_view name, Matcher& matcher) {
  return with_options(body, name,
                      [&](Options& options) { return query_string_condition(options, matcher); });
}

struct QueryType {
  std::string_view name;
  Term (*translate)(const Json& body, std::string_view name, Matcher& matcher);
};

constexpr auto kQueryTypes = std::to_array<QueryType>({
    {"bool", boolean},
    {"constant_score", constant_score},
    {"exists", exists},
    {"ids", ids},
    {"match", match},
    {"match_all", everything},
    {"match_none", everything},
    {"match_phrase", match},
    {"multi_match", multi_match},
    {"prefix", pattern},
    {"query_string", query_string},
    {"range", range},
    {"regexp", pattern},
    {"term", term},
    {"terms", terms},
    {"wildcard", pattern},
});

Term translate(const Json& query, Matcher& matcher) {
  matcher.count_clause();
  const auto& [name, body] = only_member(query, "query");
  const auto* type = std::ranges::find(kQueryTypes, name, &QueryType::name);
  if (type == kQueryTypes.end()) malformed("The query {} is not supported.", marked(name));
  return type->translate(body, name, matcher);
}

}  // namespace

Term condition_of(const Json& query, const Index& index, std::int64_t now, bool wants_mapped) {
  Matcher matcher(index, now, wants_mapped);
  return query.is_null() ? truth(true) : translate(query, matcher);
}

}  // namespace tallystick::elastic
