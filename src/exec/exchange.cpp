#include "exec/exchange.h"

#include <deque>
#include <mutex>
#include <numeric>

#include "base/hash.h"
#include "column/key_index.h"
#include "column/packed_rows.h"

namespace tallystick {
namespace {

class OrderedExchange final : public Exchange {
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

class HashExchange final : public Exchange {
 public:
  HashExchange(std::vector<DataType> types, std::size_t key_count, std::size_t partitions)
      : types_(std::move(types)), key_count_(key_count), packed_(partitions), locks_(partitions) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return make_sink([&own = scatterers_.emplace_back(*this)](const Batch& batch) {
      own.add(batch);
      return true;
    });
  }

  [[nodiscard]] std::vector<Bytes> finish() override {
    for (Scatterer& scatterer : scatterers_) {
      for (std::size_t partition = 0; partition < packed_.size(); ++partition)
        scatterer.flush(partition);
    }
    return std::move(packed_);
  }

 private:
  class Scatterer {
   public:
    explicit Scatterer(HashExchange& stage)
        : stage_(stage), rooms_(stage.types_.size()), gathered_(columns_for(stage.types_)) {
      while (waiting_.size() < stage.packed_.size()) waiting_.emplace_back(stage.types_);
    }

    void add(const Batch& batch) {
      flat_.clear();
      for (const Vector& column : batch.columns)
        flat_.push_back(flatten(column, rooms_[flat_.size()]));
      sort_by_partition(batch.rows);
      for (std::size_t i = 0; i < flat_.size(); ++i) gathered_[i].gather(flat_[i], order_);
      sorted_.rows = batch.rows;
      view_columns(gathered_, sorted_);
      for (std::size_t partition = 0, first = 0; first < batch.rows; first = ends_[partition++]) {
        const std::size_t count = ends_[partition] - first;
        if (waiting_[partition].size() + count > kBatchRows) flush(partition);
        if (count > 0) waiting_[partition].append(slice(sorted_, first, count, some_));
      }
    }

    void flush(std::size_t partition) {
      if (waiting_[partition].size() == 0) return;
      waiting_[partition].read(0, some_);
      const std::scoped_lock lock(stage_.locks_[partition]);
      packer_.append(some_, stage_.packed_[partition]);
      waiting_[partition].clear();
    }

   private:
    void sort_by_partition(std::size_t rows) {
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
  };

  std::vector<DataType> types_;
  std::size_t key_count_;
  std::vector<Bytes> packed_;
  std::vector<std::mutex> locks_;
  std::deque<Scatterer> scatterers_;
};

}  // namespace

std::shared_ptr<Exchange> Exchange::in_order() { return std::make_shared<OrderedExchange>(); }

std::shared_ptr<Exchange> Exchange::by_hash(std::vector<DataType> types, std::size_t key_count,
                                            std::size_t partitions) {
  return std::make_shared<HashExchange>(std::move(types), key_count, partitions);
}

}  // namespace tallystick
