#include "plan/scope.h"

#include "base/text.h"

namespace tallystick {

Scope::Scope(std::shared_ptr<Source> source, std::string name, BindContext& context)
    : context_(context) {
  for (const SourceColumn& column : source->columns()) entries_.push_back({column, nullptr});
  plan_.step = ScanStep{std::move(source), std::move(name), {}};
  index_names();
}

Scope::Scope(Plan plan, std::vector<Entry> entries, BindContext& context)
    : context_(context), plan_(std::move(plan)), entries_(std::move(entries)) {
  index_names();
}

void Scope::index_names() {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const std::string& name = entries_[i].about.name;
    if (by_name_.emplace(name, i).second) by_loose_name_.emplace(to_lower(trim(name)), i);
  }
}

std::optional<std::size_t> Scope::find(const std::string& name, bool exactly) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  const std::string loose = to_lower(trim(name));
  if (exactly || by_loose_name_.count(loose) != 1) return std::nullopt;
  return by_loose_name_.find(loose)->second;
}

void Scope::use(std::span<const std::size_t> entries) {
  std::vector<std::size_t> fresh(entries.begin(), entries.end());
  std::erase_if(fresh, [&](std::size_t i) { return entries_[i].column != nullptr; });
  if (fresh.empty()) return;
  auto& scan = std::get<ScanStep>(plan_.step);
  scan.source->settle(fresh);
  for (const std::size_t i : fresh) {
    Entry& entry = entries_[i];
    entry.about = scan.source->columns()[i];
    if (entry.about.refusal) {
      // It can pass through `*` unused, so it needs a place but is never read.
      entry.column = make_literal({});
      continue;
    }
    entry.column = context_.new_column(entry.about.type, entry.about.name);
    scan.request.columns.push_back(i);
    scan.request.ids.push_back(entry.column->column);
  }
}

std::vector<std::size_t> Scope::use_all() {
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!entries_[i].about.is_virtual) all.push_back(i);
  }
  use(all);
  return all;
}

}  // namespace tallystick
