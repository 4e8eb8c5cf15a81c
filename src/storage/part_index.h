#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "aggregates/state_bytes.h"
#include "catalog/part.h"
#include "formats/pruning.h"

namespace tallystick {

inline constexpr std::size_t kPageRows = 1 << 14;
/// The most rows in a row group. A merge holds a dictionary for each column, so they must stay
/// small.
inline constexpr std::size_t kGroupRows = 1 << 18;

enum class PageCodec : std::uint8_t { kNone, kLz4, kZstd };
enum class PageEncoding : std::uint8_t { kPlain, kCodes, kByteStreams };

struct PageEntry {
  std::uint64_t offset = 0;  ///< Of what follows Parquet's header.
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
  std::uint64_t level_bytes = 0;  ///< They come first, and are never compressed.
  std::uint64_t value_bytes = 0;  ///< When they are expanded.
  PageCodec codec = PageCodec::kNone;
  std::uint64_t count = 0;  ///< Of rows, or of a dictionary's entries.
  Bounds bounds;
  Value first;  ///< Of a column of the sort key.
};

/// One column of a row group. Every page but the last has kPageRows rows.
struct ChunkEntry {
  PageEncoding encoding = PageEncoding::kPlain;
  PageEntry dictionary;
  std::vector<PageEntry> pages;
};

/// Bounds that take in ever more rows.
struct BoundsSum {
  void add(const Bounds& more, std::uint64_t rows);

  Bounds bounds;
  bool has_values = false;
};

/// What the bounds of `rows` rows say to a filter.
[[nodiscard]] ValueRange to_range(const Bounds& bounds, std::uint64_t rows, const DataType& stored,
                                  const DataType& wanted, const Settings& settings);

/// Where the pages of a part lie, and what is in them. Parquet's own headers and footer have no
/// checksum, so parts are read by this alone.
struct PartIndex {
  struct Group {
    std::uint64_t first_row;
    std::uint64_t rows;
    std::vector<std::string_view> chunks;
  };

  /// Throws if it is damaged.
  [[nodiscard]] static std::shared_ptr<const PartIndex> of(const Part& part);
  /// Appends a row group to the stored form.
  static void write(std::uint64_t rows, std::span<const ChunkEntry> chunks, StateWriter& out);

  /// `column` is a position in Part::columns.
  [[nodiscard]] static ChunkEntry chunk(const Group& group, std::size_t column);

  std::string bytes;
  std::vector<Group> groups;
};

}  // namespace tallystick
