#pragma once

#include <span>
#include <string_view>

#include "catalog/stream.h"

namespace tallystick::kafka {

/// A partition that a consumer reads, with its bookmark as the consumer has last seen or left it.
struct Claim {
  TopicPartition partition;
  std::int64_t next = 0;
  std::string topic_id;
  std::int32_t epoch = -1;

  friend bool operator==(const Claim&, const Claim&) = default;
};

/// Its bytes are padded, and belong to whoever has fetched it.
struct Message {
  [[nodiscard]] std::string_view value() const { return {bytes, value_size}; }
  [[nodiscard]] std::string_view key() const { return {value().end(), key_size}; }
  // As values of the type Array(String).
  [[nodiscard]] std::string_view header_names() const { return {key().end(), names_size}; }
  [[nodiscard]] std::string_view header_values() const {
    return {header_names().end(), values_size};
  }

  std::uint32_t claim = 0;  ///< Its place among the consumer's.
  /// It is no message, but stands for the last of some offsets that have none, such as those of an
  /// aborted transaction.
  bool is_gap = false;
  std::int64_t offset = 0;
  std::int64_t milliseconds = -1;  ///< Its timestamp. Negative for none.
  const char* bytes = nullptr;
  std::uint32_t value_size = 0;
  std::uint32_t key_size = 0;
  std::uint32_t names_size = 0;
  std::uint32_t values_size = 0;
  std::int32_t epoch = -1;
};

/// Those of one partition stand together, and in order.
using Messages = std::span<const Message>;

struct DeadLetter {
  Message message;
  std::string error;
};

}  // namespace tallystick::kafka
