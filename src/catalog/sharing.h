#pragma once

#include <deque>
#include <map>
#include <set>

#include "catalog/part_file.h"
#include "catalog/sql_connection.h"

namespace tallystick {

using PartFiles = std::set<std::shared_ptr<PartFile>>;

/// What processes that share a catalog tell each other there: what has changed, who may change
/// what, and which files are still read. docs/storage.md describes it. One thread uses it at a
/// time.
class Sharing {
 public:
  /// What others have changed.
  struct News {
    std::int64_t version = 0;
    std::uint64_t last_number = 0;
    bool is_everything = false;
    /// The names of each table's parts. An empty one stands for the table's own record, and the
    /// table 0 for all that is no table's.
    std::map<std::int64_t, std::set<std::string>> names;
  };

  /// The key of the lock that a commit needs. That of a table is its id.
  static constexpr std::int64_t kCommits = 0;

  /// Within the transaction that makes the catalog.
  static void make_tables(SqlConnection& sql);

  Sharing(SqlConnection& sql, PartFolder& folder) : sql_(sql), folder_(folder) {}

  /// The locks of an earlier one are lost.
  [[nodiscard]] std::uint64_t connection() const { return connection_; }
  /// Connects again if need be. Each piece of work starts with it.
  void revive();

  /// Locks are counted, and all of this process's threads have them together. One that `yields` is
  /// refused while another process has announced that it waits.
  [[nodiscard]] bool try_lock(std::int64_t key, bool yields = false);
  void announce(std::int64_t key);
  /// They report nothing, since a lock ends with its connection.
  void unlock(std::int64_t key, std::uint64_t connection);
  void withdraw(std::int64_t key, std::uint64_t connection);

  /// If there is any, it calls `read` within a transaction that sees just that version.
  void catch_up(const std::function<void(const News&)>& read);
  /// These have left the catalog, so others must keep them while this process has them.
  void pin(const PartFiles& files);

  // Within a commit:
  void log(std::int64_t table, std::string_view part = "");
  /// Throws if a new file may have been taken for a dead process's.
  void seal(std::uint64_t last_number, const PartFiles& added, const PartFiles& retired);

  /// After a COMMIT that has failed or had no answer. Nothing if there is no telling.
  [[nodiscard]] std::optional<bool> has_committed();
  void advance() { ++version_; }

  /// Says that this process is alive, or with `leaves` that it ends. Returns the paths of the files
  /// that nobody can need any more.
  [[nodiscard]] std::vector<std::string> report(bool leaves);

  /// The writers that may still commit their files.
  [[nodiscard]] std::set<std::uint32_t> writers();
  /// The names of the files that some process may still read.
  [[nodiscard]] std::set<std::string> retired();

 private:
  /// False if this process is not listed.
  bool read_state(News& news);
  void release(const char* statement, std::int64_t key, std::uint64_t connection);

  SqlConnection& sql_;
  PartFolder& folder_;
  std::uint64_t connection_ = 1;
  bool has_reconnected_ = false;  ///< Since it has last read.
  std::int64_t id_ = 0;
  std::int64_t version_ = -1;  ///< Of what this process has read. -1 for nothing.
  /// Versions that had files which are still held here, oldest first.
  std::deque<std::weak_ptr<const std::int64_t>> pins_;
};

}  // namespace tallystick
