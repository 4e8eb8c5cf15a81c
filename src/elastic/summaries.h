#pragma once

#include "elastic/call.h"
#include "elastic/rows.h"

namespace tallystick::elastic {

/// An index with one document for each group of another's. A materialized view, `_states.NAME`,
/// keeps the states of its aggregates, and the index is a plain view that finishes them.
class Summary {
 public:
  explicit Summary(Rows& rows) : rows_(rows) {}

  // These take a term of the source, and give one for add_field().
  [[nodiscard]] Term key(Term value);
  [[nodiscard]] Term result(Term with_aggregates);

  void add_field(const std::string& path, Term value);

  /// Over the source itself, with the fields as its columns.
  [[nodiscard]] sql::Select preview() const;
  /// Makes both views, or replaces them, with all rows that the source has. `stored` is as Index
  /// has it.
  void create(const std::string& name, const Json& stored, const Mapping& mapping,
              const Call& call) const;

  sql::Select grouping;  ///< The caller adds its joins and its condition.

 private:
  Rows& rows_;
  Terms fields_;
  std::map<std::string, std::string> states_;  ///< The names of columns, by their SQL.
};

[[nodiscard]] TableName states_of(const TableName& summary);
/// Makes a plain table of a summary's states, so that it stays as it is.
void freeze_summary(const TableName& summary, BindContext& context);
/// Before an index is deleted: freezes the summaries of it, and drops its own states if it has any.
void detach_summaries(const TableName& index, BindContext& context);

}  // namespace tallystick::elastic
