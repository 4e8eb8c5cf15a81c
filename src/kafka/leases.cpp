#include "kafka/leases.h"

#include "catalog/consumer_board.h"

namespace tallystick::kafka {
namespace {

using namespace std::chrono_literals;

constexpr auto kRenewEvery = 1s;
constexpr auto kLease = 5s;

/// A commit that gives each Kafka table the stream that `change` makes for it, if any.
void commit_streams(Catalog& catalog,
                    const std::function<std::shared_ptr<const Stream>(const Table&)>& change) {
  catalog.commit([&](Draft& draft) {
    bool is_changed = false;
    for (const auto& [name, table] : draft.tables) {
      const std::shared_ptr<const Stream> stream = table->stream ? change(*table) : nullptr;
      if (stream) draft.edit(name).stream = stream;
      is_changed = is_changed || stream;
    }
    return is_changed;
  });
}

}  // namespace

bool share_partitions(Stream& stream) {
  std::map<std::string, std::size_t> loads;
  std::set<std::int32_t> served_shards;
  for (const auto& [id, member] : stream.members) {
    loads[id] = 0;
    if (member.shard > 0) served_shards.insert(member.shard);
  }
  const auto suits = [&](const std::string& id, const Bookmark& bookmark) {
    return loads.contains(id) && (!served_shards.contains(bookmark.shard) ||
                                  stream.members.at(id).shard == bookmark.shard);
  };
  bool has_moved = false;
  for (auto& [partition, bookmark] : stream.bookmarks) {
    if (suits(bookmark.holder, bookmark)) {
      ++loads[bookmark.holder];
    } else if (!std::exchange(bookmark.holder, "").empty()) {
      has_moved = true;
    }
  }
  for (bool is_even = loads.empty(); !std::exchange(is_even, true);) {
    for (auto& [partition, bookmark] : stream.bookmarks) {
      const auto idlest = std::ranges::min_element(loads, {}, [&](const auto& load) {
        return suits(load.first, bookmark) ? load.second : SIZE_MAX;
      });
      if (!bookmark.holder.empty()) {
        if (loads[bookmark.holder] <= idlest->second + 1) continue;
        --loads[bookmark.holder];
      }
      bookmark.holder = idlest->first;
      ++idlest->second;
      has_moved = true;
      is_even = false;
    }
  }
  return has_moved;
}

void Leases::keep() {
  // Alone with its catalog, a server has nobody to show that it is alive.
  const bool is_due = catalog_.is_shared() && Clock::now() - last_renewal_ >= kRenewEvery;
  const auto is_behind = [&](const auto& entry) {
    return entry.second->stream && renewed(*entry.second, false);
  };
  if (!is_due && std::ranges::none_of(catalog_.snapshot()->tables, is_behind)) return;
  commit_streams(catalog_, [&](const Table& table) { return renewed(table, is_due); });
  if (is_due) last_renewal_ = Clock::now();
  std::erase_if(sightings_,
                [](const auto& entry) { return Clock::now() - entry.second.time > 10 * kLease; });
}

void Leases::give_up() {
  const std::string& own = catalog_.consumers().id();
  const auto has_it = [&](const auto& entry) {
    return entry.second->stream && entry.second->stream->members.contains(own);
  };
  if (!catalog_.is_shared() || std::ranges::none_of(catalog_.snapshot()->tables, has_it)) return;
  commit_streams(catalog_, [&](const Table& table) {
    auto stream = std::make_shared<Stream>(*table.stream);
    stream->members.erase(own);
    share_partitions(*stream);
    return stream;
  });
}

std::shared_ptr<const Stream> Leases::renewed(const Table& table, bool is_due) {
  const std::string& own = catalog_.consumers().id();
  const auto stream = std::make_shared<Stream>(*table.stream);
  const bool joins = !stream->members.contains(own);
  const std::size_t gone = std::erase_if(stream->members, [&](const auto& entry) {
    return entry.first != own && is_silent(table.about->id, entry.first, entry.second);
  });
  const std::optional<std::uint32_t> shard = catalog_.own_shard();
  stream->members[own] = {std::chrono::system_clock::now().time_since_epoch() / 1ms,
                          shard ? static_cast<std::int32_t>(*shard) + 1 : 0,
                          catalog_.consumers().report(table.about->id)};
  return share_partitions(*stream) || joins || gone > 0 || is_due ? stream : nullptr;
}

bool Leases::is_silent(std::uint64_t table, const std::string& id, const Member& member) {
  if (!catalog_.is_shared()) return true;
  const Sighting now{member.renewed, Clock::now()};
  Sighting& last = sightings_.try_emplace({table, id}, now).first->second;
  if (last.renewed != now.renewed) last = now;
  return now.time - last.time > kLease;
}

}  // namespace tallystick::kafka
