#pragma once

#include <memory>
#include <vector>

#include "column/encoding.h"
#include "exec/pipeline.h"

namespace tallystick {

/// The last stage before rows go to other processes, as column/packed_rows.h has them.
class ExchangeStage : public Stage {
 public:
  /// One partition, with the rows in order.
  [[nodiscard]] static std::shared_ptr<ExchangeStage> in_order();
  /// A partition has several buckets, so that each can be grouped by one thread, within its cache.
  /// Every process gives rows that agree in the first `key_count` columns the same bucket.
  [[nodiscard]] static std::shared_ptr<ExchangeStage> by_hash(std::vector<DataType> types,
                                                              std::size_t key_count,
                                                              std::size_t partitions);

  /// Of some partitions from any processes: for each bucket, its runs of packed batches.
  [[nodiscard]] static std::vector<std::vector<std::string_view>> buckets_of(
      std::span<const std::string_view> partitions);

  /// After its pipeline has run.
  [[nodiscard]] virtual std::vector<Bytes> finish() = 0;
};

}  // namespace tallystick
