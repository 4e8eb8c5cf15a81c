#include <fmt/ranges.h>
#include <map>
#include <ranges>

#include "base/text.h"
#include "plan/explain.h"

namespace tallystick {

namespace {

using Texts = std::vector<std::string>;

/// In the order in which a SELECT applies them.
enum class Clause : std::uint8_t {
  kTable,
  kFrom,
  kWhere,
  kGroupBy,
  kHaving,
  kWindow,
  kQualify,
  kSelect,
  kOrderBy,
  kLimitBy,
  kLimit
};

std::string listed(const Texts& texts, std::string_view joint = ", ") {
  return fmt::to_string(fmt::join(texts, joint));
}

std::string indented(std::string_view text) {
  std::string out = "(\n    ";
  for (const char c : text) c == '\n' ? out += "\n    " : out += c;
  return out + "\n)";
}

std::string frame_text(const Frame& frame) {
  const auto edge = [](std::optional<long double> offset, const char* side) -> std::string {
    if (offset == 0) return "CURRENT ROW";
    return offset ? fmt::format("{} {}", std::abs(*offset), *offset < 0 ? "PRECEDING" : "FOLLOWING")
                  : fmt::format("UNBOUNDED {}", side);
  };
  return fmt::format("{} BETWEEN {} AND {}", frame.is_range ? "RANGE" : "ROWS",
                     edge(frame.start, "PRECEDING"), edge(frame.end, "FOLLOWING"));
}

std::string_view join_words(const JoinStep& join) {
  switch (join.matches) {
    case JoinMatches::kFirst:
      return join.keeps_left ? "LEFT ANY" : "LEFT SEMI";
    case JoinMatches::kFirstOnce:
      return "INNER ANY";
    case JoinMatches::kNone:
      return "LEFT ANTI";
    case JoinMatches::kNearest:
      return join.keeps_left ? "LEFT ASOF" : "ASOF";
    default:
      return join.keeps_left ? (join.keeps_right ? "FULL" : "LEFT")
                             : (join.keeps_right ? "RIGHT" : "INNER");
  }
}

/// One SELECT. It takes steps for as long as they come in the order of its clauses, and otherwise
/// becomes the subquery of another. Each column is written with its table, so no alias hides one.
class SelectText {
 public:
  SelectText(const Plan& plan, const Settings& settings, std::size_t& tables)
      : settings_(settings), tables_(tables) {
    visit(plan);
  }

  [[nodiscard]] std::string of(const ExpressionPtr& value) const {
    return to_text(*substitute(value,
                               [&](const ExpressionPtr& part) {
                                 return part->is_column()
                                            ? make_column(part->column, part->type,
                                                          columns_.at(part->column).text)
                                            : nullptr;
                               }),
                   settings_);
  }

  [[nodiscard]] std::string whole(const Texts& list) const {
    return fmt::format("SELECT {}\nFROM {}", list.empty() ? "1" : listed(list), text_);
  }

  void operator()(const ScanStep& scan) {
    const std::string table = new_table();
    text_ = scan.name + " AS " + table;
    for (std::size_t i = 0; i < scan.request.ids.size(); ++i) {
      const std::string& name = scan.source->columns()[scan.request.columns[i]].name;
      columns_[scan.request.ids[i]] = {name, table + '.' + as_name(name)};
    }
  }

  void operator()(const FilterStep& filter) {
    const Clause clause = last_ == Clause::kGroupBy || last_ == Clause::kHaving
                              ? Clause::kHaving
                              : (last_ == Clause::kWindow ? Clause::kQualify : Clause::kWhere);
    const bool continues = last_ == clause;
    if (!continues) start(clause);
    text_ += continues ? " AND "
                       : (clause == Clause::kWhere
                              ? "\nWHERE "
                              : (clause == Clause::kHaving ? "\nHAVING " : "\nQUALIFY "));
    text_ += of(filter.condition);
  }

  void operator()(const ProjectStep& projection) {
    start(Clause::kSelect);
    Columns next;
    for (const auto& [column, value] : projection.columns)
      next[column->column] = {column->name, of(value)};
    columns_ = std::move(next);
  }

  void operator()(const AggregateStep& aggregation) {
    start(Clause::kGroupBy);
    Columns next;
    Texts keys;
    for (const auto& [column, value] : aggregation.keys)
      next[column->column] = {
          column->name,
          keys.emplace_back(value->is_literal() ? "materialize(" + of(value) + ')' : of(value))};
    for (const AggregateStep::Call& call : aggregation.calls)
      next[call.column->column] = {call.column->name, call_text(call.function, call.arguments)};
    for (const ExpressionPtr& label : aggregation.labels)
      next[label->column] = {label->name, label->name};
    Texts sets;
    for (const GroupingSet& set : aggregation.sets) {
      Texts present;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if ((set.absent >> i & 1) == 0) present.push_back(keys[i]);
      }
      sets.push_back('(' + listed(present) + ')');
    }
    if (!keys.empty())
      text_ +=
          "\nGROUP BY " + (sets.empty() ? listed(keys) : "GROUPING SETS (" + listed(sets) + ')');
    if (has_totals_) text_ += " WITH TOTALS";
    columns_ = std::move(next);
  }

  void operator()(const TotalsStep&) {
    last_ == Clause::kHaving ? void(text_.insert(text_.rfind("\nHAVING"), " WITH TOTALS"))
                             : void(has_totals_ = true);
  }

  void operator()(const SortStep& sort) {
    start(Clause::kOrderBy);
    text_ += "\nORDER BY " + order_text(sort.keys);
  }

  void operator()(const FillStep& fill) {
    text_ += " WITH FILL";
    for (const auto& [word, value] :
         {std::pair("FROM", fill.from), {"TO", fill.to}, {"STEP", fill.step}}) {
      if (!is_null(value->value)) text_ += fmt::format(" {} {}", word, of(value));
    }
    Texts values;
    for (const auto& [column, value] : fill.interpolated)
      values.push_back(as_name(column->name) + " AS " + to_text(*value, settings_));
    if (!values.empty()) text_ += " INTERPOLATE (" + listed(values) + ')';
  }

  void operator()(const LimitStep& limit) {
    start(limit.by.empty() ? Clause::kLimit : Clause::kLimitBy);
    text_ +=
        fmt::format("\nLIMIT {}{}{}", limit.offset > 0 ? fmt::format("{}, ", limit.offset) : "",
                    limit.count, limit.ties.empty() ? "" : " WITH TIES");
    if (!limit.by.empty()) text_ += " BY " + listed(all_of(limit.by));
  }

  void operator()(const JoinStep& join) {
    if (last_ > Clause::kFrom) enclose(plan_->inputs[0]);
    last_ = Clause::kFrom;
    SelectText right(plan_->inputs[1], settings_, tables_);
    if (right.last_ > Clause::kTable) right.enclose(plan_->inputs[1]);
    columns_.merge(right.columns_);
    Texts conditions;
    for (const JoinStep::Key& key : join.keys) {
      const std::array sides = {of(key.left), of(key.right)};
      conditions.push_back(sides[0] + " = " + sides[1]);
      if (key.column)
        columns_[key.column->column] = {key.column->name,
                                        join.keeps_left && join.keeps_right
                                            ? fmt::format("coalesce({}, {})", sides[0], sides[1])
                                            : sides[join.keeps_right ? 1 : 0]};
    }
    if (join.nearest_of)
      conditions.push_back(
          fmt::format("{} {}{} {}", of(join.nearest_of->left), join.nearest.is_below ? '>' : '<',
                      join.nearest.may_equal ? "=" : "", of(join.nearest_of->right)));
    for (const ExpressionPtr& condition : join.conditions) conditions.push_back(of(condition));
    text_ += fmt::format("\n{} JOIN {} ON {}", join_words(join), right.text_,
                         conditions.empty() ? "1" : listed(conditions, " AND "));
  }

  void operator()(const UnnestStep& unnest) {
    if (last_ > Clause::kFrom) enclose(plan_->inputs[0]);
    last_ = Clause::kFrom;
    Texts arrays;
    for (const auto& [column, value] : unnest.arrays) {
      const std::string alias = fmt::format("element{}", ++tables_);
      arrays.push_back(of(value) + " AS " + alias);
      columns_[column->column] = {column->name, alias};
    }
    text_ += fmt::format("\n{}ARRAY JOIN {}", unnest.keeps_empty ? "LEFT " : "", listed(arrays));
  }

  void operator()(const WindowStep& window) {
    if (window.calls.empty()) return;
    start(Clause::kWindow);
    std::string keys =
        window.partition.empty() ? "" : "PARTITION BY " + listed(all_of(window.partition)) + ' ';
    if (!window.order.empty()) keys += "ORDER BY " + order_text(window.order) + ' ';
    for (const WindowStep::Call& call : window.calls)
      columns_[call.column->column] = {
          call.column->name, fmt::format("{} OVER ({}{})", call_text(call.name, call.arguments),
                                         keys, frame_text(call.function.frame))};
  }

  void operator()(const UnionStep& all) {
    Texts operands;
    Names names;
    for (const UnionStep::Output& output : all.outputs)
      names.emplace_back(output.column->column, output.column->name);
    make_unique(names);
    for (std::size_t i = 0; i < plan_->inputs.size(); ++i) {
      const SelectText operand = i == 0 ? *this : SelectText(plan_->inputs[i], settings_, tables_);
      Texts list;
      for (const UnionStep::Output& output : all.outputs)
        list.push_back(operand.of(output.values[i]) + " AS " + as_name(names[list.size()].second));
      operands.push_back(operand.whole(list));
    }
    become_table(listed(operands, "\nUNION ALL\n"), names);
  }

 private:
  struct Shown {
    std::string name;
    std::string text;
  };
  using Columns = std::map<ColumnId, Shown>;
  using Names = std::vector<std::pair<ColumnId, std::string>>;

  void visit(const Plan& plan) {
    if (!plan.inputs.empty()) visit(plan.inputs[0]);
    plan_ = &plan;
    std::visit(*this, plan.step);
  }

  std::string new_table() { return fmt::format("t{}", ++tables_); }

  void start(Clause clause) {
    if (last_ >= clause) enclose(plan_->inputs[0]);
    last_ = clause;
  }

  static void make_unique(Names& names) {
    std::set<std::string> taken;
    for (auto& [id, name] : names) {
      if (as_name(name) != name) name = "value";
      while (!taken.insert(to_lower(name)).second) name += fmt::format("_{}", taken.size() + 1);
    }
  }

  /// `plan` is what it stands for so far.
  void enclose(const Plan& plan) {
    Names names;
    for (const auto& [id, column] : columns_) {
      if (!plan.wanted || plan.wanted->contains(id)) names.emplace_back(id, column.name);
    }
    make_unique(names);
    Texts list;
    for (const auto& [id, name] : names) list.push_back(columns_[id].text + " AS " + name);
    become_table(whole(list), names);
  }

  void become_table(const std::string& query, const Names& names) {
    const std::string table = new_table();
    text_ = indented(query) + " AS " + table;
    columns_.clear();
    for (const auto& [id, name] : names) columns_[id] = {name, fmt::format("{}.{}", table, name)};
    last_ = Clause::kTable;
  }

  [[nodiscard]] Texts all_of(std::span<const ExpressionPtr> values) const {
    Texts texts;
    for (const ExpressionPtr& value : values) texts.push_back(of(value));
    return texts;
  }

  [[nodiscard]] std::string call_text(const std::string& function,
                                      std::span<const ExpressionPtr> arguments) const {
    return function + '(' + listed(all_of(arguments)) + ')';
  }

  [[nodiscard]] std::string order_text(std::span<const SortStep::Key> keys) const {
    Texts texts;
    for (const auto& [column, descending, nulls_first] : keys) {
      // A bare number would stand for a position.
      const std::string text = of(column);
      texts.push_back((is_digit(text[0]) || text[0] == '-' ? "materialize(" + text + ')' : text) +
                      (descending ? " DESC" : "") + (nulls_first ? " NULLS FIRST" : ""));
    }
    return listed(texts);
  }

  const Settings& settings_;
  std::size_t& tables_;
  const Plan* plan_ = nullptr;
  Clause last_ = Clause::kTable;
  bool has_totals_ = false;
  std::string text_;  ///< All that follows FROM.
  Columns columns_;
};

}  // namespace

std::vector<std::string> explain_syntax(const Query& query, const Settings& settings) {
  std::size_t tables = 0;
  const SelectText select(query.plan, settings, tables);
  Texts list;
  for (const ExpressionPtr& column : query.columns)
    list.push_back(select.of(column) + " AS " + as_name(column->name));
  const std::string text = select.whole(list);
  Texts lines;
  for (const auto line : text | std::views::split('\n'))
    lines.emplace_back(line.begin(), line.end());
  return lines;
}

}  // namespace tallystick
