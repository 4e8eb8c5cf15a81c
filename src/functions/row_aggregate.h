#pragma once

#include <memory>
#include <string>

#include "aggregates/aggregate.h"
#include "functions/expression.h"

namespace tallystick {

struct RowAggregate {
  Aggregate aggregate;
  std::string name;         ///< For errors.
  bool has_arrays = false;  ///< As its first argument.
};

/// The result of an aggregate for each row by itself.
[[nodiscard]] std::shared_ptr<const Computation> make_row_aggregate(const RowAggregate& call);

}  // namespace tallystick
