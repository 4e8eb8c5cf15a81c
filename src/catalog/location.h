#pragma once

#include <cstdint>
#include <string>

namespace tallystick {

/// Where a database keeps its tables. With no path and no catalog, nothing is kept.
struct Location {
  /// Empty if nothing is kept.
  [[nodiscard]] std::string parts_folder() const {
    return !parts.empty() || path.empty() ? parts : path + "/parts";
  }
  [[nodiscard]] bool has_remote_parts() const { return parts.find("://") != std::string::npos; }

  std::string path;     ///< A local folder, for whichever of the next two is empty.
  std::string catalog;  ///< The URL of a PostgreSQL database, which other processes may share.
  std::string parts;    ///< A folder, or the URL of one on S3.
  std::uint64_t cache_bytes = std::uint64_t{10} << 30;  ///< Of parts on S3.
  std::uint64_t shard = 0;  ///< The one that a local table stands for, from 1. 0 for all.
  std::string ray;          ///< The address of a Ray cluster whose workers can reach the parts too.
};

}  // namespace tallystick
