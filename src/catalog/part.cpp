#include "catalog/part.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <roaring/roaring.hh>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tallystick {

struct RowSet::Bitmap {
  roaring::Roaring rows;
};

RowSet::RowSet() : bitmap_(std::make_unique<Bitmap>()) {}
RowSet::RowSet(std::string_view bytes)
    : bitmap_(std::make_unique<Bitmap>(roaring::Roaring::readSafe(bytes.data(), bytes.size()))) {}
RowSet::RowSet(const RowSet& other) : bitmap_(std::make_unique<Bitmap>(*other.bitmap_)) {}
RowSet::~RowSet() = default;

void RowSet::add(std::uint32_t row) { bitmap_->rows.add(row); }

void RowSet::add(const RowSet& other) { bitmap_->rows |= other.bitmap_->rows; }

void RowSet::invert(std::uint64_t end) { bitmap_->rows.flip(0, end); }

std::uint64_t RowSet::size() const { return bitmap_->rows.cardinality(); }

bool RowSet::flag(std::uint32_t first, std::span<std::uint8_t> flags) const {
  auto row = bitmap_->rows.begin();
  row.move_equalorlarger(first);
  const auto is_within = [&] { return row != bitmap_->rows.end() && *row - first < flags.size(); };
  if (!is_within()) return false;
  std::ranges::fill(flags, 0);
  for (; is_within(); ++row) flags[*row - first] = 1;
  return true;
}

std::string RowSet::bytes() const {
  roaring::Roaring rows = bitmap_->rows;
  rows.runOptimize();
  std::string bytes(rows.getSizeInBytes(), '\0');
  rows.write(bytes.data());
  return bytes;
}

const Part::StoredColumn* Part::find(std::uint32_t id) const {
  const auto found = std::ranges::find(columns, id, &StoredColumn::id);
  return found != columns.end() ? &*found : nullptr;
}

std::vector<std::shared_ptr<PartFile>> Part::files() const {
  std::vector all = {file};
  for (const auto& [id, parts] : projections) {
    for (const PartPtr& part : parts) all.push_back(part->file);
  }
  return all;
}

}  // namespace tallystick
