#pragma once

#include <optional>
#include <string>
#include <vector>
#include "elastic/aggregations.h"

namespace tallystick::elastic {

/// A node that makes buckets.
class Buckets : public Aggregation {
 public:
  explicit Buckets(Level& own_parent);

  void compute() final;
  void write(BucketId outer, Reply& out) const override;
  [[nodiscard]] Level* inner() final { return &level; }

  Level level;

 protected:
  /// Fills `shown` of the level. Returns whether those are few of all groups.
  virtual bool gather() = 0;
  /// It runs once all within the buckets is known, but for pipelines.
  virtual void settle() {}
  /// The members before `doc_count`.
  virtual void write_key(BucketId bucket, Reply& out) const;

  bool is_keyed_ = false;
};

/// Gives a level one more key. A document counts once for each distinct key of its values. One with
/// no values has the key NULL, but for an array only if it `keeps_missing`.
void add_key(Level& level, const FieldValues& keys, Spelling spelling, bool keeps_missing = false);

/// The `order` of buckets. Ties go by their keys, and a metric that is null comes last.
class BucketOrder {
 public:
  struct Rule {
    std::string path;
    bool descends = false;
    std::size_t key = SIZE_MAX;  ///< For "_key", the only one that it goes by, if any.
    bool nulls_last = false;
    NumberOf number;
  };

  /// From one object or a list of them. Null leaves the rules as they are.
  void read(const Json& order);
  /// Finds the metrics, once the level has its children. Returns whether its own grouping has them
  /// all.
  bool bind(Level& level);
  [[nodiscard]] bool precedes(const Level& level, BucketId left, BucketId right) const;
  /// For the SQL that is shown.
  void outline(const Level& level, sql::Select& select) const;

  std::vector<Rule> rules;
};

/// How a histogram cuts numbers or dates.
class Steps {
 public:
  /// Takes `field`, the interval, `offset`, `missing`, `format` and `time_zone`.
  Steps(Options& options, Rows& rows, bool of_dates);

  [[nodiscard]] Value start_of(const Value& value);
  [[nodiscard]] Value after(const Value& start);
  [[nodiscard]] double length() const {
    return times ? static_cast<double>(times->length()) : interval_;
  }
  /// Of `extended_bounds` or `hard_bounds`, rounded. Either may be NULL.
  [[nodiscard]] std::pair<Value, Value> read_bounds(const Json& bounds, std::int64_t now);

  FieldValues keys;
  Spelling spelling;
  std::optional<TimeBuckets> times;

 private:
  void read_dates(Options& options, Rows& rows);

  double interval_ = 0;
  double offset_ = 0;
};

/// Takes `field` and `missing`. Throws unless they are numbers, dates or booleans.
[[nodiscard]] Values numbers_in(Options& options, Rows& rows, Kind usual = Kind::kDouble,
                                std::int64_t grain = 0);

}  // namespace tallystick::elastic
