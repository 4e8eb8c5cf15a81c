#pragma once

#include <optional>
#include <string>
#include <vector>
#include "base/budget_containers.h"
#include "elastic/reply.h"
#include "elastic/rows.h"
#include "elastic/sources.h"

namespace tallystick::elastic {

struct Hit {
  /// For each sort key, and then its place among the documents.
  std::vector<Value> sort;
  BudgetString text;
};

/// Finds the first documents in some order, and writes them as hits.
class Hits {
 public:
  /// Takes `sort`, `_source`, `fields` and the like. With `shows_place`, sort values end with one
  /// that no other document has.
  Hits(Options& options, Rows& rows, bool shows_place = false);

  [[nodiscard]] bool is_sorted() const { return keys_.size() > 1 || shown_keys_ > 0; }
  /// Keeps only those after a hit's sort values, or a start of them.
  void start_after(const std::vector<Value>& values);
  [[nodiscard]] std::vector<Value> read_sort_values(const Json& search_after) const;

  /// Nothing for a row that is of no bucket.
  using BucketOf = std::function<std::optional<std::uint32_t>(const Batch&, std::size_t row)>;
  /// The first `count` hits of each bucket. The columns of `select` are the buckets' keys.
  [[nodiscard]] std::vector<std::vector<Hit>> find(sql::Select select, std::size_t count,
                                                   std::size_t bucket_count,
                                                   const BucketOf& bucket_of,
                                                   const std::string& purpose);

  /// The members `max_score` and `hits`.
  static void write(std::span<const Hit> hits, bool is_sorted, Reply& out);

 private:
  struct Key {
    Term value;
    Spelling spelling;
    bool descends = false;
    bool nulls_first = false;
  };

  struct Listed {
    std::string pattern;
    Json format;
  };

  void add_key(const std::string& path, const Json& how);
  [[nodiscard]] Term place() const;
  [[nodiscard]] std::optional<Term> from_place_on(const Target& target) const;
  void write_fields(const Index& index, const SourceReader& reader, std::string& out) const;
  [[nodiscard]] BudgetString text_of_hit(const Index& index, SourceReader& reader,
                                         std::span<const Value> sort) const;

  Rows& rows_;
  std::vector<Key> keys_;
  std::size_t shown_keys_ = 0;
  std::optional<Key> place_;
  Term start_ = truth(true);
  Value start_place_;
  SourceFilter source_;
  std::vector<Listed> fields_;
  bool shows_version_;
};

/// The most that `from` and `size` may come to.
inline constexpr std::uint64_t kMostHits = 1'000'000;

}  // namespace tallystick::elastic
