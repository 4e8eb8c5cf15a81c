#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include "catalog/part.h"
#include "sql/definition.h"

namespace tallystick {

using sql::ColumnDefinition;
using sql::ColumnKind;
using sql::Engine;
using sql::TableName;

// The ids of hidden columns that any table may have. Those of others count up from 1.
inline constexpr std::uint32_t kWeightId = 1U
                                           << 30;  ///< The sum of the signs that a row stands for.
inline constexpr std::uint32_t kRolledId =
    kWeightId + 1;  ///< How many rules of TTL a row has been through.
/// Of the column that holds a summed column's exact total, wherever its own type cannot.
[[nodiscard]] constexpr std::uint32_t exact_id(std::uint32_t summed) { return summed | 1U << 31; }

/// Those of a cluster's shards.
using Weights = std::vector<std::uint32_t>;

/// All about a table or a view but its rows. A table without a database is temporary.
struct Definition : sql::Definition {
  [[nodiscard]] bool is_materialized() const { return !source.name.empty(); }
  [[nodiscard]] bool is_view() const { return !query.empty(); }
  [[nodiscard]] bool is_sharded() const { return weights.size() > 1; }
  [[nodiscard]] bool is_kafka() const { return engine == Engine::kKafka; }
  /// Whether rows can be inserted into it.
  [[nodiscard]] bool takes_rows() const { return engine < Engine::kView; }
  [[nodiscard]] bool is_merge_tree() const { return engine <= Engine::kCollapsing; }
  /// The table that has its rows, which may be itself.
  [[nodiscard]] const TableName& holder() const {
    return engine == Engine::kNone ? target : (engine == Engine::kDistributed ? local : name);
  }
  /// Whether rows with equal keys become one: by aggregating them, or by choosing one.
  [[nodiscard]] bool merges_rows() const { return aggregates_rows() || chooses_rows(); }
  [[nodiscard]] bool aggregates_rows() const {
    return engine == Engine::kSumming || engine == Engine::kAggregating;
  }
  [[nodiscard]] bool chooses_rows() const {
    return engine == Engine::kReplacing || engine == Engine::kCollapsing;
  }

  /// Among `columns`. Their number if there is none.
  [[nodiscard]] std::size_t position_of(std::uint32_t column_id) const;
  [[nodiscard]] std::size_t position_of(std::string_view column) const;
  /// Of a column that is not hidden. Throws if there is none.
  [[nodiscard]] std::size_t require_column(std::string_view column) const;
  [[nodiscard]] bool is_key(const ColumnDefinition& column) const {
    return std::ranges::count(key, column.id) > 0;
  }
  [[nodiscard]] bool is_summed(const ColumnDefinition& column) const {
    return position_of(exact_id(column.id)) < columns.size() && column.kind != ColumnKind::kHidden;
  }

  /// The statement that would make it.
  [[nodiscard]] std::string text() const;

  std::uint64_t id = 0;
  TableName name;
  /// What its expressions and queries are bound with, whatever the session has.
  std::string time_zone;
  bool join_use_nulls = false;
  std::string database;
  std::vector<std::uint32_t> key;  ///< The columns of ORDER BY.
  std::uint32_t last_id = 0;       ///< Of its columns and projections.
  /// Those that its rows lie by, which are its cluster's unless they are still being moved.
  Weights weights;
  /// Of an Elasticsearch index: its mapping, settings and aliases, as JSON.
  std::string index;

  // Of a materialized view:
  TableName source;
  std::vector<std::string> outputs;  ///< What its query gave at CREATE.
};

using DefinitionPtr = std::shared_ptr<const Definition>;

/// It is made with the first Kafka table, and is the only stored one of its database.
inline const TableName kDeadLetters{"system", "dead_letter_queue"};

class Source;
struct Stream;

struct Table {
  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] std::uint64_t bytes() const;
  /// In order within each.
  [[nodiscard]] std::map<std::string, Parts> partitions() const;
  /// The same, by their shards.
  [[nodiscard]] std::map<std::uint32_t, Parts> shards() const;

  DefinitionPtr about;
  Parts parts;  ///< By their `order`.
  /// Of a materialized view: why its target may differ from its query. Empty while it is in step.
  std::string drift;
  bool has_expired_rows = false;
  /// Of a Kafka table: how far it has been read, and by whom.
  std::shared_ptr<const Stream> stream;
  /// The rows that a Kafka table has for its views. No table of a snapshot has any.
  std::shared_ptr<Source> arrivals;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace tallystick
