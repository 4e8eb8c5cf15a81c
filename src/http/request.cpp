#include "http/request.h"

#include <algorithm>
#include <ranges>
#include "base/percent_encoding.h"
#include "base/text.h"

namespace tallystick {
namespace {

std::string decoded(std::string_view field) {
  std::string spaced(field);
  std::ranges::replace(spaced, '+', ' ');
  std::string text;
  append_percent_decoded(spaced, text);
  return text;
}

/// The x of `; name=x` or `; name="x"`.
std::string_view attribute(std::string_view header, std::string_view name) {
  for (const auto part : header | std::views::split(';')) {
    const std::string_view text = trim({part.begin(), part.end()});
    if (to_lower(text).starts_with(std::string(name) + '='))
      return trim(text.substr(name.size() + 1, text.find('\r') - name.size() - 1), "\"");
  }
  return {};
}

}  // namespace

std::string_view Request::header(std::string_view lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found != headers.end() ? std::string_view(found->second) : "";
}

std::string_view Request::parameter(std::string_view name) const {
  const auto found = std::ranges::find(parameters, name, &Fields::value_type::first);
  return found != parameters.end() ? std::string_view(found->second) : "";
}

void Request::set_target(std::string_view target) {
  const std::size_t mark = std::min(target.find('?'), target.size());
  sent_path = target.substr(0, mark);
  append_percent_decoded(sent_path, path);
  for (const auto part :
       target.substr(std::min(mark + 1, target.size())) | std::views::split('&')) {
    const std::string_view field(part.begin(), part.end());
    const std::size_t equals = std::min(field.find('='), field.size());
    if (!field.empty())
      parameters.emplace_back(decoded(field.substr(0, equals)),
                              decoded(field.substr(std::min(equals + 1, field.size()))));
  }
}

Form parse_form(std::string_view content_type, std::string_view body) {
  constexpr std::size_t kLongestBoundary = 70;
  constexpr std::size_t kNowhere = std::string_view::npos;
  const std::string_view boundary = attribute(content_type, "boundary");
  const std::string divider = "\r\n--" + std::string(boundary);
  const auto require = [](bool holds) {
    if (!holds) fail(ErrorCode::kBadArguments, "The body is not sound multipart/form-data.");
  };
  require(!boundary.empty() && boundary.size() <= kLongestBoundary);
  const std::size_t first = body.find(divider.substr(2));
  require(first != kNowhere);
  body.remove_prefix(first + divider.size() - 2);
  Form form;
  while (!body.starts_with("--")) {
    const std::size_t head_end = body.find("\r\n\r\n");
    const std::size_t end = body.find(divider, head_end);
    require(end != kNowhere && end >= head_end + 4);
    const std::string_view head = body.substr(0, head_end);
    (attribute(head, "filename").empty() ? form.values : form.files)
        .emplace_back(attribute(head, "name"), body.substr(head_end + 4, end - head_end - 4));
    body.remove_prefix(end + divider.size());
  }
  return form;
}

}  // namespace tallystick
