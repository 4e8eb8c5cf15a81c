#include "column/column.h"

#include <algorithm>
#include <cstring>

namespace tallystick {
namespace {

template <typename T>
void gather_values(const T* __restrict values, std::span<const std::uint32_t> rows,
                   T* __restrict out) {
  const std::size_t count = rows.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) out[i] = values[rows[i]];
}

}  // namespace

void* Column::extend_bytes(std::size_t rows) {
  const std::size_t used = values_.size();
  values_.resize(used + rows * width_of(physical_));
  size_ += rows;
  if (!nulls_.empty()) nulls_.resize(size_, 0);
  return values_.data() + used;
}

std::uint8_t* Column::edit_nulls() {
  nulls_.resize(size_, 0);
  return nulls_.data();
}

void Column::clear() {
  size_ = 0;
  values_.clear();
  nulls_.clear();
  arena_.clear();
}

void Column::reset(Physical physical) {
  physical_ = physical;
  clear();
}

void Column::append_shallow(const Vector& flat, std::span<const std::uint32_t> rows) {
  const std::size_t first = size_;
  dispatch(physical_,
           [&]<typename T>() { gather_values(flat.as<T>(), rows, extend<T>(rows.size())); });
  if (flat.nulls != nullptr) gather_values(flat.nulls, rows, edit_nulls() + first);
}

void Column::gather(const Vector& flat, std::span<const std::uint32_t> rows) {
  reset(flat.physical);
  append_shallow(flat, rows);
}

void Column::append(const Vector& vector) {
  expect(vector.physical == physical_);
  if (vector.size == 0) return;
  const std::size_t first = size_;
  if (vector.has_dictionary()) {
    append_shallow(vector.entries(), {vector.codes, vector.size});
  } else {
    std::memcpy(extend_bytes(vector.size), vector.values, vector.size * width_of(physical_));
    if (vector.nulls != nullptr) std::memcpy(edit_nulls() + first, vector.nulls, vector.size);
  }
  if (physical_ != Physical::kString) return;
  auto* texts = edit<std::string_view>();
  for (std::size_t row = first; row < size_; ++row) texts[row] = arena_.copy(texts[row]);
}

void Column::append(const Value& value, std::size_t count) {
  const std::size_t first = size_;
  dispatch(physical_, [&]<typename T>() {
    T converted{};
    if constexpr (kIsString<T>) {
      if (!is_null(value)) converted = arena_.copy(std::get<std::string>(value));
    } else if (const auto* natural = std::get_if<std::uint64_t>(&value)) {
      converted = static_cast<T>(*natural);
    } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
      converted = static_cast<T>(*whole);
    } else if (!is_null(value)) {
      converted = static_cast<T>(std::get<double>(value));
    }
    std::fill_n(extend<T>(count), count, converted);
  });
  if (is_null(value)) std::fill_n(edit_nulls() + first, count, 1);
}

Vector flatten(const Vector& vector, Column& room) {
  if (!vector.has_dictionary()) return vector;
  room.gather(vector.entries(), {vector.codes, vector.size});
  return room.view();
}

bool merge_nulls(std::span<const Vector> vectors, Buffer<std::uint8_t>& flags) {
  bool any = false;
  for (const Vector& vector : vectors) {
    if (vector.nulls == nullptr) continue;
    if (!any) flags.assign(vector.size, 0);
    add_flags(vector.nulls, flags);
    any = true;
  }
  return any;
}

void add_flags(const std::uint8_t* more, std::span<std::uint8_t> flags) {
  for (std::size_t row = 0; row < flags.size(); ++row) flags[row] |= more[row];
}

std::vector<Column> columns_for(std::span<const DataType> types) {
  std::vector<Column> columns;
  for (const DataType& type : types) columns.emplace_back(type.physical());
  return columns;
}

void view_columns(std::span<const Column> columns, Batch& batch) {
  batch.columns.resize(columns.size());
  std::ranges::transform(columns, batch.columns.begin(), &Column::view);
}

const Batch& slice(const Batch& batch, std::size_t first, std::size_t count, Batch& out) {
  out.rows = count;
  out.columns.clear();
  for (const Vector& column : batch.columns) out.columns.push_back(column.slice(first, count));
  return out;
}

RowStore::RowStore(std::span<const DataType> types) : columns_(columns_for(types)) {}

void RowStore::append(const Batch& batch) {
  for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].append(batch.columns[i]);
  rows_ += batch.rows;
}

void RowStore::append_row(std::span<const Value> values) {
  for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].append(values[i]);
  ++rows_;
}

void RowStore::clear() {
  for (Column& column : columns_) column.clear();
  rows_ = 0;
}

void RowStore::read(std::size_t first, Batch& batch) const {
  batch.rows = std::min(kBatchRows, rows_ - first);
  batch.columns.clear();
  for (const Column& column : columns_) {
    batch.columns.push_back(column.view().slice(first, batch.rows));
  }
}

std::vector<DataType> types_of(const Schema& schema) {
  std::vector<DataType> types;
  types.reserve(schema.size());
  for (const Field& field : schema) types.push_back(field.type);
  return types;
}

}  // namespace tallystick
