#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "column/key_index.h"
#include "functions/cast.h"

namespace tallystick {

struct RowAggregate;

/// What a Computation was made from. Its kernel cannot go to another process, but this can.
struct CallOrigin {
  enum class Maker : std::uint8_t {
    kFunction,
    kCast,
    kErrorForNull,
    kDefaultForNull,
    kSortKey,
    kArrayMap,
    kArrayFold,
    kRowAggregate,
    kSetLookup,
  };

  Maker maker = Maker::kFunction;
  std::string_view function;
  /// As the maker got them. A fold's start comes last.
  std::vector<ExpressionPtr> arguments;
  ExpressionPtr lambda;  ///< The body, or for a function Call::mapped.
  std::vector<ColumnId> parameters;
  std::vector<DataType> types;  ///< From and to, or those of a set's keys.
  const Settings* settings = nullptr;
  CastMode mode = CastMode::kImplicit;
  std::shared_ptr<const KeyIndex> set;
  std::shared_ptr<const RowAggregate> aggregate;
  /// How many computations the function's definition had made before this one.
  std::size_t earlier = 0;
  /// Unless it is null, it gets them all.
  std::vector<std::shared_ptr<const Computation>>* made = nullptr;
};

[[nodiscard]] std::shared_ptr<const Computation> with_origin(Computation computation,
                                                             CallOrigin origin);
[[nodiscard]] std::shared_ptr<const Computation> make_again(CallOrigin origin);

}  // namespace tallystick
