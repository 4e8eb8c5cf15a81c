#pragma once

#include <atomic>
#include <cstdint>
#include <semaphore>
#include <string>
#include <unordered_map>
#include <vector>
#include "migrate/bulk.h"
#include "migrate/import_state.h"

namespace tallystick::migrate {

/// Copies the documents of indices that the target already has.
///
/// Each write to a shard has a greater sequence number than those before it. So stretches of those
/// are slices that can be read again, and all that has changed since a copy lies beyond its end.
class Copier {
 public:
  Copier(Peer& from, Peer& to, ImportState& state, const ImportOptions& options,
         QueryContext& context)
      : from_(from), to_(to), state_(state), options_(options), context_(context) {}

  /// Copies what is not yet, and returns how many writes that may have been. If it `settles`, it
  /// then looks at each document again, so that no stale copy replaces what the proxy has sent.
  std::int64_t catch_up(const std::vector<std::string>& indices, bool settles);

  /// Copies the documents whose `field` is near the latest that it has seen, or later.
  void follow(const std::string& index, const std::string& field);

  /// Deletes from the target the documents that the source does not have. Returns how many.
  std::int64_t prune(const std::string& name);

  /// The name of a target index in the state.
  [[nodiscard]] std::string key_of(const std::string& index) const {
    return to_.name() + '/' + plain_name(index);
  }
  [[nodiscard]] std::int64_t refused() const { return refused_; }

 private:
  struct Slice {
    std::string index;
    std::string shard;
    std::string name;  ///< Of the shard in the state.
    Stretch stretch;
    std::int64_t documents;  ///< A guess.
    bool is_sure;            ///< No write within it can still come.
  };
  struct Trail {
    double latest = 0;
    std::unordered_map<std::string, std::int64_t> seen;
  };

  void add_slices(const std::string& index, std::vector<Slice>& slices);
  void copy(const Slice& slice, bool settles);
  /// Returns whether all were taken.
  bool write(std::vector<Document> documents, bool settles);

  Peer& from_;
  Peer& to_;
  ImportState& state_;
  const ImportOptions& options_;
  QueryContext& context_;
  /// There is a thread more than these, so that the source need not wait for the last bulk of a
  /// slice.
  std::counting_semaphore<> scrolls_{static_cast<std::ptrdiff_t>(options_.slices)};
  std::atomic<std::int64_t> refused_ = 0;
  std::unordered_map<std::string, Trail> trails_;
};

}  // namespace tallystick::migrate
