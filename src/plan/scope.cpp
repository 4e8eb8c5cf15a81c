#include "plan/scope.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "plan/conditions.h"

namespace tallystick {
namespace {

std::string loose(const std::string& name) { return to_lower(trim(name)); }

ExpressionPtr nullable(const ExpressionPtr& column) {
  return column->is_column() && column->type.can_be_null()
             ? make_column(column->column, column->type.or_null(), column->name)
             : column;
}

bool has_sort(const Plan& plan) {
  return std::holds_alternative<SortStep>(plan.step) || std::ranges::any_of(plan.inputs, has_sort);
}

/// Takes the one comparison of an ASOF JOIN out of its conditions.
void find_nearness(JoinStep& step, const JoinSides& sides, sql::Position position,
                   const BindContext& context) {
  const ExpressionPtr comparison = step.conditions.size() == 1 ? step.conditions[0] : nullptr;
  const bool is_less =
      comparison && (comparison->is_call_of("less") || comparison->is_call_of("lessOrEquals"));
  const bool is_greater = comparison && (comparison->is_call_of("greater") ||
                                         comparison->is_call_of("greaterOrEquals"));
  const auto split = is_less || is_greater ? sides.split(*comparison) : std::nullopt;
  if (!split || split->first.left->type.physical() != split->first.right->type.physical() ||
      split->first.left->type.physical() == Physical::kString) {
    context.fail_at(position, ErrorCode::kBadJoinCondition,
                    "ASOF JOIN needs equalities, and one comparison by <, <=, > or >= of numbers, "
                    "dates or times that have a common type.");
  }
  step.nearest_of = split->first;
  step.nearest = {is_greater != split->second, comparison->name.ends_with("Equals")};
  step.conditions.clear();
}

}  // namespace

void Scope::add_entry(Entry entry) {
  by_loose_name_[loose(entry.about.name)].push_back(entries_.size());
  if (!entry.about.is_virtual) star_.push_back(entries_.size());
  entries_.push_back(std::move(entry));
}

std::size_t Scope::add_table(std::shared_ptr<Source> source, std::string description,
                             std::string alias) {
  const std::size_t first = entries_.size();
  for (const SourceColumn& column : source->columns())
    add_entry({{column, nullptr}, tables_.size(), entries_.size() - first});
  tables_.push_back({{ScanStep{std::move(source), std::move(description), {}}}, std::move(alias)});
  return first;
}

std::size_t Scope::add_table(BoundSelect subquery, std::string alias) {
  const std::size_t first = entries_.size();
  for (BoundColumn& column : subquery.columns) {
    add_entry({std::move(column), tables_.size()});
  }
  tables_.push_back({std::move(subquery.plan), std::move(alias)});
  return first;
}

void Scope::join(Join join) {
  std::set<ColumnId> merged;
  for (const JoinStep::Key& key : join.step.keys) merged.insert(key.column->column);
  for (Entry& entry : entries_) {
    const bool is_right = entry.is_of_table && entry.table + 1 == tables_.size();
    if (!join.step.fills_nulls || !(is_right ? join.step.keeps_left : join.step.keeps_right) ||
        (entry.column && merged.contains(entry.column->column)))
      continue;
    entry.gets_nulls = true;
    if (entry.column) replace(&entry - entries_.data(), nullable(entry.column));
  }
  links_.emplace_back(std::move(join));
}

void Scope::add_column(const ExpressionPtr& column, std::optional<std::size_t> place) {
  for (const std::size_t i : candidates(column->name, true, [](const Entry&) { return true; }))
    entries_[i].is_hidden = true;
  if (place) star_.insert(star_.begin() + static_cast<std::ptrdiff_t>(*place), entries_.size());
  add_entry({{{column->name, column->type, true}, column}, 0, 0, false, false});
}

void Scope::hide(std::size_t entry) {
  entries_[entry].is_hidden = true;
  std::erase(star_, entry);
}

void Scope::replace(std::size_t entry, const ExpressionPtr& column) {
  entries_[entry].column = column;
  entries_[entry].about.type = column->type;
}

bool Scope::is_sorted() const { return std::ranges::any_of(tables_, has_sort, &Table::plan); }

const std::string& Scope::alias_for(const std::string& name) const {
  const auto found = aliases_by_name_.find(name);
  return found == aliases_by_name_.end() || has_alias(name) ? name : found->second;
}

bool Scope::has_alias(const std::string& alias) const {
  return !alias.empty() && std::ranges::count(tables_, alias, &Table::alias) > 0;
}

template <typename Fits>
std::vector<std::size_t> Scope::candidates(const std::string& name, bool exactly, Fits fits) const {
  const auto alike = by_loose_name_.find(loose(name));
  if (alike == by_loose_name_.end()) return {};
  std::vector<std::size_t> found = alike->second;
  std::erase_if(found, [&](std::size_t i) { return !fits(entries_[i]); });
  const bool has_one_spelling = std::ranges::all_of(found, [&](std::size_t i) {
    return entries_[i].about.name == entries_[found[0]].about.name;
  });
  if (exactly || !has_one_spelling)
    std::erase_if(found, [&](std::size_t i) { return entries_[i].about.name != name; });
  return found;
}

std::optional<std::size_t> Scope::find(const sql::Expression& name, bool exactly) const {
  std::vector<std::size_t> found;
  if (has_table(name.qualifier)) {
    found = candidates(name.name, exactly, [&](const Entry& entry) {
      return entry.is_of_table && tables_[entry.table].alias == alias_for(name.qualifier);
    });
  }
  if (found.empty()) {
    found = candidates(name.qualifier.empty() ? name.name : name.qualifier + '.' + name.name,
                       exactly, [](const Entry& entry) { return !entry.is_hidden; });
  }
  if (found.empty()) return std::nullopt;
  if (tables_.size() > 2 && entries_[found.front()].table != entries_[found.back()].table) {
    context_.fail_at(
        name.position, ErrorCode::kAmbiguousName,
        fmt::format("Several tables have a column {}. Put its table's alias and a dot before it.",
                    excerpt(name.name)));
  }
  return found[0];
}

std::optional<std::size_t> Scope::find_between(const std::string& name, std::size_t first,
                                               std::size_t end) const {
  const std::vector<std::size_t> found = candidates(name, false, [&](const Entry& entry) {
    return !entry.is_hidden && &entry >= entries_.data() + first && &entry < entries_.data() + end;
  });
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::string Scope::shown_name(std::size_t entry) const {
  const Entry& own = entries_[entry];
  const std::string& alias = tables_[own.table].alias;
  if (!own.is_of_table || alias.empty() || (own.table == 0 && tables_.size() <= 2))
    return own.about.name;
  const bool is_alone = candidates(own.about.name, true, [&](const Entry& other) {
                          return other.is_of_table && other.table != own.table;
                        }).empty();
  return is_alone ? own.about.name : alias + '.' + own.about.name;
}

void Scope::use(std::span<const std::size_t> entries) {
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    std::vector<std::size_t> fresh(entries.begin(), entries.end());
    std::erase_if(fresh,
                  [&](std::size_t i) { return entries_[i].column || entries_[i].table != table; });
    if (fresh.empty()) continue;
    auto& scan = std::get<ScanStep>(tables_[table].plan.step);
    std::vector<std::size_t> positions = fresh;
    for (std::size_t& i : positions) i = entries_[i].position;
    scan.source->settle(positions);
    for (const std::size_t i : fresh) {
      Entry& entry = entries_[i];
      entry.about = scan.source->columns()[entry.position];
      if (entry.about.refusal) {
        // It can pass through `*` unused, so it needs a place but is never read.
        entry.column = make_literal({});
        continue;
      }
      entry.column = context_.new_column(entry.about.type, entry.about.name);
      scan.request.columns.push_back(entry.position);
      scan.request.ids.push_back(entry.column->column);
      if (entry.gets_nulls) replace(i, nullable(entry.column));
    }
  }
}

ExpressionPtr Scope::column_of(std::size_t entry) {
  use({&entry, 1});
  if (const std::optional<Error>& refusal = entries_[entry].about.refusal) throw Error(*refusal);
  return entries_[entry].column;
}

std::vector<std::size_t> Scope::star(const std::string& alias) const {
  if (alias.empty()) return star_;
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!entries_[i].about.is_virtual && tables_[entries_[i].table].alias == alias_for(alias))
      own.push_back(i);
  }
  return own;
}

Plan Scope::take_plan() {
  auto table = tables_.begin();
  Plan plan = std::move(table->plan);
  for (auto& link : links_) {
    if (auto* unnest = std::get_if<UnnestStep>(&link)) {
      plan.add(std::move(*unnest));
      continue;
    }
    const Join& join = std::get<Join>(link);
    plan.add(join.step);
    plan.inputs.push_back(std::move((++table)->plan));
    auto& step = std::get<JoinStep>(plan.step);
    const JoinSides sides(plan);
    std::vector<ExpressionPtr> conjuncts;
    if (join.condition) add_conjuncts(join.condition, conjuncts);
    for (const ExpressionPtr& conjunct : conjuncts)
      add_join_condition(conjunct, sides, context_.settings(), step);
    if (step.matches == JoinMatches::kNearest) find_nearness(step, sides, join.position, context_);
    if (join.is_from_right) swap_sides(plan);
  }
  return plan;
}

}  // namespace tallystick
