#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "column/encoding.h"
#include "formats/division.h"

namespace tallystick {

/// Other processes, which do a job's work over its pieces, each piece once. It does not know what
/// the bytes mean. Any thread may use it, for its own statement.
class Workers {
 public:
  static constexpr std::size_t kMostPartitions = 256;

  enum class Flow : std::uint8_t {
    kStraight,     ///< One result for each run of pieces, in their order.
    kThroughOne,   ///< All that the pieces give goes to one worker, which has the only result.
    kThroughHash,  ///< One result for each run of hash partitions of that, in any order.
  };

  struct Job {
    std::string_view work;
    std::span<const Division::Piece> pieces;
    Flow flow = Flow::kStraight;
    bool writes = false;  ///< So nothing is done twice just to be quicker.
  };

  /// A worker has met a TypeWidened in these pieces.
  struct Misfit : Error {
    Misfit(const Error& error, std::size_t first_piece, std::size_t end_piece)
        : Error(error), first(first_piece), end(end_piece) {}
    std::size_t first;
    std::size_t end;
  };

  /// To destroy it cancels the job.
  class Results {
   public:
    virtual ~Results() = default;
    /// Waits for the next, and meanwhile adds to the statement's progress. Nothing after the last.
    [[nodiscard]] virtual std::optional<Bytes> next() = 0;
  };

  virtual ~Workers() = default;
  [[nodiscard]] virtual std::size_t count() = 0;
  [[nodiscard]] virtual std::unique_ptr<Results> start(const Job& job) = 0;
};

}  // namespace tallystick
