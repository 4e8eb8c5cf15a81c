#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <set>
#include "aggregates/aggregate.h"
#include "exec/aggregation.h"
#include "exec/held_keys.h"
#include "exec/join.h"
#include "exec/top_bound.h"
#include "exec/window.h"
#include "formats/source.h"

namespace tallystick {

/// A new column, and how it is computed from the input.
struct Computed {
  ExpressionPtr column;
  ExpressionPtr value;
};

struct ScanStep {
  std::shared_ptr<Source> source;
  std::string name;
  ScanRequest request;
  /// Values that must be among the keys of a join, which are known before the scan starts.
  std::vector<std::pair<ExpressionPtr, std::shared_ptr<const HeldKeys>>> joined;
  std::string remark;  ///< For EXPLAIN.
  /// No two rows agree in the sort key, though the catalog may not know.
  bool has_distinct_keys = false;
  /// False if the source reports its progress itself.
  bool counts_progress = true;
};

struct FilterStep {
  ExpressionPtr condition;
};

struct ProjectStep {
  std::vector<Computed> columns;
};

struct AggregateStep {
  struct Call {
    ExpressionPtr column;
    std::vector<ExpressionPtr> arguments;
    Aggregate aggregate;
    std::string function;  ///< With its parameters.
  };

  std::vector<Computed> keys;
  std::vector<Call> calls;
  /// Empty for one grouping on all keys.
  std::vector<GroupingSet> sets;
  /// The columns of the sets' labels.
  std::vector<ExpressionPtr> labels;
  /// It makes one row of a table's rows with one key, which it takes in their order.
  bool merges_table = false;
  bool has_groups_within_splits = false;
  bool has_adjacent_rows = false;  ///< Within each group.
};

/// Passes its rows on, and also aggregates them to the one row that Query::totals is computed from.
struct TotalsStep {
  std::vector<AggregateStep::Call> calls;
};

struct SortStep {
  struct Key {
    ExpressionPtr column;
    bool descending;
    bool nulls_first;
  };

  std::vector<Key> keys;
  std::optional<std::uint64_t> limit;
  std::shared_ptr<TopBound> bound;  ///< Null unless a scan uses it.
};

struct LimitStep {
  std::uint64_t offset;
  std::uint64_t count;
  std::vector<SortStep::Key> ties;  ///< Rows that equal the last one in these pass too.
  std::vector<ExpressionPtr> by;  ///< If there are any, it counts for each value of these columns.
};

/// WITH FILL, over sorted rows. See FillPlan.
struct FillStep {
  SortStep::Key key;
  std::vector<ExpressionPtr> groups;
  ExpressionPtr from;  ///< These three are literals. The first two may be NULL.
  ExpressionPtr to;
  ExpressionPtr step;
  ExpressionPtr next;
  std::vector<Computed> interpolated;
};

/// Its inputs are the left side and the right one. It has the columns of both.
struct JoinStep {
  /// Values of one physical type, one over each side.
  struct Key {
    ExpressionPtr left;
    ExpressionPtr right;
    ExpressionPtr column;  ///< Of USING: has the value of whichever side has a row. May be null.
    std::shared_ptr<HeldKeys> held;  ///< Null unless a scan wants them.
  };

  std::vector<Key> keys;
  std::vector<ExpressionPtr> conditions;
  bool keeps_left = false;  ///< Also its rows that have no pair.
  bool keeps_right = false;
  bool fills_nulls = false;  ///< The columns of a side that may be missing become Nullable.
  JoinMatches matches = JoinMatches::kAll;
  std::optional<Key> nearest_of;
  JoinPlan::Nearest nearest;
};

/// Adds a column for the elements of each array.
struct UnnestStep {
  std::vector<Computed> arrays;
  bool keeps_empty = false;
};

/// Adds a column for each call.
struct WindowStep {
  struct Call {
    ExpressionPtr column;
    std::vector<ExpressionPtr> arguments;
    WindowFunction function;
    std::string name;  ///< With its parameters.
  };

  /// Its keys and arguments.
  template <typename Visit>
  void for_each_value(Visit visit) {
    for (ExpressionPtr& key : partition) visit(key);
    for (SortStep::Key& key : order) visit(key.column);
    for (Call& call : calls) {
      for (ExpressionPtr& argument : call.arguments) visit(argument);
    }
  }

  std::vector<ExpressionPtr> partition;
  std::vector<SortStep::Key> order;  ///< Their `column` may be any value.
  std::vector<Call> calls;
};

/// All rows of all inputs.
struct UnionStep {
  struct Output {
    ExpressionPtr column;
    std::vector<ExpressionPtr> values;  ///< One over each input.
  };

  std::vector<Output> outputs;
};

/// The logical plan: a tree of steps over columns that have one id throughout.
struct Plan {
  std::variant<ScanStep, FilterStep, ProjectStep, AggregateStep, TotalsStep, SortStep, LimitStep,
               JoinStep, UnnestStep, WindowStep, UnionStep, FillStep>
      step;
  std::vector<Plan> inputs;
  /// The columns that later steps use, perhaps among others. Nothing stands for all.
  std::optional<std::set<ColumnId>> wanted;

  /// The columns that it gives.
  [[nodiscard]] std::set<ColumnId> columns() const;

  /// Calls `visit` for each value that its own step computes from its inputs.
  void for_each_value(const std::function<void(ExpressionPtr&)>& visit);

  /// Takes the step on top off.
  void drop_step() { *this = Plan(std::move(inputs[0])); }

  /// Puts a step on top.
  template <typename Step>
  void add(Step above) {
    Plan top{std::move(above), {}};
    top.inputs.push_back(std::move(*this));
    *this = std::move(top);
  }
};

/// A plan, and the columns of its result under the names that the user sees.
struct Query {
  Plan plan;
  std::vector<ExpressionPtr> columns;
  std::vector<ExpressionPtr> totals;  ///< A value for each column, if there is a TotalsStep.

  [[nodiscard]] Schema schema() const {
    Schema fields;
    for (const ExpressionPtr& column : columns) fields.push_back({column->name, column->type});
    return fields;
  }
};

}  // namespace tallystick
