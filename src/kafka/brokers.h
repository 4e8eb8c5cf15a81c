#pragma once

#include "kafka/client.h"

namespace tallystick::kafka {

struct Topic {
  std::string id;
  std::int32_t partitions = 0;
  std::string error;  ///< Why it cannot be read. Empty if it can.
};
using Topics = std::map<std::string, Topic>;

/// All that is asked of the brokers but messages. A call can be cancelled, and throws if it has no
/// answer within a few seconds. It belongs to one thread.
class Brokers {
 public:
  // What offsets() looks for, if not the first message from a time in milliseconds on.
  static constexpr std::int64_t kEarliest = RD_KAFKA_OFFSET_SPEC_EARLIEST;
  static constexpr std::int64_t kEnd = RD_KAFKA_OFFSET_SPEC_LATEST;

  Brokers(const Options& options, ReadableFiles& files) : options_(options), files_(files) {}

  /// The table's, as they are now.
  [[nodiscard]] Topics topics();
  /// The end is where the first open transaction starts, unless `counts_open`. A time after all
  /// messages gives -1.
  [[nodiscard]] Offsets offsets(const std::set<TopicPartition>& partitions, std::int64_t sought,
                                bool counts_open = false);
  void tell_group(const Offsets& offsets);

 private:
  using Answer = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
  using Send = std::function<void(rd_kafka_t*, rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  Answer ask(rd_kafka_admin_op_t kind, std::string_view what, const Send& send);

  const Options& options_;
  ReadableFiles& files_;
  std::unique_ptr<Client> client_;  ///< Made anew after a failure, with the files as they are then.
};

}  // namespace tallystick::kafka
