#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/settings.h"
#include "column/column.h"

namespace tallystick {

/// Names a column within one query, wherever it stands in a batch.
using ColumnId = std::uint32_t;

struct CallOrigin;
struct Expression;
using ExpressionPtr = std::shared_ptr<const Expression>;

/// What a kernel computes from: flat vectors of at most kBatchRows rows.
struct KernelInput {
  std::span<const Vector> arguments;
  std::size_t rows = 0;
  /// Flags the rows whose result is not wanted. They must raise no error, and get a valid value.
  const std::uint8_t* unwanted = nullptr;

  [[nodiscard]] bool is_unwanted(std::size_t row) const {
    return unwanted != nullptr && unwanted[row] != 0;
  }
};

/// Overwrites a column with a function's results. Threads share it, so it keeps no state.
using Kernel = std::function<void(const KernelInput&, Column&)>;

/// A kernel's error about one of its rows.
class RowError : public Error {
 public:
  RowError(const Error& error, std::size_t row) : Error(error), row_(row) {}
  [[nodiscard]] std::size_t row() const { return row_; }

 private:
  std::size_t row_;
};

/// Which rows of a later argument are wanted, given the arguments before it.
enum class Laziness : std::uint8_t { kAllRows, kBranches, kUntilFalse, kUntilTrue };

/// How to compute a call.
struct Computation {
  Kernel kernel;
  /// The kernel reads only this many arguments; the others were constants that it has built in.
  std::size_t argument_count = SIZE_MAX;
  bool may_fail = false;
  bool handles_nulls = false;  ///< Otherwise a NULL in any argument gives NULL.
  bool is_random = false;
  bool is_implicit_cast = false;
  bool shows_type = false;  ///< Its text has the result's type as a last argument.
  /// With the other arguments constant, a greater first one never gives a smaller result, unless
  /// that wraps around once. For a time, it holds from 1970 on.
  bool keeps_order = false;
  Laziness laziness = Laziness::kAllRows;
  /// Of a lambda that the kernel has built in. Its columns are the call's arguments, from 0.
  ExpressionPtr body;
  /// How another process can make it again. Null if it cannot.
  std::shared_ptr<const CallOrigin> origin;
};

/// A typed, immutable expression. Equal subtrees may be shared.
struct Expression {
  enum class Kind : std::uint8_t { kColumn, kLiteral, kCall };

  Kind kind = Kind::kLiteral;
  DataType type;
  std::string name;  ///< Of the function, or of the column for messages.
  ColumnId column = 0;
  Value value;
  std::vector<ExpressionPtr> arguments;
  std::shared_ptr<const Computation> computation;

  // Of the whole tree, written out:
  std::uint64_t hash = 0;
  std::size_t size = 1;
  std::size_t depth = 1;
  bool may_fail = false;
  bool is_random = false;

  [[nodiscard]] bool is_literal() const { return kind == Kind::kLiteral; }
  [[nodiscard]] bool is_column() const { return kind == Kind::kColumn; }
  [[nodiscard]] bool is_call_of(std::string_view function) const {
    return kind == Kind::kCall && name == function;
  }
};

[[nodiscard]] ExpressionPtr make_column(ColumnId column, DataType type, std::string name);
[[nodiscard]] ExpressionPtr make_literal(Value value, DataType type);
/// A literal in the narrowest type that holds it.
[[nodiscard]] ExpressionPtr make_literal(Value value);
/// A call that is already resolved. If all its arguments are literals, it is computed now.
[[nodiscard]] ExpressionPtr make_computed(std::string name, DataType type,
                                          std::vector<ExpressionPtr> arguments,
                                          std::shared_ptr<const Computation> computation);

/// Replaces, from the top down, each subtree for which `replacement` returns an expression. That
/// must have the subtree's physical type.
[[nodiscard]] ExpressionPtr substitute(
    const ExpressionPtr& expression,
    const std::function<ExpressionPtr(const ExpressionPtr&)>& replacement);

void for_each_column(const Expression& expression,
                     const std::function<void(const Expression&)>& visit);

[[nodiscard]] bool same_expression(const Expression& left, const Expression& right);

/// In function form, for EXPLAIN and messages.
[[nodiscard]] std::string to_text(const Expression& expression, const Settings& settings);

struct SameExpression {
  std::size_t operator()(const ExpressionPtr& expression) const { return expression->hash; }
  bool operator()(const ExpressionPtr& left, const ExpressionPtr& right) const {
    return same_expression(*left, *right);
  }
};

template <typename T>
using ExpressionMap = std::unordered_map<ExpressionPtr, T, SameExpression, SameExpression>;

}  // namespace tallystick
