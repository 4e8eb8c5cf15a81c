#pragma once

#include <memory>
#include <string_view>

#include "catalog/records.h"
#include "formats/division.h"
#include "storage/table_source.h"

namespace tallystick {

/// A part as bytes for another process, with its blob but without its projections.
[[nodiscard]] std::string pack_part(const Part& part);

using MakeFile =
    std::function<std::shared_ptr<PartFile>(const FileRecord&, std::optional<std::string> blob)>;
[[nodiscard]] PartPtr unpack_part(std::string_view bytes, const MakeFile& make_file);

/// Ranges of rows, or in a sorted order whole partitions. Null if only this process can open a
/// part.
[[nodiscard]] std::shared_ptr<const Division> divide_table(const Table& table,
                                                           TableSource::Order order,
                                                           const Settings& settings);
[[nodiscard]] std::unique_ptr<Source> unpack_table(std::string_view head, std::string_view pieces,
                                                   const MakeFile& make_file,
                                                   QueryContext& context);

}  // namespace tallystick
