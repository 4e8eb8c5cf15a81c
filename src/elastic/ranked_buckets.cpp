#include <algorithm>
#include <set>
#include "elastic/buckets.h"
#include "elastic/date_math.h"
#include "elastic/matching.h"

namespace tallystick::elastic {
namespace {

/// Keeps the first `size` groups of each parent by an order, as they pass by.
class Ranked : public Buckets {
 public:
  using Buckets::Buckets;

 protected:
  [[nodiscard]] virtual bool admits(const Level::Group& group) const = 0;

  /// Returns whether any were left out. With `admits_all`, only NULL keeps a group from the totals.
  bool rank(bool may_cut, bool admits_all = false) {
    // An order that waits for other queries has to keep all until then.
    is_cut_ = order_.bind(level) && may_cut;
    const bool goes_by_count =
        !order_.rules.empty() && order_.rules[0].path == "_count" && order_.rules[0].descends;
    totals_.assign(parent.size(), 0);
    std::optional<BucketId> spare;
    Level::Cutoff cutoff;
    cutoff.least.assign(parent.size(), 0);
    cutoff.passed.assign(parent.size(), 0);
    level.scan(
        [&](const Level::Group& group) {
          if (!admits(group)) return;
          totals_[group.parent] += group.count;
          BudgetVector<BucketId>& kept = level.shown[group.parent];
          if (!is_cut_ || kept.size() < size_) {
            level.load(kept.emplace_back(level.add()), group);
            if (is_cut_ && kept.size() == size_) std::ranges::make_heap(kept, precedes());
            return;
          }
          if (!spare) spare = level.add();
          if (goes_by_count && admits_all) cutoff.least[group.parent] = level.counts[kept[0]];
          if (goes_by_count && group.count < level.counts[kept[0]]) return;
          level.load(*spare, group);
          if (!precedes()(*spare, kept[0])) return;
          std::ranges::pop_heap(kept, precedes());
          std::swap(*spare, kept.back());
          std::ranges::push_heap(kept, precedes());
        },
        [&](sql::Select& select) {
          order_.outline(level, select);
          if (!keeps_missing_) {
            for (const Term& key : level.keys)
              select.where = all_of({select.where.value_or(truth(true)), call("isNotNull", {key})});
          }
          if (is_cut_ && size_ < INT32_MAX)
            (select.limit_keys.empty() ? select.limit : select.limit_by).count = literal(size_);
        },
        &cutoff);
    for (BucketId outer = 0; outer < totals_.size(); ++outer)
      totals_[outer] += cutoff.passed[outer];
    if (spare) level.counts[*spare] = 0;
    return spare.has_value();
  }

  void settle() override {
    for (BucketId outer = 0; outer < level.shown.size(); ++outer) {
      BudgetVector<BucketId>& kept = level.shown[outer];
      std::ranges::sort(kept, precedes());
      kept.resize(std::min(kept.size(), size_));
      for (const BucketId bucket : kept) totals_[outer] -= level.counts[bucket];
    }
  }

  BucketOrder order_;
  std::size_t size_ = 10;
  bool keeps_missing_ = false;
  bool is_cut_ = false;
  /// For each parent. In the end, only of those that are left out.
  Buffer<std::uint64_t> totals_;

 private:
  struct Precedes {
    bool operator()(BucketId left, BucketId right) const {
      return ranked->order_.precedes(ranked->level, left, right);
    }
    const Ranked* ranked;
  };
  [[nodiscard]] Precedes precedes() const { return {this}; }
};

/// Of `include` or `exclude`.
Term is_chosen(const Json& choice, const Term& key, const Spelling& spelling, std::int64_t now) {
  if (choice.is_object()) {
    Options options(choice, "include");
    const std::uint64_t count = options.count("num_partitions", 0, 1);
    const std::uint64_t own = options.count("partition", UINT64_MAX);
    options.finish();
    if (own >= count) illegal("[partition] must be less than [num_partitions].");
    return call("equals",
                {call("modulo", {call("cityHash64", {call("toString", {key})}), literal(count)}),
                 literal(own)});
  }
  if (choice.is_array()) {
    Terms listed;
    for (const Json& one : choice) listed.push_back(spelling.term(spelling.read(one, now)));
    return is_among(key, std::move(listed));
  }
  if (spelling.kind != Kind::kKeyword)
    illegal(
        "A regular expression in [include] or [exclude] needs a keyword field. Use a list of "
        "values.");
  return call("match", {key, literal(whole_pattern(text_of(choice)))});
}

class TermBuckets final : public Ranked {
 public:
  TermBuckets(std::string_view type, Options& options, Level& own_parent)
      : Ranked(own_parent), is_rare_(type == "rare_terms") {
    options.ignore("collect_mode execution_hint precision shard_min_doc_count shard_size");
    shows_errors_ = options.flag("show_term_doc_count_error");
    order_.rules = {{"_count", !is_rare_}};
    if (is_rare_) {
      size_ = SIZE_MAX;
      most_ = options.count("max_doc_count", 1, 1);
    } else {
      size_ = options.count("size", size_, 1);
      least_ = options.count("min_doc_count", 1);
      order_.read(options["order"]);
    }
    if (type == "multi_terms") {
      for (const Json& one : list_of(options.required("terms"))) {
        Options own(one, "multi_terms");
        add_field(own);
        own.finish();
      }
      if (level.keys.size() < 2) illegal("[multi_terms] needs at least two fields.");
      return;
    }
    add_field(options);
    const Spelling& spelling = level.spellings[0];
    if (options.has("include"))
      level.conditions.push_back(
          is_chosen(options["include"], level.keys[0], spelling, level.plan.rows.now()));
    if (options.has("exclude"))
      level.conditions.push_back(
          negated(is_chosen(options["exclude"], level.keys[0], spelling, level.plan.rows.now())));
    const bool is_real = spelling.kind == Kind::kFloat || spelling.kind == Kind::kDouble;
    prefix = std::string(spelling.kind == Kind::kKeyword || spelling.kind == Kind::kAddress
                             ? "s"
                             : (is_real ? "d" : "l")) +
             (is_rare_ ? "rareterms" : "terms");
  }

  void write(BucketId outer, Reply& out) const override {
    if (!is_rare_) {
      out.next("doc_count_error_upper_bound") += '0';
      out.next("sum_other_doc_count") += std::to_string(totals_[outer]);
    }
    Buckets::write(outer, out);
  }

 private:
  void add_field(Options& options) {
    options.ignore("value_type");
    Values values = level.plan.rows.values(text_of(options.required("field")),
                                           {.missing = options["missing"], .options = &options});
    values.spelling.read_options(options);
    add_key(level, values, values.spelling);
  }

  [[nodiscard]] bool admits(const Level::Group& group) const override {
    for (std::size_t i = 0; i < level.keys.size(); ++i) {
      if (group.lacks(i)) return false;
    }
    return group.count >= least_ && group.count <= most_;
  }

  bool gather() override {
    const bool has_left_out = rank(least_ > 0, least_ <= 1 && !is_rare_);
    if (least_ == 0) add_absent();
    return has_left_out || is_rare_;
  }

  /// The keys that only documents outside the parent have.
  void add_absent() {
    sql::Select select{
        .columns = level.keys, .where = all_of(level.conditions), .group_by = level.keys};
    for (const Term& array : level.arrays)
      select.joins.emplace_back(sql::ArrayJoin{false, {array}});
    const auto by_key = std::ranges::find(order_.rules, "_key", &BucketOrder::Rule::path);
    for (const Term& key : level.keys) {
      select.where = all_of({select.where.value_or(truth(true)), call("isNotNull", {key})});
      select.order_by.push_back({key, by_key != order_.rules.end() && by_key->descends});
    }
    BudgetVector<std::vector<Value>> all;
    level.plan.rows.run(level.plan.rows.over_all(select), [&](const Batch& batch) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        all.emplace_back();
        for (const Vector& column : batch.columns) all.back().push_back(value_at(column, row));
      }
    });
    for (BudgetVector<BucketId>& kept : level.shown) {
      std::set<std::vector<Value>> present;
      for (const BucketId bucket : kept)
        present.emplace(level.keys_of(bucket).begin(), level.keys_of(bucket).end());
      for (auto keys = all.begin(); keys != all.end() && kept.size() - present.size() < size_;
           ++keys) {
        if (!present.contains(*keys)) kept.push_back(level.add(*keys));
      }
    }
  }

  void write_key(BucketId bucket, Reply& out) const override {
    if (level.keys.size() == 1) {
      Buckets::write_key(bucket, out);
    } else {
      out.next("key") += '[';
      for (std::size_t i = 0; i < level.keys.size(); ++i)
        level.spellings[i].write_readable(level.keys_of(bucket)[i], out.next());
      out.text += ']';
      write_text(level.key_text(bucket), out.next("key_as_string"));
    }
    if (shows_errors_) out.next("doc_count_error_upper_bound") += '0';
  }

  bool is_rare_;
  bool shows_errors_;
  std::uint64_t least_ = 1;
  std::uint64_t most_ = UINT64_MAX;
};

class Composite final : public Ranked {
 public:
  Composite(Options& options, Level& own_parent) : Ranked(own_parent) {
    size_ = options.count("size", size_, 1);
    for (const Json& source : list_of(options.required("sources")))
      add_source(only_member(source, "sources"));
    if (names_.empty()) illegal("[composite] needs at least one source.");
    if (!options.has("after")) return;
    Options after(options["after"], "after");
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Spelling& spelling = level.spellings[i];
      const Json& value = after[names_[i]];
      if (value.is_null() && !may_lack_[i])
        illegal("[after] needs a value for {}.", marked(names_[i]));
      after_.push_back(
          value.is_null()
              ? Value()
              : (spelling.has_text() && value.is_number() ? Spelling(Kind::kWhole) : spelling)
                    .read(value, level.plan.rows.now()));
    }
    after.finish();
    if (!is_null(after_[0]) && !(may_lack_[0] && order_.rules[0].nulls_last))
      level.conditions.push_back(call(order_.rules[0].descends ? "lessOrEquals" : "greaterOrEquals",
                                      {level.keys[0], level.spellings[0].term(after_[0])}));
  }

  void write(BucketId outer, Reply& out) const override {
    if (const std::optional last = last_[outer]) write_keys("after_key", *last, out);
    Buckets::write(outer, out);
  }

 private:
  void add_source(const Json::object_t::value_type& source) {
    const auto& [type, body] = only_member(source.second, source.first);
    if (std::ranges::count(names_, source.first) > 0)
      illegal("Two sources are named {}.", marked(source.first));
    Options options(body, type);
    const bool descends = options.choice("order", {"asc", "desc"}) == 1;
    const std::size_t place = options.choice("missing_order", {"default", "first", "last"});
    order_.rules.push_back({"_key", descends, names_.size(), place == 0 ? descends : place == 2});
    names_.push_back(source.first);
    may_lack_.push_back(options.flag("missing_bucket"));
    keeps_missing_ = keeps_missing_ || may_lack_.back();
    options.ignore("value_type");
    if (type == "terms") {
      Values values = level.plan.rows.values(text_of(options.required("field")), {});
      values.spelling.read_options(options);
      add_key(level, values, values.spelling, may_lack_.back());
    } else if (type == "histogram" || type == "date_histogram") {
      const Steps steps(options, level.plan.rows, type != "histogram");
      add_key(level, steps.keys, steps.spelling, may_lack_.back());
    } else {
      malformed("The source {} is not supported.", marked(type));
    }
    options.finish();
    if (!may_lack_.back()) level.conditions.push_back(call("isNotNull", {level.keys.back()}));
  }

  [[nodiscard]] bool admits(const Level::Group& group) const override {
    for (std::size_t i = 0; i < after_.size(); ++i) {
      const auto order = compare(group.key(i), after_[i]);
      const bool has_null = group.lacks(i) || is_null(after_[i]);
      if (std::is_neq(order))
        return std::is_lt(order) ==
               (has_null ? order_.rules[i].nulls_last : order_.rules[i].descends);
    }
    return after_.empty();
  }

  bool gather() override { return rank(true); }

  void settle() override {
    Ranked::settle();
    // A pipeline may drop the last bucket, but the next page still starts after it.
    for (const BudgetVector<BucketId>& kept : level.shown)
      last_.push_back(kept.empty() ? std::nullopt : std::optional(kept.back()));
  }

  void write_keys(std::string_view member_name, BucketId bucket, Reply& out) const {
    out.next(member_name) += '{';
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Spelling& spelling = level.spellings[i];
      out.next() += as_json(names_[i]) + ':';
      spelling.kind == Kind::kDate && !spelling.has_own_format()
          ? spelling.write(level.keys_of(bucket)[i], out.text)
          : spelling.write_readable(level.keys_of(bucket)[i], out.text);
    }
    out.text += '}';
  }

  void write_key(BucketId bucket, Reply& out) const override { write_keys("key", bucket, out); }

  std::vector<std::string> names_;
  std::vector<bool> may_lack_;
  std::vector<Value> after_;
  BudgetVector<std::optional<BucketId>> last_;
};

}  // namespace

std::unique_ptr<Aggregation> make_terms(std::string_view type, Options& options, Level& parent) {
  return std::make_unique<TermBuckets>(type, options, parent);
}

std::unique_ptr<Aggregation> make_composite(std::string_view, Options& options, Level& parent) {
  return std::make_unique<Composite>(options, parent);
}

}  // namespace tallystick::elastic
