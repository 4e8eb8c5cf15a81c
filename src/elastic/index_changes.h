#pragma once

#include "elastic/call.h"
#include "tables/reserved_table.h"

namespace tallystick::elastic {

/// What a new index gets from its templates and its request.
struct Blueprint {
  /// Takes `settings`, `mappings` and `aliases`, in place of what it has.
  void add(const Json& layer);

  Mapping mapping;
  Json stored = {{"settings", Json::object()}, {"aliases", Json::object()}};  ///< As Index has it.
};

/// Each under its whole name without "index.", and as a string or a list. Throws for one that we
/// would have to ignore.
[[nodiscard]] Json flat_settings(const Json& settings);
/// As an index keeps it. Throws for what is not known.
[[nodiscard]] Json read_alias(const std::string& name, const Json& about);

/// Throws if it is no valid name, is taken, or the user may not make such a table.
void check_new_index(const std::string& name, const Call& call);
void create_index(const std::string& name, const Blueprint& blueprint, const Call& call);

/// For Definition::index.
[[nodiscard]] std::string index_text(Json stored, const Mapping& mapping);
/// Commits a new mapping and settings. `columns` are added, or widened to their types.
void change_index(ReservedTable& reserved, const Json& stored, const Mapping& mapping,
                  const Schema& columns = {});
/// The columns that are made at once for the fields of a mapping, among those that the table lacks.
[[nodiscard]] Schema missing_columns(const Mapping& mapping, const Definition& table);
/// As Documents::WhyFixed.
[[nodiscard]] std::string why_fixed(const Index& index, const ColumnDefinition& column,
                                    bool to_double, BindContext& context);

}  // namespace tallystick::elastic
