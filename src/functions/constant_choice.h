#pragma once

#include <vector>

#include "functions/expression.h"

namespace tallystick {

/// The kernel of a multiIf whose branches are all constants. The Evaluator knows it, and makes a
/// dictionary vector of them.
struct ConstantChoice {
  void operator()(const KernelInput& input, Column& out) const { plain(input, out); }

  /// The arguments are conditions and branches in turn, and a last branch.
  static void choose(const KernelInput& input, Code* __restrict codes) {
    const std::size_t count = input.arguments.size() / 2;
    std::fill_n(codes, input.rows, count);
    for (Code branch = count; branch-- > 0;) {
      const Vector condition = input.arguments[2 * branch];
      const std::uint8_t* truths = condition.as<std::uint8_t>();
      for (std::size_t row = 0; row < input.rows; ++row)
        codes[row] = ((truths[row] != 0) & !condition.is_null(row)) != 0 ? branch : codes[row];
    }
  }

  Kernel plain;
};

}  // namespace tallystick
