#include "storage/part_index.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include "base/hash.h"
#include "functions/cast.h"

namespace tallystick {
namespace {

void write_value(const Value& value, StateWriter& out) {
  out.byte(value.index());
  if (const auto* natural = std::get_if<std::uint64_t>(&value)) out.natural(*natural);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) out.whole(*whole);
  if (const auto* real = std::get_if<double>(&value)) out.word(std::bit_cast<std::uint64_t>(*real));
  if (const auto* text = std::get_if<std::string>(&value)) out.text(*text);
}

Value read_value(StateReader& in) {
  switch (in.byte()) {
    case 1:
      return in.natural();
    case 2:
      return static_cast<std::int64_t>(in.whole());
    case 3:
      return std::bit_cast<double>(in.word());
    case 4:
      return std::string(in.text());
    default:
      return {};
  }
}

void write_page(const PageEntry& page, StateWriter& out) {
  for (const std::uint64_t number :
       {page.offset, page.size, page.level_bytes, page.value_bytes, page.count, page.bounds.nulls})
    out.natural(number);
  out.word(page.checksum);
  out.byte(static_cast<std::uint8_t>(page.codec));
  for (const Value* value : {&page.bounds.least, &page.bounds.greatest, &page.first})
    write_value(*value, out);
}

void read_page(StateReader& in, PageEntry& page) {
  for (std::uint64_t* number : {&page.offset, &page.size, &page.level_bytes, &page.value_bytes,
                                &page.count, &page.bounds.nulls})
    *number = in.natural();
  page.checksum = in.word();
  page.codec = static_cast<PageCodec>(in.byte());
  for (Value* value : {&page.bounds.least, &page.bounds.greatest, &page.first})
    *value = read_value(in);
}

}  // namespace

void BoundsSum::add(const Bounds& more, std::uint64_t rows) {
  bounds.nulls += more.nulls;
  if (more.nulls == rows) return;
  if (!std::exchange(has_values, true) || is_null(more.least)) {
    bounds = {more.least, more.greatest, bounds.nulls};
  } else if (!is_null(bounds.least)) {
    if (more.least < bounds.least) bounds.least = more.least;
    if (more.greatest > bounds.greatest) bounds.greatest = more.greatest;
  }
}

ValueRange to_range(const Bounds& bounds, std::uint64_t rows, const DataType& stored,
                    const DataType& wanted, const Settings& settings) {
  if (wanted.is_array() && !stored.is_array()) return {nullptr, nullptr, false, false};
  ValueRange range{nullptr, nullptr, bounds.nulls > 0, bounds.nulls == rows};
  if (is_null(bounds.least) || !stored.can_be_null()) return range;
  // The names of an Enum do not sort as its codes do.
  if (stored.is_enum() && !wanted.is_enum()) return range;
  const auto literal = [&](const Value& value) {
    return stored == wanted ? make_literal(value, stored)
                            : make_widened(make_literal(value, stored), wanted, settings);
  };
  range.least = literal(bounds.least);
  range.greatest = literal(bounds.greatest);
  return range;
}

std::shared_ptr<const PartIndex> PartIndex::of(const Part& part) {
  return part.file->index([&] {
    const FileRecord& record = part.file->record();
    const auto index = std::make_shared<PartIndex>();
    index->bytes.resize(record.index_size);
    part.file->open()->read(record.index_offset, index->bytes);
    if (stable_hash(index->bytes) != record.index_checksum)
      fail(ErrorCode::kDamagedData, "{} is damaged: the checksum of its index is wrong.",
           part.file->place());
    std::uint64_t row = 0;
    for (StateReader in(index->bytes); !in.is_at_end();) {
      Group& group = index->groups.emplace_back(row, in.natural());
      while (group.chunks.size() < part.columns.size()) group.chunks.push_back(in.text());
      row += group.rows;
    }
    return index;
  });
}

void PartIndex::write(std::uint64_t rows, std::span<const ChunkEntry> chunks, StateWriter& out) {
  out.natural(rows);
  for (const ChunkEntry& chunk : chunks) {
    StateWriter own;
    own.byte(static_cast<std::uint8_t>(chunk.encoding));
    if (chunk.encoding == PageEncoding::kCodes) write_page(chunk.dictionary, own);
    for (const PageEntry& page : chunk.pages) write_page(page, own);
    out.text(own.bytes());
  }
}

ChunkEntry PartIndex::chunk(const Group& group, std::size_t column) {
  StateReader in(group.chunks[column]);
  ChunkEntry chunk{static_cast<PageEncoding>(in.byte())};
  if (chunk.encoding == PageEncoding::kCodes) read_page(in, chunk.dictionary);
  chunk.pages.resize((group.rows + kPageRows - 1) / kPageRows);
  for (PageEntry& page : chunk.pages) read_page(in, page);
  return chunk;
}

}  // namespace tallystick
