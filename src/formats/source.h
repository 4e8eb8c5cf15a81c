#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "functions/expression.h"

namespace tallystick {

struct SourceColumn {
  std::string name;
  DataType type;
  bool is_virtual = false;  ///< Left out of `*`.
  /// Why the column cannot be read. A query that does not use it is not affected.
  std::optional<Error> refusal;
  /// Why the column has its type, for a user whose query needs another.
  std::string note;
  /// It is text only because its numbers or dates are unclear, so its order would mislead.
  bool is_unclear = false;
};

/// Takes a batch, and returns whether it wants more.
using BatchSink = std::function<bool(const Batch&)>;

/// Reads splits on one thread, and reuses its memory from one to the next.
class SplitReader {
 public:
  virtual ~SplitReader() = default;
  /// Splits start in order, and a reader may wait for one before its own.
  /// No batch is empty. Returns false if `sink` did.
  virtual bool read(std::size_t split, const BatchSink& sink) = 0;
};

/// One pass over a source, cut into splits that threads read independently.
class Scan {
 public:
  virtual ~Scan() = default;
  [[nodiscard]] virtual std::size_t split_count() const = 0;
  [[nodiscard]] virtual std::unique_ptr<SplitReader> make_reader() = 0;
};

struct ScanRequest {
  std::vector<std::size_t> columns;  ///< Positions in Source::columns().
  std::vector<ColumnId> ids;         ///< What `filter` calls them.
  /// The source may leave out rows that cannot pass it. May be null.
  ExpressionPtr filter;
};

class Division;

/// Rows to read. It lasts for one statement.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual std::span<const SourceColumn> columns() const = 0;
  /// Only to choose between plans.
  [[nodiscard]] virtual double guess_rows() const = 0;

  /// The statement starts again after a TypeWidened, so the columns may change now.
  virtual void restart() {}
  /// Says that the query uses these columns. A type that a sample left open is decided now.
  virtual void settle(std::span<const std::size_t> /*columns*/) {}
  [[nodiscard]] virtual std::unique_ptr<Scan> scan(const ScanRequest& request) = 0;
  /// The scan as pieces for other processes to read. Null if only this one can read it.
  [[nodiscard]] virtual std::shared_ptr<const Division> divide(const ScanRequest& /*request*/) {
    return nullptr;
  }
};

/// A scan met a value that does not fit the type inferred for its column. The source now has a
/// wider type, so the statement can start again if it has given no output.
class TypeWidened : public Error {
 public:
  using Error::Error;
};

}  // namespace tallystick
