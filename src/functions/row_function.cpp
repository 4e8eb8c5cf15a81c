#include "functions/row_function.h"

#include <algorithm>

#include "base/query_context.h"

namespace tallystick {

void Row::run(const std::function<void(Row&)>& compute) {
  out_.clear();
  for (row_ = 0; row_ < input_.rows; ++row_) {
    if (bytes.size() > kBatchRows) check_cancelled();
    bytes.clear();
    try {
      input_.is_unwanted(row_) ? give_default() : compute(*this);
    } catch (const Error& error) {
      throw RowError(error, row_);
    }
  }
}

Items Row::items(std::size_t i) {
  Buffer<std::string_view>& items = items_[i];
  items.clear();
  for (std::string_view rest = text(i); take_one_more(rest);) {
    const std::string_view start = rest;
    for (const DataType& part : types_[i].parts) take_encoded(part, rest);
    items.push_back(start.substr(0, start.size() - rest.size()));
  }
  return items;
}

std::string_view Row::encoded(std::size_t i) {
  encoded_.clear();
  encode_value(types_[i], input_.arguments[i], row_, encoded_);
  return encoded_;
}

void Row::give_items(std::span<const std::string_view> items) {
  for (const std::string_view item : items) add_item(item);
  give_array();
}

ExpressionPtr by_rows(Call& call, const DataType& result, std::function<void(Row&)> compute,
                      bool may_fail) {
  std::vector<DataType> types;
  for (std::size_t i = 0; i < call.size(); ++i) types.push_back(call.type(i));
  Kernel kernel = [types, result, compute = std::move(compute)](const KernelInput& input,
                                                                Column& out) {
    Row(input, types, result, out).run(compute);
  };
  return call.computed_by(result, {.kernel = std::move(kernel), .may_fail = may_fail});
}

void require_kinds(Call& call, std::string_view letters) {
  for (std::size_t i = 0; i < call.size(); ++i) {
    const DataType& type = call.type(i);
    switch (letters[std::min(i, letters.size() - 1)]) {
      case 's':
        call.require(i, type.is_string() || type.is_enum(), "a string");
        if (type.is_enum()) call.convert(i, TypeId::kString);
        break;
      case 'a':
        call.require(i, type.is_array(), "an array");
        break;
      case 'm':
        call.require(i, type.is_map(), "a map");
        break;
      case 'i':
        call.require(i, type.is_integer(), "an integer");
        // A UInt64 that is too large must not turn negative.
        if (type.id == TypeId::kUInt64)
          call.arguments[i] = call.other(
              "if",
              {call.other("greater", {call.arguments[i], make_literal(std::uint64_t{INT64_MAX})}),
               make_literal(std::uint64_t{INT64_MAX}), call.arguments[i]});
        call.convert(i, TypeId::kInt64);
        break;
      case 'f':
        call.require(i, type.is_number() || type.is_decimal() || type.is_wide_integer(),
                     "a number");
        call.convert(i, TypeId::kFloat64);
        break;
      default:
        break;
    }
  }
}

std::size_t checked_size(Int128 size) {
  if (size < 0 || size > kLargestMadeValue)
    fail(ErrorCode::kArraySizeLimit, "A length must be from 0 to {}, but is {}.", kLargestMadeValue,
         size);
  return static_cast<std::size_t>(size);
}

}  // namespace tallystick
