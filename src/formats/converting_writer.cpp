#include "formats/converting_writer.h"

#include <deque>

#include "base/text.h"
#include "functions/cast.h"
#include "functions/evaluator.h"

namespace tallystick {

namespace {

class ConvertingWriter final : public Writer {
 public:
  ConvertingWriter(const Schema& from, const Schema& to, const Settings& settings,
                   std::unique_ptr<Writer> next)
      : to_(to), next_(std::move(next)) {
    casts_.reserve(from.size());
    for (std::size_t i = 0; i < from.size(); ++i) {
      casts_.push_back(
          make_data_cast(make_column(0, from[i].type, from[i].name), to[i].type, settings));
      evaluators_.emplace_back(std::span(&casts_.back(), 1), std::array<ColumnId, 1>{0});
    }
  }

  void write(const Batch& batch) override {
    converted_ = batch;
    for (std::size_t i = 0; i < evaluators_.size(); ++i) {
      try {
        converted_.columns[i] =
            evaluators_[i].evaluate({batch.rows, {batch.columns[i]}}).columns[0];
      } catch (const RowError& error) {
        fail(error.code(), "Row {}, column {}: {}", rows_ + error.row() + 1, printable(to_[i].name),
             error.what());
      }
    }
    rows_ += batch.rows;
    next_->write(converted_);
  }

  void finish() override { next_->finish(); }

 private:
  Schema to_;
  std::unique_ptr<Writer> next_;
  std::vector<ExpressionPtr> casts_;
  std::deque<Evaluator> evaluators_;
  std::uint64_t rows_ = 0;
  Batch converted_;
};

DataType common_form(DataType type, const std::function<DataType(const DataType&)>& adapt) {
  if (type.is_nested()) {
    for (DataType& part : type.parts) part = common_form(part, adapt);
    return type;
  }
  const bool is_own = type.is_wide_integer() || (type.is_quoted() && !type.is_temporal());
  return (is_own ? TypeId::kString : adapt(type)).or_null(type.nullable);
}

}  // namespace

std::unique_ptr<Writer> with_conversion(const Schema& from, const Schema& to,
                                        const Settings& settings, std::unique_ptr<Writer> next) {
  return std::make_unique<ConvertingWriter>(from, to, settings, std::move(next));
}

std::unique_ptr<Writer> with_common_types(
    const WriterTarget& target,
    const std::function<std::unique_ptr<Writer>(const WriterTarget&)>& make,
    const std::function<DataType(const DataType&)>& adapt) {
  Schema schema = target.schema;
  for (Field& field : schema) field.type = common_form(field.type, adapt);
  return with_conversion(target.schema, schema, target.settings,
                         make({target.format, schema, target.settings, target.output}));
}

}  // namespace tallystick
