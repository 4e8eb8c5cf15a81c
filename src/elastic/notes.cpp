#include "elastic/notes.h"

#include "elastic/targets.h"

namespace tallystick::elastic {

Json find_notes(std::string_view kind, std::string_view patterns, const BindContext& context) {
  const std::string prefix = fmt::format("elastic/{}/", kind);
  const std::vector<std::string> wanted =
      split(patterns.empty() || patterns == "_all" ? "*" : patterns, ",");
  const Notes& notes = *context.tables.shared().notes;
  Json found = Json::object();
  for (auto at = notes.lower_bound(prefix); at != notes.end() && at->first.starts_with(prefix);
       ++at) {
    const std::string name = at->first.substr(prefix.size());
    if (std::ranges::any_of(wanted, [&](const std::string& one) { return matches(one, name); }))
      add_member(found, name, parse_json(at->second));
  }
  return found;
}

bool put_note(std::string_view kind, std::string_view name, const Json& value,
              const BindContext& context, bool may_replace) {
  constexpr std::size_t kMostNotes = 10'000;
  constexpr std::size_t kLongestName = 255;
  require_change(kMayAdminister, {"default", ""}, context);
  if (name.empty() || name.size() > kLongestName || name.starts_with('_') ||
      name.find_first_of("*, ") != std::string_view::npos)
    illegal(
        "The name {} must have at most {} bytes, no space, comma or star, and no _ at its start.",
        marked(name), kLongestName);
  const std::string key = fmt::format("elastic/{}/{}", kind, name);
  const std::string text = dump(value);
  return context.tables.shared_catalog().commit([&](Draft& draft) {
    if (!may_replace && draft.notes->contains(key)) return false;
    const auto notes = std::make_shared<Notes>(*draft.notes);
    notes->erase(key);
    if (!value.is_null()) notes->emplace(key, text);
    if (notes->size() > kMostNotes)
      illegal("There may be at most {} templates, policies and transforms.", kMostNotes);
    draft.notes = notes;
    return true;
  });
}

}  // namespace tallystick::elastic
