#pragma once

#include <memory>
#include <vector>

#include "exec/row_codec.h"
#include "exec/row_order.h"
#include "exec/workspace.h"
#include "formats/source.h"
#include "io/temporary_file.h"

namespace tallystick {

/// Sorted rows on disk.
struct SortedRun {
  std::shared_ptr<TemporaryFile> file;
  std::vector<TemporaryFile::Extent> blocks;
};

/// Writes runs, one after another, to one file. It belongs to one thread.
class RunWriter {
 public:
  RunWriter(std::vector<DataType> types, Workspace& workspace);

  void add(const Batch& batch);
  [[nodiscard]] SortedRun finish_run();

 private:
  void write_block();

  Workspace& workspace_;
  RowCodec codec_;
  SortedRun run_;
  Buffer<char> batch_bytes_;
  Buffer<char*> places_;
  Buffer<char> block_;
};

/// Gives the rows of all runs in order. Of equal rows, those of an earlier run come first.
/// Runs too many to be open at once are merged in passes. Returns false if `sink` did.
bool merge_runs(std::vector<SortedRun> runs, const std::vector<DataType>& types,
                std::span<const SortColumn> keys, Workspace& workspace, const BatchSink& sink);

}  // namespace tallystick
