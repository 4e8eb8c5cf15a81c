#pragma once

#include <librdkafka/rdkafka.h>

#include "catalog/stream.h"
#include "io/file_system.h"
#include "kafka/options.h"

namespace tallystick::kafka {

template <auto kDestroy>
struct Destroy {
  void operator()(auto* object) const { kDestroy(object); }
};
template <typename T, auto kDestroy>
using Owned = std::unique_ptr<T, Destroy<kDestroy>>;

using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

using Offsets = std::map<TopicPartition, std::int64_t>;
[[nodiscard]] PartitionList list_of(const Offsets& offsets);

/// A handle of librdkafka, which connects when it is first asked something, and again whenever it
/// has to. It belongs to one thread.
class Client {
 public:
  using Properties = std::initializer_list<std::pair<const char*, std::string>>;

  /// Throws if a file of `options` cannot be read or used.
  Client(const Options& options, ReadableFiles& files, rd_kafka_type_t type, Properties more = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] rd_kafka_t* handle() const { return handle_; }

  // What has last gone wrong with a connection, as far as the handle has been polled.
  std::string trouble;
  bool is_login_refused = false;

 private:
  rd_kafka_t* handle_ = nullptr;
};

}  // namespace tallystick::kafka
