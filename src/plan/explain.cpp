#include "plan/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include "plan/remote_work.h"

namespace tallystick {
namespace {

template <typename Items, typename Describe>
std::string list_of(const Items& items, Describe describe) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), describe);
  return texts.empty() ? "nothing" : fmt::to_string(fmt::join(texts, ", "));
}

struct StepText {
  const Settings& settings;
  std::string_view split = "range of the sort key";

  [[nodiscard]] std::string of(const std::vector<Computed>& columns) const {
    return list_of(columns, [&](const Computed& computed) {
      const std::string text = to_text(*computed.value, settings);
      return text == computed.column->name ? text : text + " AS " + computed.column->name;
    });
  }

  [[nodiscard]] static std::string of(const std::vector<AggregateStep::Call>& calls) {
    return list_of(calls, [](const AggregateStep::Call& call) { return call.column->name; });
  }

  std::string operator()(const ScanStep& scan) const {
    const std::string columns = list_of(
        scan.request.columns, [&](std::size_t i) { return scan.source->columns()[i].name; });
    return fmt::format(
        "Read {} from {}{}{}{}", columns, scan.name, scan.remark,
        scan.request.filter ? ", pruning by " + to_text(*scan.request.filter, settings) : "",
        scan.joined.empty() ? "" : ", pruning by the keys of a join");
  }
  std::string operator()(const FilterStep& filter) const {
    return "Filter " + to_text(*filter.condition, settings);
  }
  std::string operator()(const ProjectStep& projection) const {
    return "Compute " + of(projection.columns);
  }
  std::string operator()(const AggregateStep& aggregation) const {
    return fmt::format(
        "{} {} by {}{}{}", aggregation.merges_table ? "Merge" : "Aggregate", of(aggregation.calls),
        of(aggregation.keys),
        aggregation.has_groups_within_splits ? fmt::format(", one {} at a time", split) : "",
        aggregation.sets.size() > 1 ? fmt::format(", in {} sets", aggregation.sets.size()) : "");
  }

  std::string operator()(const JoinStep& join) const {
    constexpr std::array kKept = {"", "left ", "right ", "full "};
    constexpr std::array kMatches = {"all", "first", "first, once", "none", "nearest"};
    const std::string keys = list_of(join.keys, [&](const JoinStep::Key& key) {
      return to_text(*key.left, settings) + " = " + to_text(*key.right, settings);
    });
    const std::string conditions =
        list_of(join.conditions, [&](const ExpressionPtr& one) { return to_text(*one, settings); });
    return fmt::format("Join {}{} on {}{}",
                       kKept[(join.keeps_left ? 1 : 0) + (join.keeps_right ? 2 : 0)],
                       kMatches[static_cast<int>(join.matches)], keys,
                       join.conditions.empty() ? "" : " where " + conditions);
  }
  std::string operator()(const UnnestStep& unnest) const { return "Unnest " + of(unnest.arrays); }
  std::string operator()(const WindowStep& window) const {
    return "Window " +
           list_of(window.calls, [](const WindowStep::Call& call) { return call.column->name; });
  }
  std::string operator()(const FillStep& fill) const { return "Fill " + fill.key.column->name; }
  std::string operator()(const UnionStep&) const { return "Union"; }
  std::string operator()(const TotalsStep& totals) const { return "Total " + of(totals.calls); }
  std::string operator()(const SortStep& sort) const {
    const std::string keys = list_of(sort.keys, [](const SortStep::Key& key) {
      return key.column->name + (key.descending ? " DESC" : "") +
             (key.nulls_first ? " NULLS FIRST" : "");
    });
    return fmt::format("Sort by {}{}", keys,
                       sort.limit ? fmt::format(", keeping the top {}", *sort.limit) : "");
  }
  std::string operator()(const LimitStep& limit) const {
    return fmt::format(
        "Limit {}{}{}{}", limit.count < UINT64_MAX ? std::to_string(limit.count) : "none",
        limit.offset > 0 ? fmt::format(" after {}", limit.offset) : "",
        limit.ties.empty() ? "" : " with ties",
        limit.by.empty() ? "" : " by " + list_of(limit.by, [](const ExpressionPtr& key) {
                                  return key->name;
                                }));
  }
};

void add_indented(std::span<const std::string> more, std::vector<std::string>& lines) {
  for (const std::string& line : more) lines.push_back("  " + line);
}

std::vector<std::string> explain_remote(const RemoteWork& work, const Settings& settings) {
  const StepText text{settings, "partition"};
  std::vector<std::string> lines = {text(work.scan) +
                                    (work.needs_whole_shards ? ", each shard on one worker" : "")};
  const auto put_on_top = [&](std::string line) {
    add_indented(std::exchange(lines, {std::move(line)}), lines);
  };
  auto right = work.held.begin();
  for (const Fragment& fragment : work.fragments) {
    if (&fragment != work.fragments.data())
      put_on_top(work.key_count > 0 ? "Exchange by the hash of the keys" : "Send to one worker");
    for (const Fragment::Step& step : fragment.steps) {
      put_on_top(std::visit(text, step));
      if (!std::holds_alternative<JoinStep>(step)) continue;
      std::vector<std::string> sent = {"Send to all workers"};
      add_indented(explain_plan(right++->plan, settings), sent);
      add_indented(sent, lines);
    }
  }
  return lines;
}

}  // namespace

std::vector<std::string> explain_plan(const Plan& plan, const Settings& settings) {
  std::vector<std::string> lines = {std::visit(StepText{settings}, plan.step)};
  const auto* scan = std::get_if<ScanStep>(&plan.step);
  if (const auto* remote =
          scan != nullptr ? dynamic_cast<const RemoteSource*>(scan->source.get()) : nullptr)
    add_indented(explain_remote(remote->work(), settings), lines);
  for (const Plan& input : plan.inputs) add_indented(explain_plan(input, settings), lines);
  return lines;
}

std::vector<std::string> explain_pipelines(std::span<const Pipeline> pipelines,
                                           std::size_t threads) {
  std::vector<std::string> lines;
  for (const Pipeline& pipeline : pipelines) {
    lines.push_back(pipeline.counts_progress ? fmt::format("{} × {}", pipeline.source_name, threads)
                                             : pipeline.source_name);
    bool is_ordered = false;
    for (const Pipeline::Step& step : pipeline.steps) {
      is_ordered = is_ordered || step.stage->needs_order();
      lines.push_back(is_ordered ? fmt::format("  {}, in order", step.name)
                                 : fmt::format("  {} × {}", step.name, threads));
      for (const std::string& line : explain_pipelines(step.later, threads))
        lines.push_back("    " + line);
    }
  }
  return lines;
}

std::vector<std::string> explain_measures(std::span<const Pipeline> pipelines) {
  const auto line = [](const std::string& name, const Measure& measure, const std::string& remark) {
    return fmt::format("{}: {} rows, {:.3f} s{}{}", name, measure.rows.load(),
                       static_cast<double>(measure.nanoseconds) / 1e9, remark.empty() ? "" : "; ",
                       remark);
  };
  std::vector<std::string> lines;
  for (const Pipeline& pipeline : pipelines) {
    lines.push_back(line(pipeline.source_name, *pipeline.measure, ""));
    for (const Pipeline::Step& step : pipeline.steps) {
      lines.push_back("  " + line(step.name, *step.measure, step.stage->remark()));
      for (const std::string& later : explain_measures(step.later)) lines.push_back("    " + later);
    }
  }
  return lines;
}

}  // namespace tallystick
