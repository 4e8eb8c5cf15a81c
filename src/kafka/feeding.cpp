#include "kafka/feeding.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"

namespace tallystick::kafka {
namespace {

using Lot = std::vector<const Block*>;

template <typename Work>
void within_view(const Definition& view, BindContext& context, Work work) {
  try {
    const StoredScope scope(view, context);
    work();
  } catch (const TypeWidened&) {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "The view {} has failed. {}", printable(view.name.text()), error.what());
  }
}

bool has_sharding_key(const Definition& table) {
  return table.is_sharded() && !table.sharding_key.empty();
}

class Feeding {
 public:
  Feeding(const Table& table, std::span<const Claim> claims, BindContext& context)
      : table_(table), claims_(claims), context_(context) {
    const Snapshot& snapshot = context.tables.shared();
    for (const TablePtr& view : snapshot.views_of(table.about->name)) {
      within_view(*view->about, context, [&] {
        const DefinitionPtr target = snapshot.get(view->about->target)->about;
        outlets_.push_back({view->about, target});
        if (has_sharding_key(*target))
          fed_.sharding +=
              fmt::format("{} ({});", target->sharding_key, fmt::join(target->weights, ", "));
      });
    }
  }

  Fed run(std::span<const Block> blocks) {
    // A partition of which nothing is known yet makes a lot by itself.
    std::map<std::pair<std::int32_t, std::uint32_t>, Lot> lots;
    Lot all;
    for (const Block& block : blocks) {
      if (block.origins.empty()) continue;
      all.push_back(&block);
      const std::int32_t shard = known_shard(block.claim);
      lots[{shard, shard == 0 ? block.claim : 0}].push_back(&block);
    }
    if (all.empty()) return std::move(fed_);
    for (const auto& [key, lot] : lots) write_by_key(lot, key.first);
    for (Outlet& outlet : outlets_) {
      if (!has_sharding_key(*outlet.target)) write_without_key(all, outlet);
      feed_views({outlet.target, std::move(outlet.parts), outlet.view->id},
                 context_.tables.shared(), context_, fed_.written);
    }
    return std::move(fed_);
  }

 private:
  struct Outlet {
    DefinitionPtr view;
    DefinitionPtr target;
    Parts parts;
  };

  [[nodiscard]] std::int32_t known_shard(std::uint32_t claim) const {
    if (fed_.sharding.empty()) return Bookmark::kManyShards;
    const auto found = table_.stream->bookmarks.find(claims_[claim].partition);
    return found != table_.stream->bookmarks.end() && table_.stream->sharding == fed_.sharding
               ? found->second.shard
               : 0;
  }

  Parts write(const Lot& lot, const Outlet& outlet, std::optional<std::uint32_t> shard = {}) {
    Parts parts;
    within_view(*outlet.view, context_, [&] {
      NewRows rows = bind_view_rows(*outlet.view, {with_rows(table_.about, lot, claims_)},
                                    *outlet.target, context_);
      rows.shard = shard;
      parts = write_parts(std::move(rows), outlet.target, context_);
    });
    return parts;
  }

  void write_by_key(const Lot& lot, std::int32_t known) {
    std::vector<Parts> parts(outlets_.size());
    std::set<std::int32_t> shards;
    for (std::size_t i = 0; i < outlets_.size(); ++i) {
      if (has_sharding_key(*outlets_[i].target)) parts[i] = write(lot, outlets_[i]);
      for (const PartPtr& part : parts[i])
        shards.insert(part->obeys_key ? static_cast<std::int32_t>(part->shard) + 1
                                      : Bookmark::kManyShards);
    }
    if (known != 0) shards.insert(known);
    if (known > 0 && shards.size() > 1 && lot.front()->claim != lot.back()->claim) {
      std::map<std::uint32_t, Lot> apart;
      for (const Block* block : lot) apart[block->claim].push_back(block);
      for (const auto& [claim, own] : apart) write_by_key(own, known);
      return;
    }
    for (std::size_t i = 0; i < outlets_.size(); ++i)
      std::ranges::move(parts[i], std::back_inserter(outlets_[i].parts));
    if (!shards.empty() && known != Bookmark::kManyShards)
      fed_.shards[lot.front()->claim] =
          shards.size() == 1 ? *shards.begin() : Bookmark::kManyShards;
  }

  /// The partitions take the shards of such a target in turn.
  void write_without_key(const Lot& all, Outlet& outlet) {
    const std::size_t count = std::max<std::size_t>(outlet.target->weights.size(), 1);
    std::map<std::uint32_t, Lot> lots;
    for (const Block* block : all)
      lots[claims_[block->claim].partition.number % count].push_back(block);
    for (const auto& [shard, lot] : lots)
      std::ranges::move(write(lot, outlet, shard), std::back_inserter(outlet.parts));
  }

  const Table& table_;
  std::span<const Claim> claims_;
  BindContext& context_;
  std::vector<Outlet> outlets_;
  Fed fed_;
};

}  // namespace

Fed feed(const Table& table, std::span<const Block> blocks, std::span<const Claim> claims,
         BindContext& context) {
  return Feeding(table, claims, context).run(blocks);
}

void try_views(const Table& table, BindContext& context) {
  const Snapshot& snapshot = context.tables.shared();
  for (const TablePtr& view : snapshot.views_of(table.about->name)) {
    TablePtr target;
    within_view(*view->about, context, [&] {
      target = snapshot.get(view->about->target);
      const TableRead none{with_parts(table.about, {}), Reading::kRaw};
      std::ignore = write_parts(bind_view_rows(*view->about, none, *target->about, context),
                                target->about, context);
    });
    try_views(*target, context);
  }
}

}  // namespace tallystick::kafka
