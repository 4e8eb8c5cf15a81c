#pragma once

#include "kafka/message.h"
#include "kafka/worker.h"

namespace tallystick::kafka {

/// Commits a batch: its rows in all views, its dead letters, and the bookmarks, together. A batch
/// with bad messages may take several commits, and `claims` move with each.
///
/// Returns false, with the rest undone, if a bookmark is no longer as claimed, or not this
/// server's. Throws if it fails for a reason that does not lie in a message.
[[nodiscard]] bool deliver(Messages messages, std::span<Claim> claims, Worker& worker);

}  // namespace tallystick::kafka
