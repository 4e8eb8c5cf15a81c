#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "formats/division.h"
#include "formats/file_scan.h"
#include "io/s3_files.h"

namespace tallystick {

struct FileOrigin {
  enum class Kind : std::uint8_t { kLocal, kS3, kUrl };

  Kind kind = Kind::kLocal;
  S3Access access;  ///< Of a URL too.
};

/// Null if no other process can read them as this one would.
[[nodiscard]] std::shared_ptr<const Division> divide_files(const FilesAsTable& files,
                                                           std::span<const SourceColumn> columns,
                                                           const ScanRequest& request);
/// It serves only the request that was divided.
[[nodiscard]] std::unique_ptr<Source> unpack_files(std::string_view head, std::string_view pieces,
                                                   QueryContext& context);

}  // namespace tallystick
