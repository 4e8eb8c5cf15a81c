#pragma once

#include <optional>
#include <span>
#include <string>
#include "elastic/call.h"

namespace tallystick::elastic {

/// One item of a bulk, and what has come of it.
struct Write {
  enum class Action : std::uint8_t { kIndex, kCreate, kUpdate, kDelete };
  static constexpr auto kActionNames =
      std::to_array<std::string_view>({"index", "create", "update", "delete"});

  Action action = Action::kIndex;
  std::string index;  ///< An alias becomes the name of its index.
  std::string id;     ///< Empty for a new one.
  std::string_view body;

  std::string_view result;  ///< "created", "updated", "noop", "deleted" or "not_found".
  std::uint64_t version = 1;
  std::optional<Refusal> error;
};

/// Those of one index are one commit, with all its views. A bad one fails alone.
void carry_out(std::span<Write> writes, const Call& call);

/// Throws if the index takes no changes through this API.
void require_writable(const Index& index);

}  // namespace tallystick::elastic
