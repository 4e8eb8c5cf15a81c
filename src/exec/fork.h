#pragma once

#include <vector>

#include "exec/grouping.h"

namespace tallystick {

/// Gives some columns of each batch to each of several operators, which take all rows.
class Fork final : public Operator {
 public:
  struct Branch {
    std::vector<std::size_t> columns;
    std::unique_ptr<Operator> next;
  };

  explicit Fork(std::vector<Branch> branches) : branches_(std::move(branches)) {}

  bool push(const Batch& batch) override {
    for (const Branch& branch : branches_) branch.next->push(pick(batch, branch.columns, picked_));
    return true;
  }

 private:
  std::vector<Branch> branches_;
  Batch picked_;
};

}  // namespace tallystick
