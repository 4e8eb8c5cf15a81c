#include "tables/shards.h"

#include <numeric>

#include "base/text.h"
#include "functions/function.h"
#include "plan/run_query.h"
#include "plan/sharding.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "sql/expression_parser.h"
#include "tables/definitions.h"
#include "tables/inserts.h"
#include "tables/new_parts.h"
#include "tables/query_texts.h"
#include "tables/reserved_table.h"

namespace tallystick {
namespace {

ExpressionPtr bind_key(const Definition& table, BindContext& context) {
  ExpressionPtr key = bind_stored_value(table, table.sharding_key, context);
  if (!key->type.is_integer() || key->type.nullable)
    fail(ErrorCode::kTypeMismatch,
         "A sharding key must be an integer and never NULL, but {} is {}. Try cityHash64() of it.",
         excerpt(table.sharding_key), key->type.name());
  if (!key->is_random && !changing_function(table.sharding_key).empty())
    fail(ErrorCode::kBadArguments, "A sharding key must follow from its row alone, or be random.");
  if (!table.merges_rows()) return key;
  // Rows that merge must meet on one shard, and -0 merges with 0.
  std::vector<ExpressionPtr> keys;
  std::string list = "0";
  for (const std::string& text : table.order_by) {
    const ExpressionPtr value = bind_stored_value(table, text, context);
    if (value->type.name().find("Float") != std::string::npos) continue;
    keys.push_back(value);
    list += ", " + text;
  }
  if (key->is_random)
    return bind_stored_value(table, "cityHash64(toString(tuple(" + list + ")))", context);
  if (!table.partition_by.empty())
    keys.push_back(bind_stored_value(table, table.partition_by, context));
  if (!follows_from(*key, keys))
    fail(ErrorCode::kBadArguments,
         "The sharding key {} must follow from ORDER BY, and from no float there, or rows that "
         "merge would lie on different shards.",
         excerpt(table.sharding_key));
  return key;
}

std::set<std::uint32_t> shards_of(const DefinitionPtr& table, const PartPtr& part,
                                  const ExpressionPtr& shard, BindContext& context) {
  BoundSelect rows = bind_read({with_parts(table, {part}), Reading::kRaw}, context);
  const ExpressionPtr value = substitute(shard, [&](const ExpressionPtr& one) {
    return one->is_column() ? rows.columns[one->column].column : nullptr;
  });
  std::set<std::uint32_t> shards;
  Column room;
  for_each_batch({std::move(rows.plan), {value}}, context, [&](const Batch& batch) {
    const auto* found = flatten(batch.columns[0], room).as<std::uint32_t>();
    shards.insert(found, found + batch.rows);
  });
  return shards;
}

PartPtr relabelled(const Part& part, std::uint32_t shard, bool obeys_key) {
  const auto copy = std::make_shared<Part>(part);
  copy->shard = shard;
  copy->obeys_key = obeys_key;
  return copy;
}

/// Takes the newest weights. An empty `key` leaves the table its own.
DefinitionPtr spread(const Definition& table, const std::string& cluster, const std::string& key,
                     BindContext& context) {
  ReservedTable reserved(table, context);
  const auto about = std::make_shared<Definition>(*reserved.about());
  about->cluster = cluster;
  about->weights = context.tables.shared().weights_of(cluster);
  if (!key.empty()) about->sharding_key = key;
  if (!about->sharding_key.empty()) std::ignore = bind_shard(*about, context);
  Parts old;
  Parts fresh;
  const auto take = [&](const Parts& parts) {
    old.insert(old.end(), parts.begin(), parts.end());
    std::ranges::move(redistributed(about, parts, context), std::back_inserter(fresh));
  };
  catch_up(reserved.about(), context, take, [&] { reserved.redefine(about, old, fresh); });
  return about;
}

bool is_same_key(const std::string& left, const std::string& right) {
  return left.empty() || right.empty() || sql::normal_text(left) == sql::normal_text(right);
}

}  // namespace

ExpressionPtr bind_shard(const Definition& table, BindContext& context) {
  ExpressionPtr key = bind_key(table, context);
  // As in ClickHouse, a negative key counts as the unsigned one of 32 or 64 bits.
  if (key->type.width() <= 4) key = make_call("toUInt32", {key}, context.settings());
  std::vector<std::uint64_t> ends(table.weights.begin(), table.weights.end());
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Kernel kernel = [ends](const KernelInput& input, Column& out) {
    Column room;
    const auto* keys = flatten(input.arguments[0], room).as<std::uint64_t>();
    out.clear();
    for (std::size_t row = 0; row < input.rows; ++row)
      out.push(static_cast<std::uint32_t>(std::ranges::upper_bound(ends, keys[row] % ends.back()) -
                                          ends.begin()));
  };
  return make_computed("shard", TypeId::kUInt32, {make_call("toUInt64", {key}, context.settings())},
                       std::make_shared<const Computation>(Computation{std::move(kernel)}));
}

Parts redistributed(const DefinitionPtr& table, const Parts& parts, BindContext& context) {
  const ExpressionPtr shard = table->sharding_key.empty() ? nullptr : bind_shard(*table, context);
  const bool obeys = shard && !bind_stored_value(*table, table->sharding_key, context)->is_random;
  const std::size_t count = merges_in_order(*table, context.settings()) ? 1 : table->weights.size();
  Parts moved;
  for (PartPtr part : parts) {
    if (!shard || shard->is_random || !table->is_sharded()) {
      moved.push_back(relabelled(*part, part->shard % count, false));
      continue;
    }
    part = completed(table, part, context);
    const std::set<std::uint32_t> shards = shards_of(table, part, shard, context);
    // Each piece keeps the part's place among the inserts.
    for (const std::uint32_t one : shards)
      moved.push_back(relabelled(
          shards.size() == 1 ? *part : *rewrite_parts(table, {part}, Reading::kRaw, context, one),
          one, obeys));
  }
  return moved;
}

bool lie_alike(const Definition& one, const Definition& other, const Settings& settings) {
  return &one == &other ||
         (one.weights == other.weights && one.sharding_key == other.sharding_key &&
          (!one.is_sharded() ||
           merges_in_order(one, settings) == merges_in_order(other, settings)));
}

DefinitionPtr distribute(const Definition& distributed, BindContext& context) {
  DefinitionPtr local = context.get_table(distributed.local)->about;
  if (!local->takes_rows())
    fail(ErrorCode::kNotImplemented, "{} holds no rows of its own.", excerpt(local->name.name));
  if (local->cluster == distributed.cluster &&
      is_same_key(local->sharding_key, distributed.sharding_key) &&
      (distributed.sharding_key.empty() || !local->sharding_key.empty()))
    return local;
  if (!local->cluster.empty() && local->cluster != distributed.cluster)
    fail(ErrorCode::kBadArguments, "The table {} is on the cluster {}, and not on {}.",
         excerpt(local->name.name), excerpt(local->cluster), excerpt(distributed.cluster));
  for (const auto& [name, other] : context.tables.shared().tables) {
    if (name != distributed.name && other->about->local == local->name &&
        !is_same_key(other->about->sharding_key, distributed.sharding_key))
      fail(ErrorCode::kBadArguments, "A table has one sharding key, and {} has given {} another.",
           printable(name.text()), excerpt(local->name.name));
  }
  return spread(*local, distributed.cluster, distributed.sharding_key, context);
}

void change_cluster(const sql::ChangeCluster& change, BindContext& context) {
  using enum sql::ChangeCluster::Kind;
  const bool is_made = context.tables.shared_catalog().commit([&](Draft& draft) {
    const bool exists = draft.clusters.contains(change.name);
    if (change.may_be_done && exists == (change.kind == kCreate)) return false;
    if (change.kind != kCreate) std::ignore = draft.weights_of(change.name);
    if (change.kind == kCreate && (exists || change.name.empty()))
      fail(ErrorCode::kBadArguments, "The cluster {} exists already.", excerpt(change.name));
    draft.clusters[change.name] = change.weights;
    if (change.kind != kDrop) return true;
    if (change.name == "default")
      fail(ErrorCode::kBadArguments, "The cluster 'default' cannot be dropped.");
    for (const auto& [name, table] : draft.tables) {
      if (table->about->cluster == change.name)
        fail(ErrorCode::kBadArguments, "The table {} is still on the cluster.",
             printable(name.text()));
    }
    draft.clusters.erase(change.name);
    return true;
  });
  if (!is_made || change.kind != kAlter) return;

  context.tables.refresh();
  std::vector<DefinitionPtr> tables;
  for (const auto& [name, table] : context.tables.shared().tables) {
    const Definition& about = *table->about;
    if (about.cluster == change.name && about.takes_rows() &&
        (about.weights != change.weights || !std::ranges::all_of(table->parts, &Part::obeys_key)))
      tables.push_back(table->about);
  }
  for (const DefinitionPtr& table : tables) {
    try {
      spread(*table, change.name, "", context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnknownTable)
        fail(error.code(),
             "{} No row is lost, but those of {} have not moved. Run the statement again.",
             error.what(), printable(table->name.text()));
    }
  }
}

}  // namespace tallystick
