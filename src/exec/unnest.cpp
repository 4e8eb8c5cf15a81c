#include "exec/unnest.h"

#include "column/encoding.h"
#include "column/selection.h"

namespace tallystick {
namespace {

class Unnest final : public Operator {
 public:
  Unnest(std::span<const DataType> arrays, bool keeps_empty, Operator& next)
      : keeps_empty_(keeps_empty), next_(next) {
    for (const DataType& type : arrays)
      arrays_.emplace_back(type.parts[0]).elements.reset(type.parts[0].physical());
  }

  bool push(const Batch& batch) override {
    const std::size_t others = batch.columns.size() - arrays_.size();
    for (std::size_t i = 0; i < arrays_.size(); ++i)
      arrays_[i].rows = flatten(batch.columns[others + i], arrays_[i].room);
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      for (Array& array : arrays_)
        array.rest = array.rows.is_null(row) ? "" : array.rows.as<std::string_view>()[row];
      bool is_empty = true;
      for (; take_position(); is_empty = false) {
        if (!add_row(batch, row)) return false;
      }
      if (!is_empty || !keeps_empty_) continue;
      for (Array& array : arrays_) array.elements.append(default_value(array.element));
      if (!add_row(batch, row)) return false;
    }
    return flush(batch);
  }

 private:
  struct Array {
    const DataType& element;
    Vector rows;
    std::string_view rest;
    Column room;
    Column elements;
  };

  bool take_position() {
    std::size_t taken = 0;
    for (Array& array : arrays_) {
      if (!take_one_more(array.rest)) continue;
      decode_value(array.element, array.rest, array.elements);
      ++taken;
    }
    if (taken % arrays_.size() != 0)
      fail(ErrorCode::kUnequalArrays, "The arrays of ARRAY JOIN must be equally long in each row.");
    return taken > 0;
  }

  bool add_row(const Batch& batch, std::uint32_t row) {
    rows_.push_back(row);
    return rows_.size() < kBatchRows || flush(batch);
  }

  bool flush(const Batch& batch) {
    if (rows_.empty()) return true;
    check_cancelled();
    Batch& out = output_.batch;
    out.rows = rows_.size();
    out.columns.clear();
    output_.columns.resize(batch.columns.size() - arrays_.size());
    for (Selection::Room& room : output_.columns)
      out.columns.push_back(room.gather(batch.columns[out.columns.size()], rows_));
    for (const Array& array : arrays_) out.columns.push_back(array.elements.view());
    const bool wants_more = next_.push(out);
    rows_.clear();
    for (Array& array : arrays_) array.elements.clear();
    return wants_more;
  }

  bool keeps_empty_;
  Operator& next_;
  std::vector<Array> arrays_;
  Buffer<std::uint32_t> rows_;
  Selection::BatchRoom output_;
};

}  // namespace

std::shared_ptr<Stage> make_unnest(std::vector<DataType> arrays, bool keeps_empty) {
  return make_stage(false, [arrays = std::move(arrays), keeps_empty](Operator* next) {
    return std::make_unique<Unnest>(arrays, keeps_empty, *next);
  });
}

}  // namespace tallystick
