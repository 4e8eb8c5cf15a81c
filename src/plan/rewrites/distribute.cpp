// Hands a large scan to the workers, with the steps above it that can be done piece by piece. A
// grouping is cut in two, with an exchange by hash between, unless its groups lie within shards.

#include "aggregates/origin.h"
#include "plan/conditions.h"
#include "plan/lowering.h"
#include "plan/optimiser.h"
#include "plan/remote_work.h"
#include "plan/sharding.h"

namespace tallystick {
namespace {

/// Each task gets all the right rows of a join, and gives so many top rows.
constexpr double kMostHeldRows = 10'000'000;
constexpr std::uint64_t kMostTopRows = 10'000'000;

/// The steps from a scan up, each the first input of the next.
std::vector<Plan*> spine_of(Plan& top) {
  std::vector<Plan*> spine = {&top};
  while (!spine.back()->inputs.empty()) spine.push_back(spine.back()->inputs.data());
  std::ranges::reverse(spine);
  return spine;
}

std::optional<Fragment::Step> as_sendable(const Plan& plan) {
  const auto step = std::visit(
      []<typename Step>(const Step& own) -> std::optional<Fragment::Step> {
        if constexpr (std::is_constructible_v<Fragment::Step, Step>) return own;
        return std::nullopt;
      },
      plan.step);
  return step && can_send(*step) ? step : std::nullopt;
}

std::vector<ExpressionPtr> wanted_columns(const Plan& plan, BindContext& context) {
  std::vector<ExpressionPtr> columns = layout_of(plan, context.query);
  std::erase_if(columns, [&](const ExpressionPtr& column) {
    return plan.wanted && !plan.wanted->contains(column->column);
  });
  return columns;
}

bool depends_on_order(const AggregateStep::Call& call) { return call.aggregate.depends_on_order; }

/// Returns the grouping that gives states, and leaves in `grouping` the one that merges them.
AggregateStep take_first_half(AggregateStep& grouping, BindContext& context) {
  AggregateStep half;
  for (Computed& key : grouping.keys) {
    const ExpressionPtr column = context.new_column(key.value->type, key.column->name);
    half.keys.push_back({column, std::exchange(key.value, column)});
  }
  for (AggregateStep::Call& call : grouping.calls) {
    const ExpressionPtr state =
        context.new_column(TypeId::kString, "states of " + call.column->name);
    half.calls.push_back({state, std::exchange(call.arguments, {state}),
                          giving_states(call.aggregate, Sealing::kBare)});
    call.aggregate = merging_states(call.aggregate, Sealing::kBare);
  }
  grouping.merges_table = false;
  return half;
}

/// Without keys, one worker would have to hold all distinct rows. As keys they are spread.
void group_distinct_rows(Plan& plan, BindContext& context) {
  auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping == nullptr || !grouping->keys.empty() || !grouping->sets.empty()) return;
  const auto is_distinct = [](const AggregateStep::Call& call) {
    return call.aggregate.over_distinct_rows && !call.aggregate.unpacking;
  };

  const auto found = std::ranges::find_if(grouping->calls, is_distinct);
  if (found == grouping->calls.end() || std::ranges::any_of(grouping->calls, depends_on_order))
    return;
  AggregateStep::Call distinct = *found;
  grouping->calls.erase(found);
  AggregateStep lower = take_first_half(*grouping, context);
  for (ExpressionPtr& argument : distinct.arguments) {
    const ExpressionPtr key =
        context.new_column(argument->type, to_text(*argument, context.settings()));
    lower.keys.push_back({key, std::exchange(argument, key)});
  }
  distinct.aggregate = over_distinct_rows(distinct.aggregate);
  grouping->calls.push_back(std::move(distinct));
  plan.inputs[0].add(std::move(lower));
}

/// Totals need all rows in one place, unless they are merged from the states of the groups.
void total_groups(Plan& plan, BindContext& context) {
  for (Plan& input : plan.inputs) total_groups(input, context);
  auto* grouping = std::get_if<AggregateStep>(&plan.step);
  if (grouping == nullptr || !grouping->sets.empty()) return;
  const auto* totals = std::get_if<TotalsStep>(&plan.inputs[0].step);
  if (totals == nullptr || std::ranges::any_of(totals->calls, depends_on_order) ||
      !may_use_workers(plan, context))
    return;
  AggregateStep merging{.calls = totals->calls};
  std::ranges::move(take_first_half(merging, context).calls, std::back_inserter(grouping->calls));
  plan.inputs[0].drop_step();
  plan.add(TotalsStep{merging.calls});
}

class Distribution {
 public:
  /// Sees how far up the workers can go.
  Distribution(Plan& top, BindContext& context) : context_(context), spine_(spine_of(top)) {
    if (!may_use_workers(top, context) || !is_divisible()) return;
    if (context.settings().use_distinct_grouping) {
      const auto first = std::ranges::find_if(spine_, [](const Plan* plan) {
        return std::holds_alternative<AggregateStep>(plan->step);
      });
      if (first != spine_.end()) group_distinct_rows(**first, context);
      spine_ = spine_of(top);
    }
    steps_.push_back({Role::kWhole});
    while (steps_.size() < spine_.size() && steps_.back().role <= Role::kExchanged) {
      std::optional<Fragment::Step> step = as_sendable(*spine_[steps_.size()]);
      if (!step) break;
      const Role role = std::visit(*this, *step);
      if (role == Role::kLocal) break;
      steps_.push_back({role, std::move(*step)});
    }
  }

  [[nodiscard]] bool reaches_top() const {
    return steps_.size() == spine_.size() && steps_.back().role <= Role::kExchanged;
  }

  /// Puts a RemoteSource in place of the steps up to the last that leaves fewer rows.
  void cut() {
    const auto last = std::find_if(steps_.rbegin(), steps_.rend(), reduces).base();
    if (last == steps_.begin()) return;
    const bool takes_projection =
        last != steps_.end() && std::holds_alternative<ProjectStep>(last->step);
    steps_.erase(last + (takes_projection ? 1 : 0), steps_.end());
    const Role role = steps_.back().role;
    Plan& replaced = *spine_[steps_.size() - (role <= Role::kExchanged ? 1 : 2)];
    const double rows = guess_rows(replaced);
    RemoteWork work = take(wanted_columns(replaced, context_));
    ScanStep scan{.name = "the workers", .counts_progress = false};
    for (const ExpressionPtr& column : work.fragments.back().columns) {
      scan.request.columns.push_back(scan.request.ids.size());
      scan.request.ids.push_back(column->column);
    }
    scan.source = std::make_shared<RemoteSource>(std::move(work), rows, context_);
    replaced = {std::move(scan)};
  }

  /// The work gives these `columns`, unless it ends with half a grouping.
  [[nodiscard]] RemoteWork take(std::vector<ExpressionPtr> columns) {
    RemoteWork work{std::get<ScanStep>(spine_[0]->step), {{}}};
    work.needs_whole_shards = needs_whole_shards_;
    for (std::size_t i = 1; i < steps_.size(); ++i) {
      auto& [role, step] = steps_[i];
      if (role == Role::kExchanged || role == Role::kHalved) {
        auto& rest = std::get<AggregateStep>(spine_[i]->step);
        AggregateStep half = take_first_half(rest, context_);
        Fragment& fragment = work.fragments.back();
        for (const Computed& key : half.keys) fragment.columns.push_back(key.column);
        for (const AggregateStep::Call& call : half.calls) fragment.columns.push_back(call.column);
        fragment.steps.emplace_back(std::move(half));
        if (role == Role::kHalved) return work;
        work.key_count = rest.keys.size();
        rest.has_groups_within_splits = work.key_count > 0;
        work.fragments.push_back({{rest}});
        continue;
      }
      if (const auto* join = std::get_if<JoinStep>(&step))
        work.held.push_back(take_right_side(*join, spine_[i]->inputs[1]));
      if (!std::holds_alternative<LimitStep>(step)) work.fragments.back().steps.push_back(step);
      if (role == Role::kTop) work.fragments.back().steps.emplace_back(LimitStep{0, top_rows_});
    }
    work.fragments.back().columns = std::move(columns);
    return work;
  }

  enum class Role : std::uint8_t {
    kWhole,      ///< It runs as it is.
    kExchanged,  ///< A grouping, of which the workers do both halves.
    kHalved,     ///< A grouping, of which they do the first.
    kTop,        ///< A sort or a limit, which they do for each task, and the coordinator again.
    kLocal,
  };

  // The role of the next step.
  Role operator()(const auto&) const { return Role::kWhole; }

  Role operator()(const JoinStep& join) const {
    const bool is_by_row = !join.keeps_right && join.matches != JoinMatches::kFirstOnce;
    return is_by_row && guess_rows(next().inputs[1]) <= kMostHeldRows ? Role::kWhole : Role::kLocal;
  }

  Role operator()(const AggregateStep& grouping) {
    if (grouping.merges_table && std::ranges::any_of(grouping.calls, depends_on_order))
      return Role::kLocal;
    if (!grouping.sets.empty() || std::ranges::count(steps_, Role::kExchanged, &Taken::role) > 0)
      return Role::kHalved;
    if (!context_.settings().use_merge_skipping) return Role::kExchanged;
    // A shard is then read by one worker, which pays only if none is left without.
    const std::size_t shards = shards_around_groups(grouping, next().inputs[0], context_);
    const bool skips_merge =
        shards > 0 &&
        (needs_whole_shards_ || context_.settings().distributed_group_by_no_merge != 0 ||
         shards >= context_.workers->count());
    needs_whole_shards_ = needs_whole_shards_ || skips_merge;
    return skips_merge ? Role::kWhole : Role::kExchanged;
  }

  Role operator()(const SortStep&) {
    const auto above = std::find_if(
        spine_.begin() + static_cast<std::ptrdiff_t>(steps_.size()) + 1, spine_.end(),
        [](const Plan* plan) { return !std::holds_alternative<ProjectStep>(plan->step); });
    const auto* limit = above != spine_.end() ? std::get_if<LimitStep>(&(*above)->step) : nullptr;
    return limit != nullptr ? keep_top(*limit) : Role::kLocal;
  }

  Role operator()(const LimitStep& limit) {
    // The first rows of all are had sooner here.
    return std::ranges::any_of(steps_, reduces) ? keep_top(limit) : Role::kLocal;
  }

 private:
  struct Taken {
    Role role;
    Fragment::Step step = ProjectStep();
  };

  static bool reduces(const Taken& taken) {
    return taken.role != Role::kWhole || std::holds_alternative<FilterStep>(taken.step) ||
           std::holds_alternative<AggregateStep>(taken.step);
  }

  [[nodiscard]] const Plan& next() const { return *spine_[steps_.size()]; }

  Role keep_top(const LimitStep& limit) {
    if (!limit.ties.empty() || !limit.by.empty() ||
        std::max(limit.offset, limit.count) > kMostTopRows)
      return Role::kLocal;
    top_rows_ = limit.offset + limit.count;
    return Role::kTop;
  }

  /// Whether enough rows are left once the filter has pruned, and not nearly all in one piece.
  [[nodiscard]] bool is_divisible() const {
    const auto& scan = std::get<ScanStep>(spine_[0]->step);
    const std::shared_ptr<const Division> division = scan.source->divide(scan.request);
    if (!division) return false;
    double rows = 0;
    double most = 0;
    for (const Division::Piece& piece : division->pieces) {
      rows += piece.rows;
      most = std::max(most, piece.rows);
    }
    const auto least = static_cast<double>(context_.settings().min_rows_for_workers);
    return std::round(rows) >= least && rows - most >= least / 4;
  }

  Query take_right_side(const JoinStep& join, Plan& plan) {
    Query right{{}, wanted_columns(plan, context_)};
    right.plan = std::move(plan);
    for (const JoinStep::Key& key : join.keys) {
      if (key.held) right.columns.push_back(key.right);
    }
    tune(right, context_);
    return right;
  }

  BindContext& context_;
  std::vector<Plan*> spine_;
  std::vector<Taken> steps_;  ///< One for each of the spine from the scan on, or none.
  bool needs_whole_shards_ = false;
  std::uint64_t top_rows_ = 0;
};

void visit(Plan& top, BindContext& context);

void visit_side_inputs(Plan& top, BindContext& context) {
  for (Plan* plan : spine_of(top)) {
    for (Plan& input : plan->inputs | std::views::drop(1)) visit(input, context);
  }
}

void visit(Plan& top, BindContext& context) {
  visit_side_inputs(top, context);
  Distribution(top, context).cut();
}

}  // namespace

bool may_use_workers(const Plan& plan, const BindContext& context) {
  if (!plan.inputs.empty()) return may_use_workers(plan.inputs[0], context);
  const Settings& settings = context.settings();
  // One thread is how a user asks for the rows in their order.
  return context.workers != nullptr && settings.use_workers && settings.max_threads != 1 &&
         guess_rows(plan) >= static_cast<double>(settings.min_rows_for_workers);
}

void distribute(Query& query, BindContext& context) {
  if (context.workers == nullptr || !context.settings().use_workers) return;
  total_groups(query.plan, context);
  prune_columns(query, context);
  visit(query.plan, context);
}

std::optional<RemoteWork> as_remote_work(Query query, BindContext& context) {
  prune_columns(query, context);
  visit_side_inputs(query.plan, context);
  Distribution distribution(query.plan, context);
  const auto is_sendable = [](const ExpressionPtr& value) { return can_send(value); };
  if (!distribution.reaches_top() || !std::ranges::all_of(query.columns, is_sendable))
    return std::nullopt;
  return distribution.take(query.columns);
}

}  // namespace tallystick
