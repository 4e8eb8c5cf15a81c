#pragma once

#include "base/settings.h"
#include "catalog/table.h"
#include "formats/format.h"

namespace tallystick::kafka {

/// What the settings of a Kafka table say. docs/kafka.md describes each.
struct Options {
  /// Throws if a setting is unknown, missing or unfit.
  explicit Options(const Definition& table);

  std::string brokers;
  std::set<std::string> topics;
  std::string group;
  const Format* format = nullptr;
  std::uint64_t consumers = 1;
  std::uint64_t block_messages = 1 << 20;
  std::uint64_t flush_milliseconds = 250;
  /// Under librdkafka's names: its properties, and the paths of the files that have some others.
  std::map<std::string, std::string> properties;
  std::map<std::string, std::string> files;
  Settings parsing;
};

}  // namespace tallystick::kafka
