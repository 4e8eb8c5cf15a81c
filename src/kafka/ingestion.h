#pragma once

#include "catalog/catalog.h"
#include "tables/merger.h"

namespace tallystick::kafka {

/// Hears of each error of a Kafka table, but not of its repetitions. Any thread may call it.
using Log = std::function<void(const std::string& table, const Error& error)>;

/// What the server lends to the reading of Kafka tables.
struct Host {
  Catalog& catalog;
  Merger& merger;
  std::shared_ptr<FileSystem> files;  ///< Those that users' statements reach.
  Settings settings;
  Log log;
};

/// Reads this server's share of every Kafka table, in the background, while the result lives.
[[nodiscard]] std::shared_ptr<void> start_ingestion(Host host);

}  // namespace tallystick::kafka
