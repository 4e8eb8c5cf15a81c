#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tallystick {

struct TopicPartition {
  std::string topic;
  std::int32_t number = 0;

  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;
};

/// How far a partition has been read.
struct Bookmark {
  /// Whichever offset is the partition's first when its reading begins.
  static constexpr std::int64_t kEarliest = -2;
  static constexpr std::int32_t kManyShards = -1;

  std::int64_t next = kEarliest;  ///< The offset to read next.
  std::string topic_id;           ///< Offsets mean nothing in another topic of the same name.
  std::string holder;             ///< The member that has its lease. Empty for none.
  std::string halt;               ///< Why it is read no further until it is moved.
  /// The shard, from 1, that the sharding key has given all its rows. 0 until there have been any.
  std::int32_t shard = 0;
  std::uint64_t messages = 0;
  std::uint64_t dead_letters = 0;
  /// That of the leader who wrote the message before `next`, by which the brokers tell whether they
  /// still have it. Negative if it is not known.
  std::int32_t epoch = -1;

  friend bool operator==(const Bookmark&, const Bookmark&) = default;
};

/// What a server has last seen of a partition that it holds.
struct Gauge {
  std::int64_t earliest = 0;
  std::int64_t end = 0;  ///< The offset before which all transactions are decided.
  double messages_per_second = 0;
};

struct ConsumerReport {
  std::map<TopicPartition, Gauge> gauges;
  std::string error;  ///< What keeps it from reading now.
};

/// A server that reads a Kafka table.
struct Member {
  /// Its clock when it last renewed its leases, in milliseconds since 1970.
  std::int64_t renewed = 0;
  std::int32_t shard = 0;  ///< Its own, from 1. 0 for none.
  ConsumerReport report;
};

/// What the catalog knows of a Kafka table besides its definition.
struct Stream {
  bool is_stopped = false;
  std::map<TopicPartition, Bookmark> bookmarks;
  std::map<std::string, Member> members;  ///< By their ids.
  std::string sharding;  ///< The keys and weights that the shards of the bookmarks go by.
};

}  // namespace tallystick
