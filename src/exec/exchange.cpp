#include "exec/exchange.h"

#include <deque>
#include <mutex>
#include <numeric>

#include <map>
#include "base/hash.h"
#include "column/key_index.h"
#include "column/message.h"
#include "column/packed_rows.h"

namespace tallystick {
namespace {

constexpr std::size_t kBucketsOfPartition = 16;
constexpr std::size_t kMostBuckets = 2048;
/// In all buckets of a thread, before they are packed.
constexpr std::size_t kMostWaitingRows = 1 << 17;

class OrderedExchange final : public ExchangeStage {
 public:
  [[nodiscard]] bool needs_order() const override { return true; }
  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return make_sink([this](const Batch& batch) {
      packer_.append(batch, all_[0]);
      return true;
    });
  }
  [[nodiscard]] std::vector<Bytes> finish() override { return std::move(all_); }

 private:
  BatchPacker packer_;
  std::vector<Bytes> all_ = std::vector<Bytes>(1);
};

void mix_in(const Vector& keys, std::span<std::uint64_t> hashes) {
  dispatch(keys.physical, [&]<typename T>() {
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      const T key = canonical_key<T>(keys, row);
      if constexpr (kIsString<T>) {
        hashes[row] = stable_hash(key, hashes[row]);
      } else {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &key, sizeof(key));
        bits = (bits ^ hashes[row]) * 0x9E3779B97F4A7C15;
        hashes[row] = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
      }
    }
  });
}

class HashExchange final : public ExchangeStage {
 public:
  HashExchange(std::vector<DataType> types, std::size_t key_count, std::size_t partitions)
      : types_(std::move(types)),
        key_count_(key_count),
        buckets_(key_count == 0 ? 1 : std::min(kMostBuckets, partitions * kBucketsOfPartition)),
        partitions_(partitions),
        locks_(partitions) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return make_sink([&own = scatterers_.emplace_back(*this)](const Batch& batch) {
      own.add(batch);
      return true;
    });
  }

  [[nodiscard]] std::vector<Bytes> finish() override {
    for (Scatterer& scatterer : scatterers_) {
      for (std::size_t bucket = 0; bucket < buckets_; ++bucket) scatterer.flush(bucket);
    }
    return std::move(partitions_);
  }

 private:
  class Scatterer {
   public:
    explicit Scatterer(HashExchange& stage)
        : stage_(stage), rooms_(stage.types_.size()), gathered_(columns_for(stage.types_)) {
      while (waiting_.size() < stage.buckets_) waiting_.emplace_back(stage.types_);
    }

    void add(const Batch& batch) {
      flat_.clear();
      for (const Vector& column : batch.columns) {
        Vector& flat = flat_.emplace_back(flatten(column, rooms_[flat_.size()]));
        if (flat.nulls != nullptr && std::reduce(flat.nulls, flat.nulls + flat.size,
                                                 std::uint8_t{0}, std::bit_or<std::uint8_t>()) == 0)
          flat.nulls = nullptr;
      }
      sort_by_bucket(batch.rows);
      for (std::size_t i = 0; i < flat_.size(); ++i) gathered_[i].gather(flat_[i], order_);
      sorted_.rows = batch.rows;
      view_columns(gathered_, sorted_);
      const std::size_t most_rows =
          std::clamp<std::size_t>(kMostWaitingRows / waiting_.size(), 256, kBatchRows);
      for (std::size_t bucket = 0, first = 0; first < batch.rows; first = ends_[bucket++]) {
        const std::size_t count = ends_[bucket] - first;
        if (count == 0) continue;
        if (waiting_[bucket].size() + count > most_rows) flush(bucket);
        waiting_[bucket].append(slice(sorted_, first, count, some_));
      }
    }

    void flush(std::size_t bucket) {
      if (waiting_[bucket].size() == 0) return;
      waiting_[bucket].read(0, some_);
      run_.clear();
      packer_.append(some_, run_);
      waiting_[bucket].clear();
      const std::size_t partition = bucket % stage_.partitions_.size();
      const std::scoped_lock lock(stage_.locks_[partition]);
      stage_.partitions_[partition].append(packed(bucket, run_.size())).append(run_);
    }

   private:
    void sort_by_bucket(std::size_t rows) {
      hashes_.assign(rows, 0);
      for (const Vector& keys : std::span(flat_).first(stage_.key_count_)) mix_in(keys, hashes_);
      ends_.assign(waiting_.size(), 0);
      for (std::uint64_t& hash : hashes_) ++ends_[hash = (hash >> 32) * waiting_.size() >> 32];
      std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
      order_.resize(rows);
      for (std::uint32_t row = 0; row < rows; ++row) order_[ends_[hashes_[row]]++] = row;
    }

    HashExchange& stage_;
    std::vector<Column> rooms_;
    std::vector<Vector> flat_;
    Buffer<std::uint64_t> hashes_;
    Buffer<std::uint32_t> ends_;
    Buffer<std::uint32_t> order_;
    std::vector<Column> gathered_;
    Batch sorted_;
    Batch some_;
    std::vector<RowStore> waiting_;
    BatchPacker packer_;
    Bytes run_;
  };

  std::vector<DataType> types_;
  std::size_t key_count_;
  std::size_t buckets_;
  std::vector<Bytes> partitions_;
  std::vector<std::mutex> locks_;
  std::deque<Scatterer> scatterers_;
};

}  // namespace

std::shared_ptr<ExchangeStage> ExchangeStage::in_order() {
  return std::make_shared<OrderedExchange>();
}

std::vector<std::vector<std::string_view>> ExchangeStage::buckets_of(
    std::span<const std::string_view> partitions) {
  std::map<std::size_t, std::vector<std::string_view>> runs;
  for (const std::string_view partition : partitions) {
    for (Unpacker in(partition); !in.is_at_end();) {
      const auto bucket = unpacked<std::size_t>(in);
      runs[bucket].push_back(unpacked<std::string_view>(in));
    }
  }
  const auto all = runs | std::views::values;
  return {all.begin(), all.end()};
}

std::shared_ptr<ExchangeStage> ExchangeStage::by_hash(std::vector<DataType> types,
                                                      std::size_t key_count,
                                                      std::size_t partitions) {
  return std::make_shared<HashExchange>(std::move(types), key_count, partitions);
}

}  // namespace tallystick
