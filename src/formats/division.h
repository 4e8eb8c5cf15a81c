#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"
#include "formats/source.h"

namespace tallystick {

/// A scan as pieces that other processes can read. With the `head`, the bytes of any pieces, end to
/// end, describe a Source that has the same columns and just their rows.
class Division {
 public:
  enum class Kind : std::uint8_t { kNumbers, kFiles, kTable };

  struct Piece {
    std::string bytes;
    double rows = 0;          ///< A guess.
    std::uint64_t place = 0;  ///< The same whenever these rows are read. 0 if nothing is cached.
    std::uint32_t shard = 0;
  };

  /// A piece should have about so many of all the `rows`, where they can be cut that finely.
  [[nodiscard]] static double piece_rows(double rows, const Settings& settings) {
    constexpr double kMostPieces = 1 << 16;
    return std::max(rows / kMostPieces, static_cast<double>(settings.min_rows_for_workers) / 16);
  }

  Kind kind = Kind::kNumbers;
  std::string head;
  std::vector<Piece> pieces;  ///< In the order of their rows.
  /// Where types are inferred: reads some pieces here, so that the source learns from a misfit.
  std::function<std::unique_ptr<Scan>(std::size_t first, std::size_t end)> scan_here;
};

}  // namespace tallystick
