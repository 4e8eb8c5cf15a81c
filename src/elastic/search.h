#pragma once

#include <optional>
#include "elastic/hits.h"
#include "elastic/level.h"

namespace tallystick::elastic {

/// The body of one search, over some indices.
class Search {
 public:
  /// Throws for any member of `options` that neither it nor the caller has asked for.
  Search(Options& options, Rows& rows, bool has_typed_keys, bool shows_place);

  /// Runs all that comes before the hits.
  void aggregate();
  /// Nothing if it is not asked for.
  [[nodiscard]] std::optional<std::uint64_t> total() const { return total_; }
  /// Those that `from`, `size` and `search_after` ask for.
  [[nodiscard]] std::vector<Hit> page();
  /// Up to `count` after the hit that has these sort values, or from the start.
  [[nodiscard]] std::vector<Hit> hits_after(const std::vector<Value>& last, std::size_t count);
  [[nodiscard]] bool is_sorted() const { return hits_ && hits_->is_sorted(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The member `aggregations`, if there are any.
  void write_aggregations(Reply& out) const;

 private:
  Plan plan_;
  Level top_;
  Term hit_condition_;
  bool counts_apart_;
  bool wants_total_;
  std::size_t from_;
  std::size_t size_;
  std::optional<Hits> hits_;  ///< Nothing if there is no index.
  std::vector<Value> after_;
  std::optional<std::uint64_t> total_;
};

/// The body of a request, with what the parameters of its URL say in place of that.
[[nodiscard]] Json with_parameters(Json body, const Json& parameters);

[[nodiscard]] std::uint64_t count_rows(Rows& rows, Term condition);

}  // namespace tallystick::elastic
