#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>
#include "catalog/merge_board.h"
#include "catalog/store.h"

namespace tallystick {

/// The newest snapshot, as one change may alter it.
struct Draft : Snapshot {
  /// False if the table has had this token. Otherwise the change uses it up.
  std::function<bool(const Token&)> use_token;
  std::set<std::uint64_t> forgets_tokens;  ///< Of these tables.
};

/// Says which tables there are, and which parts they have. Any thread may use it.
class Catalog {
 public:
  /// Opens or makes the one in the folder `path`. If that is empty, nothing is kept.
  Catalog(FileSystem& files, const std::string& path);

  [[nodiscard]] SnapshotPtr snapshot() const;
  [[nodiscard]] bool has(const Token& token);

  /// Returns false to leave all as it is. It may run on another thread, and must be quick.
  using Change = std::function<bool(Draft&)>;
  /// Makes a change whole and durable, or else not at all, and returns what it did. Changes that
  /// come at once share one sync.
  bool commit(const Change& change);

  /// While the result lives, only this thread commits.
  [[nodiscard]] std::shared_ptr<void> hold_commits();

  [[nodiscard]] PartFolder& folder() { return folder_; }
  [[nodiscard]] MergeBoard& board() { return board_; }

 private:
  struct Request {
    const Change& change;
    bool is_done = false;
    bool is_made = false;
    std::exception_ptr error;
  };

  void carry_out(std::span<Request* const> requests);

  PartFolder folder_;
  MergeBoard board_;
  std::mutex store_mutex_;
  Store store_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SnapshotPtr snapshot_;
  std::vector<Request*> waiting_;
  bool is_committing_ = false;
  std::thread::id holder_;
};

/// The tables that one statement sees: those of its database, and its session's temporary ones.
class VisibleTables {
 public:
  VisibleTables(Catalog& shared, Catalog& temporary) : catalogs_{&shared, &temporary} { refresh(); }

  /// Moves on to the newest snapshots.
  void refresh() { snapshots_ = {catalogs_[0]->snapshot(), catalogs_[1]->snapshot()}; }

  /// The same moment of the shared tables, with the newest of other temporary ones.
  [[nodiscard]] VisibleTables with_temporary(Catalog& temporary) const {
    VisibleTables other = *this;
    other.catalogs_[1] = &temporary;
    other.snapshots_[1] = temporary.snapshot();
    return other;
  }

  /// A name without a database is that of a temporary table if there is one, and else in
  /// `database`.
  [[nodiscard]] TableName resolve(const TableName& name, const std::string& database) const {
    return !name.database.empty() || temporary().find(name) ? name : TableName{database, name.name};
  }

  [[nodiscard]] const Snapshot& shared() const { return *snapshots_[0]; }
  [[nodiscard]] const Snapshot& temporary() const { return *snapshots_[1]; }
  // For a name that is resolved.
  [[nodiscard]] const Snapshot& around(const TableName& name) const {
    return name.database.empty() ? temporary() : shared();
  }
  [[nodiscard]] Catalog& catalog_of(const TableName& name) const {
    return *catalogs_[name.database.empty() ? 1 : 0];
  }
  [[nodiscard]] Catalog& shared_catalog() const { return *catalogs_[0]; }

 private:
  std::array<Catalog*, 2> catalogs_;
  std::array<SnapshotPtr, 2> snapshots_;
};

}  // namespace tallystick
