#include "elastic/call.h"

namespace tallystick::elastic {

std::unique_lock<std::timed_mutex> Shared::lock(const Index& index) {
  std::unique_lock held(locks[index.about->id % locks.size()], std::defer_lock);
  while (!held.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(50)))
    check_cancelled();
  return held;
}

std::string Call::part(std::string_view name) const {
  return member(parts, name).is_null() ? "" : text_of(member(parts, name));
}

std::string Call::parameter(std::string_view name) const {
  return std::string(request.parameter(name));
}

std::vector<Target> Call::targets(std::string_view names, const Json& options) const {
  const auto is_on = [&](std::string_view name, bool otherwise) {
    return member(options, name).is_null() ? otherwise : flag_of(member(options, name));
  };
  const std::vector<std::string> states = names_of(member(options, "expand_wildcards"));
  if (!states.empty() &&
      std::ranges::count(states, "open") + std::ranges::count(states, "all") == 0)
    illegal("[expand_wildcards] must have [open] or [all], since no index is closed.");
  return shared.targets.resolve(
      names, context, {is_on("ignore_unavailable", false), is_on("allow_no_indices", true)});
}

Target Call::only_target(std::string_view names) const {
  const std::vector<Target> all = shared.targets.resolve(names, context, {.allows_none = false});
  if (all.size() > 1)
    illegal("{} stands for {} indices, but only one can be used here.", marked(names), all.size());
  return all[0];
}

void Call::answer(const Json& json, int status) const {
  out.status = status;
  out.text = dump(json);
}

}  // namespace tallystick::elastic
