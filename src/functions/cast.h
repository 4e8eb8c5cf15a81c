#pragma once

#include "functions/expression.h"

namespace tallystick {

enum class CastMode : std::uint8_t {
  kImplicit,  ///< Made by a function, to a type that holds the values.
  kExplicit,  ///< As CAST: numbers wrap around, dates are clamped, unreadable text is an error.
  kOrNull,    ///< Unreadable text gives NULL.
  kOrZero,    ///< Unreadable text gives 0.
  kExact,     ///< A value that would change is an error.
};

/// A NULL that meets a type that is not Nullable is an error.
[[nodiscard]] ExpressionPtr make_cast(const ExpressionPtr& value, const DataType& type,
                                      CastMode mode, const Settings& settings);

/// Casts data on its way in or out: exactly, unless strict_values is off.
[[nodiscard]] ExpressionPtr make_data_cast(const ExpressionPtr& value, const DataType& type,
                                           const Settings& settings);

/// To a type that widened_type() gave. A value that would change is an error.
[[nodiscard]] ExpressionPtr make_widened(const ExpressionPtr& value, const DataType& type,
                                         const Settings& settings);

/// Gives 0 or '' for NULL. `type` is the value's type without Nullable.
[[nodiscard]] ExpressionPtr make_default_for_null(const ExpressionPtr& value, const DataType& type);

/// The literal in `type`, or null if it would change.
[[nodiscard]] ExpressionPtr convert_exactly(const ExpressionPtr& literal, const DataType& type,
                                            const Settings& settings);

}  // namespace tallystick
