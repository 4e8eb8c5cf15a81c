#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include "elastic/cursors.h"
#include "elastic/id_index.h"
#include "elastic/reply.h"

namespace tallystick::elastic {

/// What all requests to one server share.
struct Shared {
  /// Whoever looks for ids in order to write, or changes a mapping, holds that of the index.
  [[nodiscard]] std::unique_lock<std::timed_mutex> lock(const Index& index);

  std::string version;  ///< The release of Elasticsearch that clients are told.
  Targets targets;
  IdIndex ids;
  Cursors cursors;
  std::array<std::timed_mutex, 256> locks;
};

/// One request, for the function that answers it.
struct Call {
  using Clock = std::chrono::steady_clock;

  /// What stands for {name} in its route. Empty if the route has none.
  [[nodiscard]] std::string part(std::string_view name) const;
  /// Of the URL. Empty if it is absent.
  [[nodiscard]] std::string parameter(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const {
    return parameters.contains(name) && (parameter(name).empty() || flag_of(parameter(name)));
  }
  [[nodiscard]] const std::string& user() const { return context.settings().user; }
  /// Milliseconds so far.
  [[nodiscard]] std::int64_t took() const {
    return static_cast<std::int64_t>(context.query.seconds() * 1000);
  }

  /// The indices that {index} names, as the URL's parameters say.
  [[nodiscard]] std::vector<Target> targets() const { return targets(part("index"), parameters); }
  [[nodiscard]] std::vector<Target> targets(std::string_view names, const Json& options) const;
  /// Throws unless `names` comes to just one.
  [[nodiscard]] Target only_target(std::string_view names) const;

  void answer(const Json& json, int status = 200) const;
  void acknowledge() const { answer({{"acknowledged", true}}); }

  const Request& request;
  Json parts;
  Json parameters;
  std::string_view body;
  BindContext& context;
  Shared& shared;
  Reply& out;
  /// Past it, the request is cancelled.
  std::atomic<Clock::time_point>& deadline;
};

/// The member that clients check for failed shards.
inline constexpr std::string_view kShards =
    R"("_shards":{"total":1,"successful":1,"skipped":0,"failed":0})";

}  // namespace tallystick::elastic
