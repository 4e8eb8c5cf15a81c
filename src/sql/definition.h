#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "column/vector.h"

// What CREATE says of a table or a view. Expressions stay text, which is how the catalog keeps
// them. The numbers of the enums are stored too.

namespace tallystick::sql {

struct TableName {
  std::string database;
  std::string name;

  /// As SQL writes it.
  [[nodiscard]] std::string text() const;
  friend auto operator<=>(const TableName&, const TableName&) = default;
};

enum class ColumnKind : std::uint8_t {
  kOrdinary,
  kMaterialized,
  kHidden,  ///< Made by the catalog, such as for an expression of the sort key.
};

struct ColumnDefinition {
  [[nodiscard]] std::string_view default_kind() const {
    return default_text.empty() ? "" : (kind == ColumnKind::kOrdinary ? "DEFAULT" : "MATERIALIZED");
  }

  std::string name;
  DataType type;  ///< Nothing if it is that of the default.
  std::string default_text;
  std::string comment;
  ColumnKind kind = ColumnKind::kOrdinary;
  std::vector<std::string> codecs;

  // Given by the catalog:
  std::uint32_t id = 0;
  /// Its value in the parts that were written before it was added. Nothing if all parts have it.
  std::optional<Value> filler;
};

/// One rule of TTL.
struct Expiry {
  std::string text;  ///< All of it.
  std::string when;
  std::string where;
  std::vector<std::string> group_by;
  std::vector<std::pair<std::string, std::string>> assignments;
};

struct Projection {
  std::string name;
  std::string query;
  std::uint32_t id = 0;  ///< Given by the catalog.
};

enum class Engine : std::uint8_t {
  kMergeTree,
  kSumming,
  kAggregating,
  kReplacing,
  kCollapsing,
  kNull,
  kMemory,
  kView,
  kNone,  ///< Of a materialized view that writes to another table.
  kDistributed,
  kKafka,
};

inline constexpr auto kEngineNames = std::to_array<std::string_view>(
    {"MergeTree", "SummingMergeTree", "AggregatingMergeTree", "ReplacingMergeTree",
     "CollapsingMergeTree", "Null", "Memory", "View", "MaterializedView", "Distributed", "Kafka"});

struct Definition {
  std::vector<ColumnDefinition> columns;
  Engine engine = Engine::kMergeTree;
  std::vector<std::string> engine_columns;
  std::string partition_by;
  std::vector<std::string> order_by;
  std::size_t primary_keys = 0;  ///< How many of those PRIMARY KEY names.
  std::vector<Expiry> expiries;
  std::vector<Projection> projections;
  std::string comment;
  std::string query;    ///< Of a view.
  TableName target;     ///< Of a materialized view.
  std::string cluster;  ///< Empty if it has no shards.
  /// A Distributed table gives its own to its local one. Empty for none.
  std::string sharding_key;
  TableName local;  ///< What a Distributed table stands for.
  /// Of a Kafka table, by their names. They may hold secrets.
  std::map<std::string, std::string> settings;
};

}  // namespace tallystick::sql
