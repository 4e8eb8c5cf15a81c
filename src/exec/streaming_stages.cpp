#include "exec/streaming_stages.h"

#include <algorithm>

#include "column/selection.h"
#include "functions/evaluator.h"

namespace tallystick {
namespace {

class Filter final : public Operator {
 public:
  Filter(Operator* next, const ExpressionPtr& condition, const ColumnLayout& input,
         const std::vector<std::size_t>& kept)
      : next_(*next), evaluator_({&condition, 1}, input), kept_(kept), rooms_(kept.size()) {
    output_.columns.resize(kept.size());
  }

  bool push(const Batch& batch) override {
    selection_.choose_true(evaluator_.evaluate(batch).columns[0]);
    output_.rows = selection_.size();
    if (output_.rows == 0) return true;
    for (std::size_t i = 0; i < kept_.size(); ++i)
      output_.columns[i] = selection_.apply(batch.columns[kept_[i]], rooms_[i]);
    return next_.push(output_);
  }

 private:
  Operator& next_;
  Evaluator evaluator_;
  const std::vector<std::size_t>& kept_;
  Selection selection_;
  std::vector<Selection::Room> rooms_;
  Batch output_;
};

class Projection final : public Operator {
 public:
  Projection(Operator* next, const std::vector<ExpressionPtr>& values, const ColumnLayout& input)
      : next_(*next), evaluator_(values, input) {}

  bool push(const Batch& batch) override { return next_.push(evaluator_.evaluate(batch)); }

 private:
  Operator& next_;
  Evaluator evaluator_;
};

class Limit final : public Operator {
 public:
  Limit(Operator* next, std::uint64_t offset, std::uint64_t count)
      : next_(*next), to_skip_(offset), to_take_(count) {}

  bool push(const Batch& batch) override {
    const std::size_t skipped = std::min<std::uint64_t>(to_skip_, batch.rows);
    output_.rows = std::min<std::uint64_t>(to_take_, batch.rows - skipped);
    to_skip_ -= skipped;
    to_take_ -= output_.rows;
    output_.columns.clear();
    for (const Vector& column : batch.columns)
      output_.columns.push_back(column.slice(skipped, output_.rows));
    return (output_.rows == 0 || next_.push(output_)) && to_take_ > 0;
  }

 private:
  Operator& next_;
  std::uint64_t to_skip_;
  std::uint64_t to_take_;
  Batch output_;
};

class Write final : public Operator {
 public:
  Write(Operator*, Writer* writer) : writer_(*writer) {}

  bool push(const Batch& batch) override {
    writer_.write(batch);
    return true;
  }

 private:
  Writer& writer_;
};

/// A stage whose operators share nothing but the arguments that they are made from.
template <typename Kind, typename... Arguments>
std::shared_ptr<Stage> stage_of(bool is_ordered, Arguments... arguments) {
  class Made final : public Stage {
   public:
    Made(bool is_ordered, Arguments... arguments)
        : is_ordered_(is_ordered), arguments_(std::move(arguments)...) {}

    [[nodiscard]] bool needs_order() const override { return is_ordered_; }
    [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator* next) override {
      return std::apply(
          [&](const Arguments&... held) { return std::make_unique<Kind>(next, held...); },
          arguments_);
    }

   private:
    bool is_ordered_;
    std::tuple<Arguments...> arguments_;
  };
  return std::make_shared<Made>(is_ordered, std::move(arguments)...);
}

}  // namespace

std::shared_ptr<Stage> make_filter(ExpressionPtr condition, ColumnLayout input,
                                   const ColumnLayout& kept) {
  std::vector<std::size_t> positions;
  positions.reserve(kept.size());
  for (const ColumnId id : kept) positions.push_back(std::ranges::find(input, id) - input.begin());
  return stage_of<Filter>(false, std::move(condition), std::move(input), std::move(positions));
}

std::shared_ptr<Stage> make_projection(std::vector<ExpressionPtr> values, ColumnLayout input) {
  return stage_of<Projection>(false, std::move(values), std::move(input));
}

std::shared_ptr<Stage> make_limit(std::uint64_t offset, std::uint64_t count) {
  return stage_of<Limit>(true, offset, count);
}

std::shared_ptr<Stage> make_output(Writer& writer) { return stage_of<Write>(true, &writer); }

}  // namespace tallystick
