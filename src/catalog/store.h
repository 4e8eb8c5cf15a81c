#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include "catalog/snapshot.h"
#include "catalog/sql_connection.h"

namespace tallystick {

/// Says that a table has had an insert.
struct Token {
  std::uint64_t table;
  std::string text;

  friend auto operator<=>(const Token&, const Token&) = default;
};

/// Keeps snapshots and tokens in a SQL database. One thread uses it at a time.
class Store {
 public:
  /// In the folder `path`. If that is empty it keeps only tokens, in memory.
  Store(const std::string& path, PartFolder& folder);

  /// It also removes the files that were left by a crash.
  [[nodiscard]] Snapshot load();
  [[nodiscard]] bool has(const Token& token);
  /// All of it or none. `forgotten` are the tables whose earlier tokens end.
  void save(const Snapshot& before, const Snapshot& after, const std::set<Token>& tokens,
            const std::set<std::uint64_t>& forgotten);

 private:
  /// The files that a change has begun or ceased to name.
  struct Naming {
    std::set<std::shared_ptr<PartFile>> before;
    std::set<std::shared_ptr<PartFile>> after;
  };

  SqlConnection& sql();
  void write_tables(const Snapshot& before, const Snapshot& after, Naming& files);
  void write_parts(std::int64_t table, const Parts& before, const Parts& after, Naming& files);
  bool commit_nothing();

  std::string path_;
  PartFolder& folder_;
  std::shared_ptr<void> lock_;
  std::unique_ptr<SqlConnection> sql_;
};

}  // namespace tallystick
