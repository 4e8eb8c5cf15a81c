#pragma once

#include <deque>

#include "column/encoding.h"
#include "kafka/client.h"
#include "kafka/message.h"

namespace tallystick::kafka {

/// Reads some partitions from given offsets on, and gathers their committed messages into a batch.
/// One thread at a time may use it.
class Fetcher {
 public:
  /// After one, nothing more is taken from its partition, since librdkafka may skip what it cannot
  /// read.
  struct Fault {
    std::string text;
    bool is_out_of_range = false;
    bool is_truncation = false;
  };
  static constexpr std::uint32_t kNoClaim = UINT32_MAX;

  struct Haul {
    Messages messages;
    /// The first of each claim so far, and under kNoClaim the first that is of none.
    std::map<std::uint32_t, Fault> faults;
    /// Whether it has had the last message of some partition.
    bool has_met_end = false;
  };

  /// `earliest` may say where the claims start that have no offset yet.
  Fetcher(const Options& options, ReadableFiles& files, std::span<const Claim> claims,
          Offsets earliest);

  /// Adds messages to the batch until it has so many, or so many bytes. It waits only a moment.
  void poll(std::size_t most, std::size_t most_bytes);
  /// Without the gaps, which only take bytes.
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Whether the partitions in the batch have many more, by what the brokers have last said.
  [[nodiscard]] bool is_behind() const;
  /// Ends the batch. It holds until the next call, and another thread may poll meanwhile.
  [[nodiscard]] Haul cut();

 private:
  struct Lane {
    TopicPartition partition;
    std::int64_t next;
    bool has_fault = false;
    std::vector<Message> messages;
  };

  [[nodiscard]] std::uint32_t claim_of(const rd_kafka_message_t& message);
  void take(const rd_kafka_message_t& message, std::uint32_t claim);
  void take_event(const rd_kafka_message_t& event, std::uint32_t claim);

  Client client_;
  Queue queue_;
  std::deque<Owned<rd_kafka_message_t, rd_kafka_message_destroy>> fetched_;
  std::map<TopicPartition, std::uint32_t> claims_;
  std::tuple<const rd_kafka_topic_t*, std::int32_t, std::uint32_t> last_claim_{nullptr, 0,
                                                                               kNoClaim};
  std::vector<Lane> lanes_;
  Arena arena_;
  std::vector<Message> cut_messages_;
  Arena cut_arena_;
  Bytes names_;
  Bytes values_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  std::map<std::uint32_t, Fault> faults_;
  bool has_met_end_ = false;
};

}  // namespace tallystick::kafka
