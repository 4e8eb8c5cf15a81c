#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/key_hasher.h"
#include "exec/row_codec.h"
#include "exec/workspace.h"
#include "io/temporary_file.h"

namespace tallystick {

/// Rows sorted into partitions by the hash of their keys: in memory up to the thread's share, and
/// on disk past it. One thread writes. After that, each partition may be read by another.
class Partitions {
 public:
  /// Each level cuts by another hash, so that a partition can be cut again.
  Partitions(Workspace& workspace, int level);

  /// Enough at first that one partition's groups fit the cache.
  [[nodiscard]] static std::size_t count_at(int level) { return level == 0 ? 256 : 16; }

  /// The keys are the first columns. Returns the hash of each row.
  std::span<const std::uint64_t> scatter(const Batch& batch, std::size_t key_count,
                                         RowCodec& codec);
  /// Gives a partition's rows in the order they came, as padded pieces, once.
  void take(std::size_t partition, const std::function<void(std::string_view)>& visit);

 private:
  struct Room {
    char* next = nullptr;
    char* end = nullptr;
  };
  struct Partition {
    std::vector<TemporaryFile::Extent> spilled;
    std::vector<std::span<char>> chunks;
  };

  void add_chunk(std::size_t partition, std::size_t least_bytes);
  void close_chunk(std::size_t partition);
  void spill();

  Workspace& workspace_;
  KeyHasher hasher_;
  std::size_t largest_chunk_;
  std::vector<Partition> partitions_;
  std::vector<Room> rooms_;
  Arena chunks_;
  std::size_t held_bytes_ = 0;
  std::unique_ptr<TemporaryFile> file_;

  Buffer<char*> places_;
};

}  // namespace tallystick
