#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include "formats/format.h"
#include "plan/binder.h"

namespace tallystick {

// Each gives its findings to a writer that it makes, and finishes that. It then throws if there
// were any faults.

using MakeWriter = std::function<std::unique_ptr<Writer>(const Schema&)>;

/// Compares every byte of every part with its checksum.
void check_table(const TableName& name, const MakeWriter& make_writer, BindContext& context);

/// Computes a view's groups from the rows of its source, without the fast paths, and lists those in
/// which its target differs. With `sample`, it takes only about so many random groups of the
/// target.
void check_view(const TableName& name, std::optional<std::uint64_t> sample,
                const MakeWriter& make_writer, BindContext& context);

/// Is thrown after the findings, which must still reach the user.
class CheckFailed : public Error {
 public:
  using Error::Error;
};

}  // namespace tallystick
