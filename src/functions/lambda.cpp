#include "functions/lambda.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/query_context.h"
#include "column/encoding.h"
#include "functions/evaluator.h"
#include "functions/origin.h"

namespace tallystick {
namespace {

using Text = std::string_view;

/// The arguments are the arrays, and then the values that the body takes from the row.
struct ArrayMap {
  [[nodiscard]] std::vector<Elements> unpack(const KernelInput& input,
                                             std::span<const std::uint8_t> nulls) const {
    std::vector<Elements> all(arrays.size());
    Buffer<Text> wanted(input.rows);
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::size_t row = 0; row < input.rows; ++row)
        wanted[row] = input.is_unwanted(row) || (!nulls.empty() && nulls[row] != 0)
                          ? ""
                          : input.arguments[i].as<Text>()[row];
      all[i].unpack(arrays[i], {Physical::kString, input.rows, wanted.data()});
      if (!std::ranges::equal(all[i].rows, all[0].rows))
        throw RowError({ErrorCode::kUnequalArrays, "The arrays of a lambda must be equally long."},
                       0);
    }
    return all;
  }

  void operator()(const KernelInput& input, Column& out) const {
    Buffer<std::uint8_t> nulls;
    merge_nulls(input.arguments.first(arrays.size()), nulls);
    const std::vector<Elements> all = unpack(input, nulls);
    const Buffer<std::uint32_t>& rows = all[0].rows;
    Evaluator evaluator({&body, 1}, layout);
    std::vector<Column> taken(input.arguments.size() - all.size());
    Column flat;
    Batch batch;
    Bytes array;
    out.clear();
    const auto close_before = [&](std::size_t row) {
      for (; out.size() < row; array.clear()) out.push(Text(array += kNoMore));
    };
    for (std::size_t first = 0; first < rows.size(); first += batch.rows) {
      check_cancelled();
      batch.rows = std::min(kBatchRows, rows.size() - first);
      batch.columns.clear();
      for (const Elements& elements : all) {
        for (const Column& part : elements.parts)
          batch.columns.push_back(part.view().slice(first, batch.rows));
      }
      for (std::size_t i = 0; i < taken.size(); ++i) {
        taken[i].gather(input.arguments[all.size() + i], {&rows[first], batch.rows});
        batch.columns.push_back(taken[i].view());
      }
      const Vector results = flatten(evaluator.evaluate(batch).columns[0], flat);
      for (std::size_t i = 0; i < batch.rows; ++i) {
        close_before(rows[first + i]);
        encode_value(body->type, results, i, array += kOneMore);
      }
    }
    close_before(input.rows);
    if (!nulls.empty()) add_flags(nulls.data(), {out.edit_nulls(), input.rows});
  }

  std::vector<DataType> arrays;
  ExpressionPtr body;
  std::vector<ColumnId> layout;
};

/// The arguments are the arrays, the start, and the values from the row. It takes one position of
/// all rows at a time.
struct ArrayFold : ArrayMap {
  void operator()(const KernelInput& input, Column& out) const {
    Buffer<std::uint8_t> nulls;
    merge_nulls(input.arguments.first(arrays.size()), nulls);
    const std::vector<Elements> all = unpack(input, nulls);
    const Buffer<std::uint32_t>& row_of = all[0].rows;
    // Of the rows that have elements left:
    std::vector<std::uint32_t> rows;
    std::vector<std::uint32_t> elements;
    for (std::uint32_t i = 0; i < row_of.size(); ++i) {
      if (i > 0 && row_of[i] == row_of[i - 1]) continue;
      rows.push_back(row_of[i]);
      elements.push_back(i);
    }

    const Vector& start = input.arguments[arrays.size()];
    Column ends(start.physical);
    ends.append(start);
    std::vector<std::uint32_t> end_of(input.rows);
    std::iota(end_of.begin(), end_of.end(), 0);
    Evaluator evaluator({&body, 1}, layout);
    std::vector<Column> columns(layout.size());
    columns[0].gather(start, rows);
    for (Batch batch; !rows.empty();) {
      check_cancelled();
      auto next = columns.begin() + 1;
      for (const Elements& array : all) {
        for (const Column& part : array.parts) next++->gather(part.view(), elements);
      }
      for (const Vector& own : input.arguments.subspan(arrays.size() + 1))
        next++->gather(own, rows);
      batch.rows = rows.size();
      view_columns(columns, batch);
      const Vector totals = evaluator.evaluate(batch).columns[0];
      Column going_on(start.physical);
      for (std::size_t i = 0; i < batch.rows; ++i) {
        const std::uint32_t element = elements[i] + 1;
        const bool has_more = element < row_of.size() && row_of[element] == rows[i];
        if (has_more) {
          rows[going_on.size()] = rows[i];
          elements[going_on.size()] = element;
        } else {
          end_of[rows[i]] = ends.size();
        }
        (has_more ? going_on : ends).append(totals.slice(i, 1));
      }
      rows.resize(going_on.size());
      elements.resize(going_on.size());
      columns[0] = std::move(going_on);
    }
    out.clear();
    out.append(ends.view().with_codes(end_of, 0));
  }
};

/// Restates `body` over its parameters and then the values that it takes from the row, which it
/// adds to `arguments`.
void enclose(const ExpressionPtr& body, std::span<const ColumnId> parameters,
             std::vector<ExpressionPtr>& arguments, ArrayMap& map) {
  ExpressionMap<ColumnId> taken;
  const auto input = [](ColumnId id, const ExpressionPtr& part) {
    return make_column(id, part->type, fmt::format("_{}", id + 1));
  };
  map.body = substitute(body, [&](const ExpressionPtr& part) -> ExpressionPtr {
    bool has_parameter = false;
    for_each_column(*part, [&](const Expression& column) {
      has_parameter = has_parameter || std::ranges::count(parameters, column.column) > 0;
    });
    if (part->is_column() && has_parameter)
      return input(std::ranges::find(parameters, part->column) - parameters.begin(), part);
    // What may fail stays within, where it is computed only for the elements that need it.
    if (has_parameter || part->is_literal() || part->may_fail || part->is_random) return nullptr;
    const auto [known, is_new] = taken.emplace(part, parameters.size() + taken.size());
    if (is_new) arguments.push_back(part);
    return input(known->second, part);
  });
  map.layout.resize(parameters.size() + taken.size());
  std::iota(map.layout.begin(), map.layout.end(), 0);
}

}  // namespace

ExpressionPtr make_array_fold(const ExpressionPtr& body, std::span<const ColumnId> parameters,
                              std::vector<ExpressionPtr> arrays, const ExpressionPtr& start) {
  ArrayFold fold;
  for (const ExpressionPtr& array : arrays) fold.arrays.push_back(array->type);
  std::vector<ExpressionPtr> arguments = std::move(arrays);
  arguments.push_back(start);
  CallOrigin origin{.maker = CallOrigin::Maker::kArrayFold,
                    .arguments = arguments,
                    .lambda = body,
                    .parameters = {parameters.begin(), parameters.end()}};
  enclose(body, parameters, arguments, fold);
  const Computation computation{.kernel = fold,
                                .may_fail = body->may_fail || fold.arrays.size() > 1,
                                .handles_nulls = true,
                                .is_random = body->is_random,
                                .body = fold.body};
  return make_computed("arrayFold", start->type, std::move(arguments),
                       with_origin(computation, std::move(origin)));
}

ExpressionPtr make_array_map(const ExpressionPtr& body, std::span<const ColumnId> parameters,
                             std::vector<ExpressionPtr> arrays) {
  ArrayMap map;
  for (const ExpressionPtr& array : arrays) map.arrays.push_back(array->type);
  std::vector<ExpressionPtr> arguments = std::move(arrays);
  CallOrigin origin{.maker = CallOrigin::Maker::kArrayMap,
                    .arguments = arguments,
                    .lambda = body,
                    .parameters = {parameters.begin(), parameters.end()}};
  enclose(body, parameters, arguments, map);
  const DataType type = DataType::array(body->type.plain().or_null(body->type.nullable))
                            .or_null(std::ranges::any_of(map.arrays, &DataType::nullable));
  const Computation computation{.kernel = map,
                                .may_fail = body->may_fail || map.arrays.size() > 1,
                                .handles_nulls = true,
                                .is_random = body->is_random,
                                .body = map.body};
  return make_computed("arrayMap", type, std::move(arguments),
                       with_origin(computation, std::move(origin)));
}

}  // namespace tallystick
