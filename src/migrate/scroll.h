#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "base/query_context.h"
#include "migrate/peer.h"

namespace tallystick::migrate {

struct Document {
  std::string index;
  std::string id;
  std::string routing;
  std::int64_t sequence = -1;  ///< Its `_seq_no`, if that was asked for.
  std::string_view source;     ///< As it was sent.
};

/// Some documents, with the answer that their sources lie in.
struct Page {
  std::unique_ptr<std::string> text;
  std::vector<Document> documents;
};

/// Visits all documents that the `body` of a search finds, a page at a time but from any thread.
/// `target` is its path with a "?" and any parameters. Throws a Setback unless it has had as many
/// as the search has counted.
void scroll(QueryContext& context, Peer& peer, const std::string& target, Json body,
            const std::function<void(Page)>& visit);

/// Each of `wanted` as it is now, in their order. One that is gone has no id.
[[nodiscard]] Page fetch(Peer& peer, std::span<const Document> wanted, bool with_sources = true);

}  // namespace tallystick::migrate
