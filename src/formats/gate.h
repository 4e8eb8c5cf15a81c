#pragma once

#include <optional>

#include "column/selection.h"
#include "formats/source.h"
#include "functions/evaluator.h"

namespace tallystick {

/// The cheap parts of a scan's filter. Their columns are read first, and where no row of a batch
/// passes, the others are not decoded. It belongs to one thread.
class Gate {
 public:
  explicit Gate(const ScanRequest& request);

  /// Whether it needs the request's column at this position.
  [[nodiscard]] bool uses(std::size_t position) const { return is_used_[position]; }

  /// False only if no row can pass. `batch` has a place for each column of the request.
  [[nodiscard]] bool may_pass(const Batch& batch);

  /// Gives `batch` the gate's columns: those of `gated`, from its row `first` on.
  void complete(const Batch& gated, std::size_t first, Batch& batch) const {
    for (std::size_t i = 0; i < is_used_.size(); ++i) {
      if (uses(i)) batch.columns[i] = gated.columns[i].slice(first, batch.rows);
    }
  }

 private:
  std::vector<bool> is_used_;
  std::vector<ExpressionPtr> conditions_;
  std::optional<Evaluator> evaluator_;
  Selection selection_;
  // While batches pass, it looks at ever fewer of them.
  std::size_t pause_ = 0;
  std::size_t paused_ = 0;
};

}  // namespace tallystick
