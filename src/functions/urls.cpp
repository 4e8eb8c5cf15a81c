#include <fmt/format.h>
#include <ranges>

#include "base/numbers.h"
#include "base/percent_encoding.h"
#include "base/text.h"
#include "functions/cast.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

// Logs hold much that is no valid URL, so these cut text as ClickHouse does and validate nothing.

Text before(Text text, Text marks) { return text.substr(0, text.find_first_of(marks)); }
Text after(Text text, char mark) {
  return text.substr(std::min(text.find(mark), text.size() - 1) + 1);
}

Text protocol(Text url) {
  const Text name = url.substr(0, url.find(':'));
  const auto may_stand = [](char c) {
    return is_letter(c) || is_digit(c) || c == '+' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() + 4 <= url.size() && is_letter(name[0]) &&
                 std::ranges::all_of(name, may_stand)
             ? name
             : "";
}

Text domain(Text url) {
  const std::size_t scheme = protocol(url).size();
  if (url.substr(scheme).starts_with(scheme > 0 ? "://" : "//"))
    url.remove_prefix(url.find('/') + 2);
  const Text authority = before(url, ":/?#");
  const Text host = authority.substr(authority.rfind('@') + 1);
  const bool is_host = authority.find('.') != Text::npos && !host.ends_with('.') &&
                       before(authority, " \t<>%{}|\\^~[];=&") == authority;
  return is_host ? host : "";
}

Text domain_without_www(Text url) {
  const Text host = domain(url);
  return host.substr(host.starts_with("www.") ? 4 : 0);
}

Text top_level_domain(Text url) {
  const Text last = domain(url).substr(domain(url).rfind('.') + 1);
  return last.empty() || is_digit(last[0]) ? "" : last;
}

Text full_path(Text url) {
  std::size_t start = url.find('/');
  if (start != Text::npos && url.substr(start).starts_with("//")) start = url.find('/', start + 2);
  return url.substr(std::min(start, url.size()));
}

Text path(Text url) { return before(full_path(url), "?#"); }
Text query_string(Text url) { return before(after(url, '?'), "#"); }
Text fragment(Text url) { return after(url, '#'); }
Text without_fragment(Text url) { return before(url, "#"); }
Text without_query_and_fragment(Text url) { return before(url, "?#"); }

template <Text (*kPart)(Text)>
ExpressionPtr part(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) { row.give(kPart(row.text(0))); });
}

ExpressionPtr cut_query_string(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    const Text start = before(row.text(0), "?");
    const Text rest = row.text(0).substr(start.size());
    row.bytes.append(start) += rest.substr(without_fragment(rest).size());
    row.give_bytes();
  });
}

/// Calls `visit` with each name=value of the query and the fragment, while that returns true.
template <typename Visit>
void for_each_parameter(Text url, Visit visit) {
  for (url.remove_prefix(without_query_and_fragment(url).size()); !url.empty();) {
    const Text parameter = before(url.substr(1), "&#");
    url.remove_prefix(parameter.size() + 1);
    if ((url.empty() && parameter.find('=') == Text::npos) || !visit(parameter)) return;
  }
}

ExpressionPtr parameter(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    Text value;
    for_each_parameter(row.text(0), [&](Text pair) {
      if (pair.size() == row.text(1).size() || before(pair, "=") != row.text(1)) return true;
      value = after(pair, '=');
      return false;
    });
    row.give(value);
  });
}

template <bool kKeepsValues>
ExpressionPtr parameters(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, DataType::array(kString), [](Row& row) {
    for_each_parameter(row.text(0), [&](Text pair) {
      row.add_text(kKeepsValues ? pair : before(pair, "="));
      return true;
    });
    row.give_array();
  });
}

ExpressionPtr decode(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    append_percent_decoded(row.text(0), row.bytes);
    row.give_bytes();
  });
}

ExpressionPtr decode_form(Call& call) {
  return call.other(
      "decodeURLComponent",
      {call.other("replaceAll", {call.arguments[0], make_literal("+"), make_literal(" ")})});
}

ExpressionPtr encode(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kString, [](Row& row) {
    for (const char c : row.text(0)) {
      if (is_letter(c) || is_digit(c) || Text("-_.~").find(c) != Text::npos) {
        row.bytes += c;
      } else {
        row.bytes += fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
      }
    }
    row.give_bytes();
  });
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"protocol", 1, 1, part<protocol>, "Such as https. A part that a URL lacks is ''."},
    {"domain", 1, 1, part<domain>, "The host."},
    {"domainWithoutWWW", 1, 1, part<domain_without_www>, "The same without www."},
    {"topLevelDomain", 1, 1, part<top_level_domain>, "Its last part."},
    {"path", 1, 1, part<path>, "From the slash after the host, without the query."},
    {"pathFull", 1, 1, part<full_path>, "The same with all that follows."},
    {"queryString", 1, 1, part<query_string>, "Between ? and #."},
    {"fragment", 1, 1, part<fragment>, "After #."},
    {"cutQueryString", 1, 1, cut_query_string, "The URL without its query."},
    {"cutFragment", 1, 1, part<without_fragment>, "Without its fragment."},
    {"cutQueryStringAndFragment", 1, 1, part<without_query_and_fragment>, "Without both."},
    {"extractURLParameter", 2, 2, parameter,
     "extractURLParameter(url, name): its first value, not decoded."},
    {"extractURLParameters", 1, 1, parameters<true>, "Each name=value."},
    {"extractURLParameterNames", 1, 1, parameters<false>, "Each name."},
    {"decodeURLComponent", 1, 1, decode, "With %20 and the like as bytes."},
    {"decodeURLFormComponent", 1, 1, decode_form, "The same with + as a space."},
    {"encodeURLComponent", 1, 1, encode, "With such escapes."},
});

}  // namespace

FunctionFamily url_functions() { return {"URLs", kDefinitions}; }

}  // namespace tallystick
