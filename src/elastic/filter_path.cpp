#include "elastic/filter_path.h"

#include <set>
#include "base/text.h"

namespace tallystick::elastic {

namespace {

using Path = std::vector<std::string>;
/// Each path that may still match, and how many of its names have.
using Progress = std::set<std::pair<const Path*, std::size_t>>;

Progress after(Progress progress, std::string_view key) {
  for (const std::string& name : split(key, ".")) {
    Progress next;
    for (auto [path, done] : progress) {
      for (; done < path->size() && (*path)[done] == "**"; ++done) next.emplace(path, done);
      if (done == path->size() || matches((*path)[done], name))
        next.emplace(path, std::min(done + 1, path->size()));
    }
    progress = std::move(next);
  }
  return progress;
}

/// Returns whether it is to stay.
bool prune(Json& json, const Progress& progress, bool includes) {
  if (std::ranges::any_of(progress,
                          [](const auto& one) { return one.second == one.first->size(); }))
    return includes;
  if (progress.empty() || !json.is_structured()) return !includes;
  Json kept(json.type());
  for (const auto& item : json.items()) {
    if (!prune(item.value(), json.is_object() ? after(progress, item.key()) : progress, includes))
      continue;
    json.is_object() ? add_member(kept, item.key(), std::move(item.value()))
                     : kept.push_back(std::move(item.value()));
  }
  json = std::move(kept);
  return !includes || !json.empty();
}

}  // namespace

Json filtered(Json answer, std::string_view paths) {
  constexpr std::size_t kLongest = 4096;
  if (paths.size() > kLongest) illegal("[filter_path] may have at most {} bytes.", kLongest);
  for (const bool includes : {false, true}) {
    std::vector<Path> own;
    for (const std::string& path : split(paths, ",")) {
      if (trim(path).starts_with('-') != includes)
        own.push_back(split(trim(path).substr(includes ? 0 : 1), "."));
    }
    Progress start;
    for (const Path& path : own) start.emplace(&path, 0);
    if (!own.empty()) prune(answer, start, includes);
  }
  return answer;
}

}  // namespace tallystick::elastic
