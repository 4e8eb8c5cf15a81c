#include "functions/evaluator.h"
#include "functions/constant_choice.h"

#include <algorithm>

namespace tallystick {

Evaluator::Evaluator(std::span<const ExpressionPtr> expressions, std::span<const ColumnId> layout) {
  for (std::size_t i = 0; i < layout.size(); ++i) positions_[layout[i]] = i;
  for (const ExpressionPtr& expression : expressions)
    outputs_.push_back(compile(expression, nullptr));
  output_.columns.resize(outputs_.size());
}

Evaluator::Step* Evaluator::compile(const ExpressionPtr& expression, Step* guard) {
  if (!expression->may_fail) guard = nullptr;
  ExpressionMap<Step*>& compiled = compiled_[guard];
  if (const auto found = compiled.find(expression); found != compiled.end()) return found->second;

  std::vector<Step*> arguments;
  if (expression->kind == Expression::Kind::kCall) compile_arguments(*expression, guard, arguments);
  Step& step = steps_.emplace_back();
  step.expression = expression.get();
  step.arguments = std::move(arguments);
  step.guard = guard;
  for (Column* column : {&step.room, &step.flat_room, &step.entries}) {
    column->reset(expression->type.physical());
  }
  if (expression->is_column()) {
    step.position = positions_.at(expression->column);
  } else if (expression->is_literal()) {
    step.entries.append(expression->value);
    step.dictionary_id = new_dictionary_id();
  }
  return compiled[expression] = &step;
}

void Evaluator::compile_arguments(const Expression& call, Step* guard,
                                  std::vector<Step*>& arguments) {
  const Laziness laziness = call.may_fail ? call.computation->laziness : Laziness::kAllRows;
  const std::size_t count = std::min(call.arguments.size(), call.computation->argument_count);
  for (std::size_t i = 0; i < count; ++i) {
    Step* own_guard = guard;
    if (laziness == Laziness::kBranches && i % 2 == 1) {
      own_guard = add_guard(guard, arguments.back(), false, true, true);
      guard = add_guard(guard, arguments.back(), true, false, false);
    } else if (laziness >= Laziness::kUntilFalse && i > 0) {
      const bool until_true = laziness == Laziness::kUntilTrue;
      own_guard = guard = add_guard(guard, arguments.back(), until_true, !until_true, false);
    }
    arguments.push_back(compile(call.arguments[i], own_guard));
  }
}

Evaluator::Step* Evaluator::add_guard(Step* outer, Step* condition, bool if_true, bool if_false,
                                      bool if_null) {
  Step& step = steps_.emplace_back();
  step.arguments = {condition};
  step.guard = outer;
  step.flags_true = if_true;
  step.flags_false = if_false;
  step.flags_null = if_null;
  return &step;
}

const Batch& Evaluator::evaluate(const Batch& input) {
  for (Step& step : steps_) {
    step.flat_result.reset();
    if (step.expression == nullptr) {
      run_guard(step, input.rows);
    } else if (step.expression->is_column()) {
      step.result = input.columns[step.position];
    } else if (step.expression->is_literal()) {
      step.result = step.entries.view().repeated(input.rows, step.dictionary_id);
    } else if (!run_on_dictionary(step)) {
      run_on_rows(step, input.rows);
    }
  }
  output_.rows = input.rows;
  for (std::size_t i = 0; i < outputs_.size(); ++i) output_.columns[i] = outputs_[i]->result;
  return output_;
}

Vector Evaluator::flat(Step& step, std::size_t rows) {
  if (step.expression->is_literal()) {
    // Written out once, so that kernels need no second form for constants.
    if (step.flat_room.size() < rows) {
      step.flat_room.append(step.expression->value, rows - step.flat_room.size());
    }
    return step.flat_room.view().slice(0, rows);
  }
  if (!step.flat_result) step.flat_result = flatten(step.result, step.flat_room);
  return *step.flat_result;
}

void Evaluator::run_guard(Step& step, std::size_t rows) {
  const Vector condition = flat(*step.arguments[0], rows);
  auto* flags = step.room.overwrite<std::uint8_t>(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const bool is_true = condition.as<std::uint8_t>()[row] != 0;
    flags[row] =
        condition.is_null(row) ? step.flags_null : (is_true ? step.flags_true : step.flags_false);
  }
  if (step.guard != nullptr) add_flags(step.guard->result.as<std::uint8_t>(), {flags, rows});
  step.result = step.room.view();
}

bool Evaluator::run_on_dictionary(Step& step) {
  if (step.expression->computation->is_random) return false;
  const Vector* source = nullptr;
  std::uint64_t source_dictionary = 0;
  for (const Step* argument : step.arguments) {
    if (argument->expression->is_literal()) continue;
    const Vector& vector = argument->result;
    if (source == nullptr) source = &vector;
    if (!vector.has_dictionary() || vector.codes != source->codes ||
        vector.entry_count != source->entry_count) {
      return false;
    }
    // Ids only grow, so the greatest changes whenever any does.
    source_dictionary = std::max(source_dictionary, vector.dictionary_id);
  }
  if (source == nullptr) return false;

  if (std::exchange(step.source_dictionary, source_dictionary) != source_dictionary) {
    step.entries.clear();
    step.dictionary_id = new_dictionary_id();
    step.has_bad_entry = false;
  }
  while (!step.has_bad_entry && step.entries.size() < source->entry_count) {
    const std::size_t first = step.entries.size();
    const std::size_t count = std::min(kBatchRows, source->entry_count - first);
    arguments_.clear();
    for (Step* argument : step.arguments) {
      arguments_.push_back(argument->expression->is_literal()
                               ? flat(*argument, count)
                               : argument->result.entries().slice(first, count));
    }
    try {
      run_kernel(step, count, nullptr);
      step.entries.append(step.room.view());
    } catch (const RowError&) {
      step.has_bad_entry = true;  // Perhaps no row uses it. Going row by row will tell.
    }
  }
  if (step.has_bad_entry) return false;
  step.result = step.entries.view().with_codes({source->codes, source->size}, step.dictionary_id);
  step.result.is_run = source->is_run;
  return true;
}

void Evaluator::run_on_rows(Step& step, std::size_t rows) {
  arguments_.clear();
  for (Step* argument : step.arguments) arguments_.push_back(flat(*argument, rows));
  if (step.expression->computation->kernel.target<ConstantChoice>() != nullptr) {
    if (step.choices.size() == 0) {
      step.choices.reset(step.expression->type.physical());
      for (std::size_t i = 1; i <= arguments_.size(); i += 2)
        step.choices.append(step.arguments[std::min(i, arguments_.size() - 1)]->expression->value);
      step.choices_id = new_dictionary_id();
    }
    step.codes.resize(rows);
    ConstantChoice::choose({arguments_, rows}, step.codes.data());
    step.result = step.choices.view().with_codes(step.codes, step.choices_id);
    return;
  }
  run_kernel(step, rows, step.guard != nullptr ? step.guard->result.as<std::uint8_t>() : nullptr);
  step.result = step.room.view();
}

void Evaluator::run_kernel(Step& step, std::size_t rows, const std::uint8_t* unwanted) {
  const Computation& computation = *step.expression->computation;
  const bool has_nulls = !computation.handles_nulls && merge_nulls(arguments_, nulls_);
  if (has_nulls && computation.may_fail) {
    unwanted_.clear();
    unwanted_.append(nulls_);
    if (unwanted != nullptr) add_flags(unwanted, unwanted_);
    unwanted = unwanted_.data();
  }
  computation.kernel({arguments_, rows, unwanted}, step.room);
  if (has_nulls) add_flags(nulls_.data(), {step.room.edit_nulls(), rows});
}

}  // namespace tallystick
