#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "elastic/spelling.h"
#include "elastic/targets.h"

namespace tallystick::elastic {

/// A field over all indices of a request, in the form that Spelling has for its values.
struct Values : FieldValues {
  Spelling spelling;
  bool is_mapped = false;
  bool is_summary = false;
  /// Whether their sum is known to fit 64 bits.
  bool are_small = false;
};

/// The rows of a request's indices, as one table. Each index has its own mapping, so a term is
/// written for each, and becomes a column of their union. With one index there is no union.
class Rows {
 public:
  /// For a view, no field may be unmapped, and nothing is assumed of the rows that there are now.
  Rows(std::vector<Target> targets, BindContext& context, std::int64_t now,
       bool is_for_view = false);

  [[nodiscard]] Term expose(const std::function<Term(const Target&)>& term_for);
  [[nodiscard]] Term condition(const Json& query);

  struct Wish {
    Json missing;                 ///< What a row without a value gets.
    Kind usual = Kind::kKeyword;  ///< Of a field that no index has.
    std::int64_t grain = 0;       ///< Dates may be rounded down to this many milliseconds.
    /// Of an aggregation. A missing date is written in its format and zone, and not the field's.
    Options* options = nullptr;
  };
  /// Throws for a text.
  [[nodiscard]] Values values(const std::string& path, const Wish& wish);
  /// The aggregate that counts documents.
  [[nodiscard]] Term count();
  /// A name that no column has.
  [[nodiscard]] std::string new_name() { return prefix_ + std::to_string(++names_); }

  /// Gives `select` its table.
  [[nodiscard]] sql::Select over_all(sql::Select select);
  /// The same with only one index, and with some more columns that are terms of that.
  [[nodiscard]] sql::Select over_one(sql::Select select, std::size_t target, const Terms& own);
  /// The batches are flat.
  void run(const sql::Select& select, const std::function<void(const Batch&)>& visit) const;

  [[nodiscard]] std::span<const Target> targets() const { return targets_; }
  [[nodiscard]] BindContext& context() const { return context_; }
  [[nodiscard]] std::int64_t now() const { return now_; }

  /// Hears of each query and what it is for, if it is set.
  std::function<void(const std::string& purpose, const sql::Select&)> listener;

 private:
  [[nodiscard]] sql::Select branch(std::size_t target) const;
  [[nodiscard]] Term alias_filter(const Target& target) const;

  std::vector<Target> targets_;
  BindContext& context_;
  std::int64_t now_;
  bool is_for_view_;
  std::string prefix_ = "_k";
  std::size_t names_ = 0;
  std::vector<Terms> exposed_;  ///< For each target.
};

/// The batches are flat.
void run_select(const sql::Select& select, BindContext& context,
                const std::function<void(const Batch&)>& visit);

}  // namespace tallystick::elastic
