#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "plan/binder.h"

namespace tallystick {

/// The columns that a FROM clause offers. A source is asked only for those that are used.
class Scope {
 public:
  struct Entry : BoundColumn {  // Of a source, the column is null until it is used.
    std::size_t table = 0;
    std::size_t position = 0;  ///< In its source.
    bool is_hidden = false;    ///< Found only with its table's name.
    bool is_of_table = true;   ///< Otherwise USING or ARRAY JOIN made it.
    bool gets_nulls = false;
  };

  /// A join whose step has its kind, and any keys of USING.
  struct Join {
    JoinStep step;
    ExpressionPtr condition;
    sql::Position position = sql::kNoPosition;
    bool is_from_right = false;  ///< It is the right rows that look for their matches.
  };

  explicit Scope(BindContext& context) : context_(context) {}

  /// These add a table's columns, and return the number of the first. Each table but the first must
  /// then be joined.
  std::size_t add_table(std::shared_ptr<Source> source, std::string description, std::string alias);
  std::size_t add_table(BoundSelect subquery, std::string alias);
  void join(Join join);
  void unnest(UnnestStep step) { links_.emplace_back(std::move(step)); }

  /// Adds a column that hides all others of its name. `*` has it in this place, if any.
  void add_column(const ExpressionPtr& column, std::optional<std::size_t> place);
  void hide(std::size_t entry);
  void replace(std::size_t entry, const ExpressionPtr& column);

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  [[nodiscard]] bool has_alias(const std::string& alias) const;
  [[nodiscard]] bool has_table(const std::string& name) const { return has_alias(alias_for(name)); }
  /// Lets `name` stand for the table with this alias, unless another table has it.
  void add_other_name(const std::string& name, const std::string& alias) {
    aliases_by_name_.emplace(name, alias);
  }

  /// Whether a subquery of its has ORDER BY.
  [[nodiscard]] bool is_sorted() const;

  /// By its exact name, or else as the only one that differs in letter case or outer blanks. Of
  /// two tables the left one has it. Among more, a name that several have is an error.
  [[nodiscard]] std::optional<std::size_t> find(const sql::Expression& name, bool exactly) const;
  /// The same, among the entries from `first` up to `end`.
  [[nodiscard]] std::optional<std::size_t> find_between(const std::string& name, std::size_t first,
                                                        std::size_t end) const;
  /// With its table's name, where another table has such a column.
  [[nodiscard]] std::string shown_name(std::size_t entry) const;

  /// Settles the types of these entries and gives them their columns.
  void use(std::span<const std::size_t> entries);
  /// Uses it, and throws if it cannot be read.
  [[nodiscard]] ExpressionPtr column_of(std::size_t entry);
  /// The entries of `*`, or with an alias of `alias.*`.
  [[nodiscard]] std::vector<std::size_t> star(const std::string& alias) const;

  /// Call it last.
  [[nodiscard]] Plan take_plan();

 private:
  struct Table {
    Plan plan;
    std::string alias;
  };

  void add_entry(Entry entry);
  [[nodiscard]] const std::string& alias_for(const std::string& name) const;
  template <typename Fits>
  [[nodiscard]] std::vector<std::size_t> candidates(const std::string& name, bool exactly,
                                                    Fits fits) const;

  BindContext& context_;
  std::vector<Table> tables_;
  std::map<std::string, std::string> aliases_by_name_;
  std::vector<std::variant<Join, UnnestStep>> links_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> star_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_loose_name_;
};

}  // namespace tallystick
