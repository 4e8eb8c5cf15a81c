#include "exec/partitions.h"

#include <bit>

namespace tallystick {

Partitions::Partitions(Workspace& workspace, int level)
    : workspace_(workspace),
      hasher_(level),
      // The chunks that are not full take half of the share at most.
      largest_chunk_(
          std::min<std::size_t>(std::bit_floor(workspace.share() / count_at(level) / 2), 64 << 10)),
      partitions_(count_at(level)),
      rooms_(count_at(level)) {}

std::span<const std::uint64_t> Partitions::scatter(const Batch& batch, std::size_t key_count,
                                                   RowCodec& codec) {
  const std::span<const std::uint32_t> sizes = codec.measure(batch);
  const std::span<const std::uint64_t> hashes =
      hasher_.hash(std::span(batch.columns).first(key_count), batch.rows);
  places_.resize(batch.rows);
  char** __restrict places = places_.data();

  Room* rooms = rooms_.data();
  const int shift = 64 - std::countr_zero(rooms_.size());
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    const std::size_t partition = hashes[row] >> shift;
    Room& room = rooms[partition];
    if (room.end - room.next < sizes[row]) [[unlikely]]
      add_chunk(partition, sizes[row]);
    places[row] = room.next;
    __builtin_prefetch(room.next + 192, 1);
    room.next += sizes[row];
  }
  codec.write(places_);
  if (held_bytes_ > workspace_.share()) spill();
  return hashes;
}

void Partitions::add_chunk(std::size_t partition, std::size_t least_bytes) {
  constexpr std::size_t kFirstChunk = 8 << 10;
  close_chunk(partition);
  std::vector<std::span<char>>& chunks = partitions_[partition].chunks;
  const std::size_t usual =
      chunks.empty() && !file_ ? std::min(kFirstChunk, largest_chunk_) : largest_chunk_;
  // An odd number of cache lines, so that the partitions do not all write to one set of the cache.
  const std::size_t size = std::max(usual - 64, least_bytes);
  char* const chunk = chunks_.allocate(size);
  chunks.emplace_back(chunk, size);
  rooms_[partition] = {chunk, chunk + size};
  held_bytes_ += size;
}

void Partitions::close_chunk(std::size_t partition) {
  const Room room = std::exchange(rooms_[partition], {});
  if (room.next == nullptr) return;
  std::span<char>& chunk = partitions_[partition].chunks.back();
  chunk = {chunk.data(), room.next};
}

void Partitions::spill() {
  if (!file_) file_ = std::make_unique<TemporaryFile>(workspace_.settings().tmp_path);
  for (std::size_t i = 0; i < partitions_.size(); ++i) {
    check_cancelled();
    close_chunk(i);
    for (const std::span<char> chunk : std::exchange(partitions_[i].chunks, {})) {
      partitions_[i].spilled.push_back(file_->append(chunk));
      workspace_.count_spilled(chunk.size());
    }
  }
  chunks_.clear();
  held_bytes_ = 0;
}

void Partitions::take(std::size_t partition, const std::function<void(std::string_view)>& visit) {
  close_chunk(partition);
  const Partition taken = std::exchange(partitions_[partition], {});
  Buffer<char> room;
  for (const TemporaryFile::Extent extent : taken.spilled) {
    room.clear();
    room.resize(extent.size);
    file_->read(extent, room.data());
    visit({room.data(), room.size()});
  }
  for (const std::span<char> chunk : taken.chunks) visit({chunk.data(), chunk.size()});
}

}  // namespace tallystick
