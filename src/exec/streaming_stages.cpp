#include "exec/streaming_stages.h"

#include <algorithm>

#include "column/selection.h"
#include "exec/grouping.h"
#include "functions/evaluator.h"

namespace tallystick {
namespace {

class Filter final : public Operator {
 public:
  Filter(Operator& next, const ExpressionPtr& condition, const ColumnLayout& input,
         std::span<const std::size_t> kept)
      : next_(next), evaluator_({&condition, 1}, input), kept_(kept) {}

  bool push(const Batch& batch) override {
    selection_.choose_true(evaluator_.evaluate(batch).columns[0]);
    return selection_.size() == 0 ||
           next_.push(selection_.apply(pick(batch, kept_, picked_), room_));
  }

 private:
  Operator& next_;
  Evaluator evaluator_;
  std::span<const std::size_t> kept_;
  Selection selection_;
  Selection::BatchRoom room_;
  Batch picked_;
};

class Projection final : public Operator {
 public:
  Projection(Operator& next, const std::vector<ExpressionPtr>& values, const ColumnLayout& input)
      : next_(next), evaluator_(values, input) {}

  bool push(const Batch& batch) override { return next_.push(evaluator_.evaluate(batch)); }

 private:
  Operator& next_;
  Evaluator evaluator_;
};

std::unique_ptr<Operator> pass_on(Operator* next) {
  return make_sink([next](const Batch& batch) { return next->push(batch); });
}

}  // namespace

std::shared_ptr<Stage> make_filter(ExpressionPtr condition, ColumnLayout input,
                                   const ColumnLayout& kept) {
  std::vector<std::size_t> positions;
  for (const ColumnId id : kept) positions.push_back(std::ranges::find(input, id) - input.begin());
  return make_stage(false, [positions, condition = std::move(condition),
                            input = std::move(input)](Operator* next) {
    return std::make_unique<Filter>(*next, condition, input, positions);
  });
}

std::shared_ptr<Stage> make_projection(std::vector<ExpressionPtr> values, ColumnLayout input) {
  return make_stage(false, [values = std::move(values), input = std::move(input)](Operator* next) {
    return std::make_unique<Projection>(*next, values, input);
  });
}

std::shared_ptr<Stage> make_side_branch(std::shared_ptr<Stage> first, std::shared_ptr<Stage> last) {
  return make_stage(false, [first = std::move(first), last = std::move(last)](Operator* next) {
    const std::shared_ptr<Operator> end = last->make_operator(nullptr);
    const std::shared_ptr<Operator> start = first->make_operator(end.get());
    return make_sink([start, end, next, is_wanted = true](const Batch& batch) mutable {
      is_wanted = is_wanted && next->push(batch);
      return start->push(batch);
    });
  });
}

std::shared_ptr<Stage> make_passage() { return make_stage(false, pass_on); }

std::shared_ptr<Stage> make_ordering() { return make_stage(true, pass_on); }

std::shared_ptr<Stage> make_output(Writer& writer, bool is_totals) {
  return make_stage(true, [&writer, is_totals](Operator*) {
    return make_sink([&writer, is_totals](const Batch& batch) {
      is_totals ? writer.write_totals(batch) : writer.write(batch);
      return true;
    });
  });
}

}  // namespace tallystick
