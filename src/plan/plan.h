#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "aggregates/aggregate.h"
#include "exec/aggregation.h"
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
};

struct FilterStep {
  ExpressionPtr condition;
  /// The columns that later steps use. Nothing stands for all.
  std::optional<std::vector<ColumnId>> kept;
};

struct ProjectStep {
  std::vector<Computed> columns;
};

struct AggregateStep {
  struct Call {
    ExpressionPtr column;
    std::vector<ExpressionPtr> arguments;
    Aggregate aggregate;
  };

  std::vector<Computed> keys;
  std::vector<Call> calls;
  /// Empty for one grouping on all keys.
  std::vector<GroupingSet> sets;
  /// The columns of the sets' labels.
  std::vector<ExpressionPtr> labels;
};

/// Passes its rows on, and also aggregates them to the one row that Query::totals is computed from.
struct TotalsStep {
  std::vector<AggregateStep::Call> calls;
};

/// Its input is a projection.
struct SortStep {
  struct Key {
    ExpressionPtr column;
    bool descending;
    bool nulls_first;
  };

  std::vector<Key> keys;
  std::optional<std::uint64_t> limit;
};

struct LimitStep {
  std::uint64_t offset;
  std::uint64_t count;
  std::vector<SortStep::Key> ties;  ///< Rows that equal the last one in these pass too.
  std::vector<ExpressionPtr> by;  ///< If there are any, it counts for each value of these columns.
};

/// The logical plan: a tree of steps over columns that have one id throughout.
struct Plan {
  std::variant<ScanStep, FilterStep, ProjectStep, AggregateStep, TotalsStep, SortStep, LimitStep>
      step;
  std::vector<Plan> inputs;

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
