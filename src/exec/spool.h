#pragma once

#include <memory>
#include <vector>

#include "exec/pipeline.h"
#include "exec/workspace.h"

namespace tallystick {

/// Keeps rows to be read again: in memory up to a thread's share, and on disk past it.
class Spool final : public BlockingStage {
 public:
  Spool(std::vector<DataType> types, std::shared_ptr<Workspace> workspace);
  ~Spool() override;

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override;
  /// It may be called many times. The rows come operator by operator, each in its order.
  [[nodiscard]] std::unique_ptr<Scan> finish() override;

  /// Of all rows so far.
  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  class Part;

  std::vector<DataType> types_;
  std::shared_ptr<Workspace> workspace_;
  std::atomic<std::uint64_t> rows_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::vector<std::unique_ptr<Part>> parts_;
};

}  // namespace tallystick
