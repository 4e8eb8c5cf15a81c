#include "exec/spool.h"

#include <numeric>

#include "exec/row_codec.h"
#include "formats/range_scan.h"
#include "io/temporary_file.h"

namespace tallystick {

/// What one operator was given. A block is a split.
class Spool::Part {
 public:
  Part(const std::vector<DataType>& types, Workspace& workspace)
      : workspace_(workspace), codec_(types, 0) {}

  /// Returns the bytes that it takes.
  std::size_t add(const Batch& batch) {
    const std::span<const std::uint32_t> sizes = codec_.measure(batch);
    const std::size_t bytes = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
    if (open_.size() + bytes > kBlockBytes) close_block();

    open_.resize(open_.size() + bytes);
    places_.resize(batch.rows);
    char* next = open_.end() - bytes;
    for (std::size_t row = 0; row < batch.rows; next += sizes[row++]) places_[row] = next;
    codec_.write(places_);
    return bytes;
  }

  void close_block() {
    if (open_.empty()) return;
    Block& block = blocks_.emplace_back();
    held_bytes_ += std::max(open_.size(), kBlockBytes);
    if (held_bytes_ <= workspace_.share()) {
      block.held = std::move(open_);
    } else {
      if (!file_) file_ = std::make_unique<TemporaryFile>(workspace_.settings().tmp_path);
      block.spilled = file_->append(open_);
      workspace_.count_spilled(open_.size());
    }
    open_.clear();
  }

  [[nodiscard]] std::size_t block_count() const { return blocks_.size(); }

  [[nodiscard]] std::string_view read(std::size_t number, Buffer<char>& room) const {
    const Block& block = blocks_[number];
    if (!block.held.empty()) return {block.held.data(), block.held.size()};
    room.resize(block.spilled.size);
    file_->read(block.spilled, room.data());
    return {room.data(), room.size()};
  }

 private:
  static constexpr std::size_t kBlockBytes = 256 << 10;

  struct Block {
    Buffer<char> held;
    TemporaryFile::Extent spilled;
  };

  Workspace& workspace_;
  RowCodec codec_;
  Buffer<char*> places_;
  Buffer<char> open_;
  std::vector<Block> blocks_;
  std::size_t held_bytes_ = 0;
  std::unique_ptr<TemporaryFile> file_;
};

Spool::Spool(std::vector<DataType> types, std::shared_ptr<Workspace> workspace)
    : types_(std::move(types)), workspace_(std::move(workspace)) {}

Spool::~Spool() = default;

std::unique_ptr<Operator> Spool::make_operator(Operator*) {
  Part& part = *parts_.emplace_back(std::make_unique<Part>(types_, *workspace_));
  return make_sink([this, &part](const Batch& batch) {
    rows_ += batch.rows;
    bytes_ += part.add(batch);
    return true;
  });
}

std::unique_ptr<Scan> Spool::finish() {
  std::vector<std::pair<const Part*, std::size_t>> splits;
  for (const std::unique_ptr<Part>& part : parts_) {
    part->close_block();
    for (std::size_t i = 0; i < part->block_count(); ++i) splits.emplace_back(part.get(), i);
  }
  return make_scan(splits.size(), [this, splits](std::size_t i, const BatchSink& sink) {
    Buffer<char> room;
    RowCodec codec(types_, 0);
    for (std::string_view rows = splits[i].first->read(splits[i].second, room); !rows.empty();) {
      if (!sink(codec.read(rows))) return false;
    }
    return true;
  });
}

}  // namespace tallystick
