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
#include "io/url_files.h"

namespace tallystick {

class ConsumerBoard;

/// The newest snapshot, as one change may alter it.
struct Draft : Snapshot {
  /// False if the table has had this token. Otherwise the change uses it up.
  std::function<bool(const Token&)> use_token;
  std::set<std::uint64_t> forgets_tokens;  ///< Of these tables.
  std::uint64_t connection = 0;            ///< As a Lease has it.
};

/// For a statement that had a table or the commits to itself, until its connection to the catalog
/// was lost.
[[noreturn]] void fail_for_lost_lease();

/// Says which tables there are, and which parts they have. Any thread may use it.
class Catalog {
 public:
  /// Opens it, or makes it. `settings` are those for parts on S3.
  explicit Catalog(FileSystem& files, const Location& location = {}, const Settings& settings = {});
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog();

  /// It may lack what other processes have committed in the last seconds.
  [[nodiscard]] SnapshotPtr snapshot() const;
  /// It has all that any process had committed before the call.
  [[nodiscard]] SnapshotPtr newest();

  /// The one that a local table stands for here, from 0. Nothing for all.
  [[nodiscard]] std::optional<std::uint32_t> own_shard() const { return own_shard_; }
  [[nodiscard]] bool has(const Token& token);

  /// Returns false to leave all as it is. It may run on another thread, and must be quick.
  using Change = std::function<bool(Draft&)>;
  /// Makes a change whole and durable, or else not at all, and returns what it did. Changes that
  /// come at once share one sync.
  bool commit(const Change& change);

  /// While the result lives, only this thread commits.
  [[nodiscard]] std::shared_ptr<void> hold_commits();

  /// It ends when it is destroyed, or early with its `connection` to a shared catalog.
  struct Lease {
    MergeBoard::Claim here;
    MergeBoard::Claim elsewhere;
    std::uint64_t connection = 0;
  };

  // As those of MergeBoard, but they hold against other processes too. One at a time merges a
  // table.
  [[nodiscard]] Lease reserve(std::uint64_t table);
  [[nodiscard]] MergeBoard::Claim claim(const std::shared_ptr<MergeBoard::Merge>& merge);

  [[nodiscard]] PartFolder& folder() { return folder_; }
  [[nodiscard]] MergeBoard& board() { return board_; }
  [[nodiscard]] ConsumerBoard& consumers() { return *consumers_; }
  /// Whether other processes may use it too.
  [[nodiscard]] bool is_shared() { return store_.sharing() != nullptr; }

 private:
  struct Request {
    const Change& change;
    bool is_done = false;
    bool is_made = false;
    std::exception_ptr error;
  };

  using Clock = std::chrono::steady_clock;

  void carry_out(std::span<Request* const> requests);
  // These three need the store's mutex.
  void apply(std::span<Request* const> requests);
  void catch_up();
  /// Lets go of `store_lock` while it waits. Returns the connection that has the lock.
  std::uint64_t await_lock(std::int64_t key, std::unique_lock<std::mutex>& store_lock,
                           bool may_cancel);
  /// It unlocks when it is destroyed.
  [[nodiscard]] MergeBoard::Claim holding(std::int64_t key, std::uint64_t connection);
  void remove_strays(bool is_opening);
  void report(bool leaves);
  void keep_house(const std::stop_token& stop);

  RemotePlace bucket_;  ///< Of parts on S3.
  std::optional<std::uint32_t> own_shard_;
  PartFolder folder_;
  MergeBoard board_;
  std::unique_ptr<ConsumerBoard> consumers_;
  std::mutex store_mutex_;
  Store store_;
  Clock::time_point caught_up_;        ///< When the latest look at the store began.
  std::uint64_t held_connection_ = 0;  ///< Of hold_commits(), while that lasts.

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SnapshotPtr snapshot_;
  std::vector<Request*> waiting_;
  bool is_committing_ = false;
  std::thread::id holder_;
  std::jthread housekeeper_;
};

/// The tables that one statement sees: those of its database, and its session's temporary ones.
class VisibleTables {
 public:
  VisibleTables(Catalog& shared, Catalog& temporary) : catalogs_{&shared, &temporary} { refresh(); }

  /// Moves on to the newest snapshots.
  void refresh() { snapshots_ = {catalogs_[0]->newest(), catalogs_[1]->snapshot()}; }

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
