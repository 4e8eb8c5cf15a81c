#pragma once

#include "functions/function.h"

namespace tallystick {

// One file each. function.cpp lists them.
FunctionFamily arithmetic_functions();
FunctionFamily array_functions();
FunctionFamily array_algebra_functions();
FunctionFamily bit_functions();
FunctionFamily comparison_functions();
FunctionFamily conditional_functions();
FunctionFamily conversion_functions();
FunctionFamily date_format_functions();
FunctionFamily date_functions();
FunctionFamily hash_functions();
FunctionFamily higher_order_functions();
FunctionFamily interval_functions();
FunctionFamily json_functions();
FunctionFamily math_functions();
FunctionFamily nested_functions();
FunctionFamily pattern_functions();
FunctionFamily random_functions();
FunctionFamily state_functions();
FunctionFamily string_functions();
FunctionFamily text_search_functions();
FunctionFamily text_shape_functions();
FunctionFamily url_functions();
FunctionFamily address_functions();
FunctionFamily date_parsing_functions();
FunctionFamily digest_functions();
FunctionFamily searching_functions();
FunctionFamily simple_json_functions();
FunctionFamily system_functions();
FunctionFamily unicode_functions();
FunctionFamily whole_number_functions();

/// A kernel that gives `operation(a)` for each row.
template <typename Result, typename A, typename Operation>
Kernel unary_kernel(const Operation& operation) {
  return [operation](const KernelInput& input, Column& out) {
    const std::size_t rows = input.rows;
    const A* __restrict a = input.arguments[0].as<A>();
    Result* __restrict result = out.overwrite<Result>(rows);
    for (std::size_t row = 0; row < rows; ++row)
      result[row] = static_cast<Result>(operation(a[row]));
  };
}

/// A kernel that gives `operation(a, b)` for each row.
template <typename Result, typename A, typename B, typename Operation>
Kernel binary_kernel(Operation operation) {
  return [operation](const KernelInput& input, Column& out) {
    const std::size_t rows = input.rows;
    const A* __restrict a = input.arguments[0].as<A>();
    const B* __restrict b = input.arguments[1].as<B>();
    Result* __restrict result = out.overwrite<Result>(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      result[row] = static_cast<Result>(operation(a[row], b[row]));
    }
  };
}

/// Gives the values of its first argument, which are not NULL any more.
void copy_values(const KernelInput& input, Column& out);

}  // namespace tallystick
