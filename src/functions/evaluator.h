#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "functions/expression.h"

namespace tallystick {

/// Computes expressions over batches. It belongs to one thread.
///
/// A subexpression that stands twice is computed once. A function of one dictionary vector runs
/// once for each entry, and gives a dictionary vector. An error is raised only for a row that
/// needs the value: not for an unused entry, nor in a branch that the row does not take.
class Evaluator {
 public:
  /// `layout` names the columns of the batches, in order.
  Evaluator(std::span<const ExpressionPtr> expressions, std::span<const ColumnId> layout);

  /// One column for each expression. They hold until the next call, and while `input` does.
  const Batch& evaluate(const Batch& input);

 private:
  struct Step {
    const Expression* expression = nullptr;  ///< Null for a guard.
    std::vector<Step*> arguments;
    std::size_t position = 0;  ///< Of a column, in the input.
    /// Flags the rows for which this step is not wanted.
    Step* guard = nullptr;
    /// A guard also flags the rows where its argument is one of these.
    bool flags_true = false;
    bool flags_false = false;
    bool flags_null = false;

    Vector result;
    std::optional<Vector> flat_result;
    Column room;
    Column flat_room;

    Column entries;  ///< A literal, or the results for the entries of `source_dictionary`.
    std::uint64_t source_dictionary = 0;
    std::uint64_t dictionary_id = 0;
    bool has_bad_entry = false;

    // Of a ConstantChoice:
    Column choices;
    std::uint64_t choices_id = 0;
    Buffer<Code> codes;
  };

  Step* compile(const ExpressionPtr& expression, Step* guard);
  Step* add_guard(Step* outer, Step* condition, bool if_true, bool if_false, bool if_null);
  void compile_arguments(const Expression& call, Step* guard, std::vector<Step*>& arguments);

  void run_guard(Step& step, std::size_t rows);
  bool run_on_dictionary(Step& step);
  void run_on_rows(Step& step, std::size_t rows);
  void run_kernel(Step& step, std::size_t rows, const std::uint8_t* unwanted);
  static Vector flat(Step& step, std::size_t rows);

  std::unordered_map<ColumnId, std::size_t> positions_;
  std::map<const Step*, ExpressionMap<Step*>> compiled_;  ///< By guard.
  std::deque<Step> steps_;
  std::vector<Step*> outputs_;
  Batch output_;

  std::vector<Vector> arguments_;
  Buffer<std::uint8_t> nulls_;
  Buffer<std::uint8_t> unwanted_;
};

}  // namespace tallystick
