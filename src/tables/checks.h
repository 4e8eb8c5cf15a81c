#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include "formats/format.h"
#include "plan/binder.h"

namespace tallystick {

using MakeWriter = std::function<std::unique_ptr<Writer>(const Schema&)>;

/// Compares every byte of every part with its checksum.
void check_table(const TableName& name, const MakeWriter& make_writer, BindContext& context);

/// Computes a view's groups from the rows of its source, without most fast paths, and lists those
/// in which its target differs. It finishes the writer, and then throws if there were any. With
/// `sample`, it takes only about so many random groups of the target.
void check_view(const TableName& name, std::optional<std::uint64_t> sample,
                const MakeWriter& make_writer, BindContext& context);

/// Is thrown after the findings, which must still reach the user.
class CheckFailed : public Error {
 public:
  using Error::Error;
};

}  // namespace tallystick
