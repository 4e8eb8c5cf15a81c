#include "exec/sorted_runs.h"

#include <algorithm>
#include <deque>

namespace tallystick {
namespace {

constexpr std::size_t kBlockBytes = 32 << 10;
constexpr std::size_t kMostBytesAtOnce = 1 << 20;
/// With its decoded columns.
constexpr std::size_t kBytesOfOpenRun = 6 * kBlockBytes;

/// The next row of a run.
struct Cursor {
  Cursor(const SortedRun& sorted, const std::vector<DataType>& types, std::size_t position)
      : run(sorted), rank(position), codec(types, 0) {}

  /// False at the end of the run.
  bool load(const SortColumn& first_key) {
    if (unread.empty()) {
      if (next_block == run.blocks.size()) return false;
      block.resize(run.blocks[next_block].size);
      run.file->read(run.blocks[next_block++], block.data());
      unread = {block.data(), block.size()};
    }
    batch = &codec.read(unread);
    sort_prefixes(batch->columns[first_key.position], first_key, prefixes);
    row = 0;
    return true;
  }

  const SortedRun& run;
  std::size_t rank;
  RowCodec codec;
  std::size_t next_block = 0;
  Buffer<char> block;
  std::string_view unread;
  const Batch* batch = nullptr;
  Buffer<UInt128> prefixes;
  std::size_t row = 0;
};

bool merge_at_once(std::span<const SortedRun> runs, const std::vector<DataType>& types,
                   std::span<const SortColumn> keys, const BatchSink& sink) {
  std::deque<Cursor> cursors;
  std::vector<Cursor*> heap;
  for (const SortedRun& run : runs) {
    if (cursors.emplace_back(run, types, cursors.size()).load(keys[0]))
      heap.push_back(&cursors.back());
  }
  const auto comes_later = [&](const Cursor* a, const Cursor* b) {
    if (a->prefixes[a->row] != b->prefixes[b->row])
      return a->prefixes[a->row] > b->prefixes[b->row];
    const int order = compare_rows(*a->batch, a->row, *b->batch, b->row, keys);
    return order != 0 ? order > 0 : a->rank > b->rank;
  };
  std::ranges::make_heap(heap, comes_later);
  RowCodec codec(types, 0);
  Buffer<char> merged;
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, comes_later);
    Cursor& least = *heap.back();
    merged.append(least.codec.bytes_of(least.row));
    if (++least.row < least.batch->rows || least.load(keys[0])) {
      std::ranges::push_heap(heap, comes_later);
    } else {
      heap.pop_back();
    }
    if (merged.size() < 2 * kBlockBytes && !heap.empty()) continue;
    check_cancelled();
    for (std::string_view rows(merged.data(), merged.size()); !rows.empty();) {
      if (!sink(codec.read(rows))) return false;
    }
    merged.clear();
  }
  return true;
}

}  // namespace

RunWriter::RunWriter(std::vector<DataType> types, Workspace& workspace)
    : workspace_(workspace),
      codec_(std::move(types), 0),
      run_{std::make_shared<TemporaryFile>(workspace.settings().tmp_path), {}} {}

void RunWriter::add(const Batch& batch) {
  const std::span<const std::uint32_t> sizes = codec_.measure(batch);
  std::size_t total = 0;
  for (const std::uint32_t size : sizes) total += size;
  if (total > kMostBytesAtOnce && batch.rows > 1) {
    Batch half;
    add(slice(batch, 0, batch.rows / 2, half));
    add(slice(batch, batch.rows / 2, batch.rows - batch.rows / 2, half));
    return;
  }
  batch_bytes_.resize(total);
  places_.clear();
  for (char* place = batch_bytes_.data(); const std::uint32_t size : sizes)
    places_.push_back(std::exchange(place, place + size));
  codec_.write(places_);
  for (std::size_t row = 0; row < batch.rows; ++row) {
    if (block_.size() + sizes[row] > kBlockBytes) write_block();
    block_.append({places_[row], sizes[row]});
  }
}

void RunWriter::write_block() {
  if (block_.empty()) return;
  run_.blocks.push_back(run_.file->append(block_));
  workspace_.count_spilled(block_.size());
  block_.clear();
}

SortedRun RunWriter::finish_run() {
  write_block();
  return {run_.file, std::exchange(run_.blocks, {})};
}

bool merge_runs(std::vector<SortedRun> runs, const std::vector<DataType>& types,
                std::span<const SortColumn> keys, Workspace& workspace, const BatchSink& sink) {
  std::size_t largest_block = 0;
  for (const SortedRun& run : runs) {
    for (const TemporaryFile::Extent& block : run.blocks)
      largest_block = std::max<std::size_t>(largest_block, block.size);
  }
  const std::size_t room = 2 * workspace.share() * workspace.context().thread_count();
  const std::size_t most_open = std::max<std::size_t>(room / (kBytesOfOpenRun + largest_block), 2);
  while (runs.size() > most_open) {
    RunWriter writer(types, workspace);
    std::vector<SortedRun> longer;
    for (std::size_t first = 0; first < runs.size(); first += most_open) {
      merge_at_once(std::span(runs).subspan(first, std::min(most_open, runs.size() - first)), types,
                    keys, [&](const Batch& batch) {
                      writer.add(batch);
                      return true;
                    });
      longer.push_back(writer.finish_run());
    }
    runs = std::move(longer);
  }
  return merge_at_once(runs, types, keys, sink);
}

}  // namespace tallystick
