#pragma once

// Our files and our memory, in the shapes that Arrow takes.

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <memory>
#include <unordered_map>

#include "base/buffer.h"
#include "io/file_system.h"

namespace tallystick {

/// Padded memory that counts against the budget. It belongs to one thread at a time.
class BudgetedPool final : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override;
  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** memory) override;
  void Free(uint8_t* memory, int64_t size, int64_t alignment) override;
  [[nodiscard]] int64_t bytes_allocated() const override { return held_bytes_; }
  [[nodiscard]] int64_t total_bytes_allocated() const override { return total_bytes_; }
  [[nodiscard]] int64_t num_allocations() const override { return allocation_count_; }
  [[nodiscard]] std::string backend_name() const override { return "tallystick"; }

 private:
  std::unordered_map<void*, Allocation> held_;
  int64_t held_bytes_ = 0;
  int64_t total_bytes_ = 0;
  int64_t allocation_count_ = 0;
};

/// Throws what Arrow reports.
void check(const arrow::Status& status);

template <typename T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// What it returns is copied.
[[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(const ReadableFile& file);

struct StreamWindow {
  Buffer<char> bytes;
  /// Arrow skips a page by reading it. With this set, the next read only moves on.
  bool skips_next = false;
};

/// A range of a file, read through `window`. What it returns is padded, is not copied, and holds
/// until it is next called.
[[nodiscard]] std::shared_ptr<arrow::io::InputStream> as_arrow_stream(const ReadableFile& file,
                                                                      std::uint64_t begin,
                                                                      std::uint64_t end,
                                                                      StreamWindow& window);

[[nodiscard]] std::shared_ptr<arrow::io::OutputStream> as_arrow_output(Output& output);

}  // namespace tallystick
