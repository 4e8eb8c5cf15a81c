#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "functions/expression.h"

namespace tallystick {

/// A call that is being resolved. A definition checks its arguments, converts them as its kernel
/// needs, and ends with computed_by(), or returns another expression that means the same.
struct Call {
  std::string_view name;
  std::vector<ExpressionPtr> arguments;
  const Settings& settings;
  bool handles_nulls = false;
  /// The array of a lambda's results, if one was given. The only argument is then its first array.
  ExpressionPtr mapped;
  /// The call as it was given. computed_by() counts its own calls in it.
  CallOrigin* origin = nullptr;

  [[nodiscard]] std::size_t size() const { return arguments.size(); }
  [[nodiscard]] const DataType& type(std::size_t i) const { return arguments[i]->type; }

  /// Unless `holds`, refuses argument i as not being `wanted`, such as "a number".
  void require(std::size_t i, bool holds, std::string_view wanted) const;
  void require_numbers() const;
  void require_integers() const;
  [[nodiscard]] const std::string& constant_string(std::size_t i) const;
  [[nodiscard]] std::int64_t constant_integer(std::size_t i) const;

  /// Converts argument i to `type`. It stays Nullable if it was.
  void convert(std::size_t i, const DataType& type);
  void convert_all(const DataType& type);
  /// Converts a number to UInt8, where anything but 0 is true.
  void convert_to_condition(std::size_t i);

  /// `result` becomes Nullable and LowCardinality as the arguments demand.
  [[nodiscard]] ExpressionPtr computed_by(DataType result, Computation computation);
  /// Whether argument i is a constant number above 0.
  [[nodiscard]] bool is_positive(std::size_t i) const;

  /// Another function's call.
  [[nodiscard]] ExpressionPtr other(std::string_view function,
                                    std::vector<ExpressionPtr> with_arguments) const;
};

struct FunctionDefinition {
  std::string_view names;  ///< The name and then any aliases, with spaces between.
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  ExpressionPtr (*resolve)(Call&);
  std::string_view description;
  bool handles_nulls = false;  ///< Otherwise a NULL in any argument gives NULL.
  bool takes_lambda = false;
  /// Where it handles NULL, one in the first this many arguments gives NULL all the same.
  std::size_t strict_arguments = 0;

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
};

inline constexpr bool kHandlesNulls = true;

/// For a function whose later arguments are elements, which may be NULL.
[[nodiscard]] constexpr FunctionDefinition strict_in_first(std::size_t count,
                                                           FunctionDefinition definition) {
  definition.handles_nulls = true;
  definition.strict_arguments = count;
  return definition;
}

struct FunctionFamily {
  std::string_view title;
  std::span<const FunctionDefinition> definitions;
};

[[nodiscard]] std::span<const FunctionFamily> function_families();

/// By name or alias, in any letter case. Null if there is none.
[[nodiscard]] const FunctionDefinition* find_function(std::string_view name);

/// Resolves a call of a function that exists, and computes it now if it is constant.
[[nodiscard]] ExpressionPtr make_call(std::string_view name, std::vector<ExpressionPtr> arguments,
                                      const Settings& settings, ExpressionPtr mapped = nullptr);

}  // namespace tallystick
