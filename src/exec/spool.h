#pragma once

#include <memory>
#include <vector>

#include "exec/pipeline.h"
#include "exec/workspace.h"

namespace tallystick {

/// Keeps rows to be read again: in memory up to a thread's share, and on disk past it.
class Spool final : public BlockingStage {
 public:
  /// `workspace` must outlive it.
  Spool(std::vector<DataType> types, Workspace& workspace);
  ~Spool() override;

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override;
  /// It may be called many times. The rows come operator by operator, each in its order.
  [[nodiscard]] std::unique_ptr<Scan> finish() override;

 private:
  class Part;

  std::vector<DataType> types_;
  Workspace& workspace_;
  std::vector<std::unique_ptr<Part>> parts_;
};

}  // namespace tallystick
