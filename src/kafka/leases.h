#pragma once

#include "catalog/catalog.h"
#include "catalog/stream.h"

namespace tallystick::kafka {

/// Gives each partition to a member, evenly, and moves as few as it can. One whose rows go to one
/// shard is for the members that have that shard, if there are any. Returns whether any has moved.
bool share_partitions(Stream& stream);

/// Keeps this server a member of every Kafka table, and removes the members that have gone silent.
///
/// Leases only spare work that would be refused. So any member may hand out all of them, and no
/// clock has to be right: silence is measured by whoever hears it.
class Leases {
 public:
  explicit Leases(Catalog& catalog) : catalog_(catalog) {}

  /// Call it several times a second. It commits only when something is due.
  void keep();
  void give_up();

 private:
  using Clock = std::chrono::steady_clock;
  struct Sighting {
    std::int64_t renewed;
    Clock::time_point time;
  };

  /// Null if nothing has changed but the time of the renewal, unless that `is_due`.
  std::shared_ptr<const Stream> renewed(const Table& table, bool is_due);
  bool is_silent(std::uint64_t table, const std::string& id, const Member& member);

  Catalog& catalog_;
  Clock::time_point last_renewal_;
  /// When each member of each table was first seen with the time that it has now.
  std::map<std::pair<std::uint64_t, std::string>, Sighting> sightings_;
};

}  // namespace tallystick::kafka
