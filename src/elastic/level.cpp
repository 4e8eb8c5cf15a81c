#include "elastic/level.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <set>
#include <vector>
#include "base/text.h"
#include "column/key_index.h"
#include "exec/grouper.h"

namespace tallystick::elastic {
namespace {

void append_key(const Value& value, std::string& out) {
  const auto append_bits = [&](auto bits) {
    out.append(reinterpret_cast<const char*>(&bits), sizeof(bits));
  };
  out += static_cast<char>(value.index());
  if (const auto* text = std::get_if<std::string>(&value)) {
    append_bits(static_cast<std::uint32_t>(text->size()));
    out += *text;
  }
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) append_bits(*natural);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) append_bits(*whole);
  if (const auto* number = std::get_if<double>(&value))
    append_bits(std::isnan(*number) ? 0x7FF8UL << 48 : std::bit_cast<std::uint64_t>(*number));
}

void start_key(BucketId parent, std::string& out) {
  out.assign(reinterpret_cast<const char*>(&parent), sizeof(parent));
}

constexpr BucketId kNoBucket = UINT32_MAX;

/// Finds the buckets of rows, as Level::find does, but asks that once for each key.
class BucketFinder {
 public:
  BucketFinder(const Level* level, std::size_t key_count) : level_(level), key_count_(key_count) {}

  /// It holds until the next call.
  std::span<const BucketId> find(const Batch& batch) {
    constexpr std::size_t kMostKnown = 1 << 16;
    found_.assign(batch.rows, 0);
    if (key_count_ == 0) return found_;
    const std::span keys = std::span(batch.columns).first(key_count_);
    if (std::ranges::all_of(keys, has_one_value)) {
      found_.assign(batch.rows, level_->find(batch, 0).value_or(kNoBucket));
      return found_;
    }
    if (!index_ || known_.size() > kMostKnown) {
      std::vector<DataType> types;
      for (const Vector& key : keys) types.push_back(type_of(key.physical));
      index_ = KeyIndex::make(types);
      known_.clear();
    }
    index_->number(keys, found_.data());
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (found_[row] == known_.size())
        known_.push_back(level_->find(batch, row).value_or(kNoBucket));
      found_[row] = known_[found_[row]];
    }
    return found_;
  }

 private:
  static DataType type_of(Physical physical) {
    DataType type = physical == Physical::kString ? TypeId::kString
                                                  : DataType::integer(false, width_of(physical));
    type.nullable = true;
    return type;
  }

  const Level* level_;
  std::size_t key_count_;
  std::unique_ptr<KeyIndex> index_;
  Buffer<BucketId> known_;
  Buffer<BucketId> found_;
};

}  // namespace

NumberOf Aggregation::number(const std::string& key) {
  illegal("The aggregation {} gives no number{}.", marked(name),
          key.empty() ? "" : " named " + marked(key));
}

void Plan::require_room(double more) const {
  if (static_cast<double>(buckets) + more > kMostBuckets)
    refuse(400, "too_many_buckets_exception", "A request may make at most {} buckets.",
           kMostBuckets);
}

sql::Select Level::select() const {
  sql::Select select =
      parent != nullptr && !is_global ? parent->select() : sql::Select{.where = truth(true)};
  for (const Term& array : arrays) select.joins.emplace_back(sql::ArrayJoin{false, {array}});
  select.columns.insert(select.columns.end(), keys.begin(), keys.end());
  select.where = all_of({select.where.value_or(truth(true)), all_of(conditions)});
  return select;
}

sql::Select Level::grouping(bool of_late_cells) const {
  sql::Select query = select();
  query.group_by = query.columns;
  query.columns.push_back(plan.count);
  for (const Cell& one : cells) {
    if (one.is_late == of_late_cells) query.columns.push_back(call("toFloat64", {one.value}));
  }
  return plan.rows.over_all(std::move(query));
}

void Level::scan(const std::function<void(const Group&)>& visit,
                 const std::function<void(sql::Select&)>& outline, Cutoff* cutoff) {
  // With no key, there are no others to spare the work for.
  if (keys.empty() && (parent == nullptr || parent->parent == nullptr)) {
    for (Cell& one : cells) one.is_late = false;
  }
  const sql::Select query = grouping(false);
  first_key_ = query.group_by.size() - keys.size();
  shown.resize(parent != nullptr ? parent->size() : 1);
  if (sql::Select outlined; plan.rows.listener) {
    outlined = query;
    if (outline) outline(outlined);
    plan.rows.listener(path, outlined);
  }
  if (parent != nullptr && parent->size() == 0) return;
  std::uint64_t sum = 0;
  BucketFinder finder(parent, first_key_);
  Buffer<std::uint8_t> nulls;
  plan.rows.run(query, [&](const Batch& batch) {
    const auto* group_counts = batch.columns[query.group_by.size()].as<std::uint64_t>();
    const std::span<const BucketId> outers = finder.find(batch);
    const bool has_nulls =
        merge_nulls(std::span(batch.columns).subspan(first_key_, keys.size()), nulls);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const BucketId outer = outers[row];
      sum += group_counts[row];
      if (outer == kNoBucket || group_counts[row] == 0) continue;
      if (cutoff != nullptr && group_counts[row] < cutoff->least[outer] &&
          !(has_nulls && nulls[row] != 0)) {
        cutoff->passed[outer] += group_counts[row];
      } else {
        visit({outer, group_counts[row], batch, row, first_key_});
      }
    }
  });
  if (conditions.empty() && arrays.empty() && !is_global) total = sum;
}

BucketId Level::add(std::span<const Value> own_keys) {
  plan.require_room(1);
  if (++plan.buckets % kBatchRows == 0) check_cancelled();
  key_values.insert(key_values.end(), own_keys.begin(), own_keys.end());
  counts.push_back(0);
  key_values.resize(size() * keys.size());
  cell_values_.resize(size() * cells.size(), NAN);
  return size() - 1;
}

void Level::load_cells(BucketId bucket, const Batch& batch, std::size_t row, bool late) {
  const Vector* column = &batch.columns[first_key_ + keys.size()];
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].is_late != late) continue;
    ++column;
    cell_values_[bucket * cells.size() + i] =
        column->is_null(row) ? NAN : column->as<double>()[row];
  }
}

void Level::load(BucketId bucket, const Group& group) {
  counts[bucket] = group.count;
  for (std::size_t i = 0; i < keys.size(); ++i) key_values[bucket * keys.size() + i] = group.key(i);
  load_cells(bucket, group.batch, group.row, false);
}

std::optional<BucketId> Level::find(const Batch& batch, std::size_t row) const {
  const std::optional outer = first_key_ > 0 ? parent->find(batch, row) : BucketId{0};
  if (!outer || keys.empty()) return outer ? std::optional(shown[*outer][0]) : std::nullopt;
  start_key(*outer, sought_);
  for (std::size_t i = 0; i < keys.size(); ++i)
    append_key(value_at(batch.columns[first_key_ + i], row), sought_);
  const auto found = by_key_.find(sought_);
  return found != by_key_.end() ? std::optional(found->second) : std::nullopt;
}

void Level::narrow() {
  constexpr std::size_t kMostListed = 10'000;
  for (std::size_t i = 0; i < keys.size() && by_key_.size() <= kMostListed; ++i) {
    std::set<Value> distinct;
    for (const auto& [key, bucket] : by_key_) {
      if (std::isnan(to_double(keys_of(bucket)[i])) &&
          !std::holds_alternative<std::string>(keys_of(bucket)[i]))
        return;
      distinct.insert(keys_of(bucket)[i]);
    }
    Terms listed;
    for (const Value& value : distinct) listed.push_back(spellings[i].term(value));
    conditions.push_back(is_among(keys[i], std::move(listed)));
  }
}

void Level::compute_within(bool is_narrow) {
  constexpr std::size_t kBytesOfEntry = 96;
  const bool has_late_cells = std::ranges::any_of(cells, &Cell::is_late);
  const bool has_queries = has_late_cells || std::ranges::any_of(children, [](const auto& child) {
                             return !child->is_pipeline && child->cells.empty();
                           });
  for (BucketId outer = 0; has_queries && !keys.empty() && outer < shown.size(); ++outer) {
    by_key_room_.grow(shown[outer].size() * kBytesOfEntry);
    for (const BucketId bucket : shown[outer]) {
      start_key(outer, sought_);
      for (const Value& key : keys_of(bucket)) append_key(key, sought_);
      if (counts[bucket] > 0) by_key_.emplace(sought_, bucket);
    }
  }
  if (has_queries && is_narrow) narrow();
  if (has_late_cells) {
    const sql::Select query = grouping(true);
    if (plan.rows.listener) plan.rows.listener(path, query);
    plan.rows.run(query, [&](const Batch& batch) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        if (const std::optional bucket = find(batch, row); bucket && counts[*bucket] > 0)
          load_cells(*bucket, batch, row, true);
      }
    });
  }
  for (const auto& child : children) {
    if (!child->is_pipeline) child->compute();
  }
  by_key_ = {};
  by_key_room_ = {};
}

void Level::run_pipelines() {
  std::map<const Aggregation*, bool> is_done;
  const std::function<void(Aggregation&)> run = [&](Aggregation& pipeline) {
    if (!pipeline.is_pipeline || (is_done.contains(&pipeline) && is_done[&pipeline])) return;
    if (!is_done.emplace(&pipeline, false).second)
      illegal("The [buckets_path] of {} leads back to it.", marked(pipeline.name));
    for (const std::string& one : pipeline.paths) {
      if (!one.starts_with("_count") && !one.starts_with("_key"))
        run(*step(one.substr(0, one.find('>'))).first);
    }
    pipeline.compute();
    is_done[&pipeline] = true;
  };
  for (const auto& child : children) run(*child);
}

std::pair<Aggregation*, std::string> Level::step(std::string_view element) const {
  Aggregation* best = nullptr;
  for (const auto& child : children) {
    const std::size_t length = child->name.size();
    const bool fits =
        element.starts_with(child->name) && (element.size() == length || element[length] == '.' ||
                                             (element[length] == '[' && element.ends_with(']')));
    if (fits && (best == nullptr || length > best->name.size())) best = child.get();
  }
  if (best == nullptr) illegal("No aggregation found for path {}", marked(element));
  element.remove_prefix(best->name.size());
  return {best,
          std::string(
              element.empty()
                  ? ""
                  : trim(element.substr(1, element.size() - (element[0] == '[' ? 2 : 1)), "'\""))};
}

NumberOf Level::number(std::string_view whole, Aggregation** first) {
  if (whole == "_count" || whole == "doc_count")
    return [this](BucketId bucket) { return static_cast<double>(counts[bucket]); };
  if (whole == "_key" && keys.size() == 1)
    return [this](BucketId bucket) { return to_double(keys_of(bucket)[0]); };
  const std::size_t arrow = whole.find('>');
  const auto [child, key] = step(whole.substr(0, arrow));
  if (first != nullptr) *first = child;
  const Level* within = child->inner();
  if (within == nullptr && arrow != std::string_view::npos)
    illegal("The path {} goes on after a metric.", marked(whole));
  if (within == nullptr) return child->number(key);
  if (key == "_bucket_count")
    return [within](BucketId bucket) { return static_cast<double>(within->shown[bucket].size()); };
  const bool is_one = within->shape == Shape::kOne;
  if (!is_one && key.empty())
    illegal("The path {} leads to several buckets, where one number is needed.", marked(whole));
  const NumberOf rest =
      child->inner()->number(arrow != std::string_view::npos
                                 ? whole.substr(arrow + 1)
                                 : (is_one && !key.empty() ? std::string_view(key) : "_count"));
  return [within, rest, is_one, wanted = key](BucketId bucket) -> std::optional<double> {
    for (const BucketId own : within->shown[bucket]) {
      if (is_one || within->key_text(own) == wanted) return rest(own);
    }
    return std::nullopt;
  };
}

void Level::write_children(BucketId bucket, Reply& out) const {
  for (const auto& child : children) {
    if (!child->is_shown(bucket)) continue;
    write_text(plan.has_typed_keys ? child->prefix + '#' + child->name : child->name, out.next());
    out.text += ":{";
    if (!child->meta.is_null()) out.next("meta") += dump(child->meta);
    child->write(bucket, out);
    out.text += '}';
  }
}

}  // namespace tallystick::elastic
