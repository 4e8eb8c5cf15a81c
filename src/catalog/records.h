#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include "catalog/table.h"
#include "catalog/user.h"

namespace tallystick {

// Tables and parts as the catalog and backups store them. docs/storage.md has the format.

/// Of the format. A catalog or a backup has the earliest version that its tables need.
inline constexpr std::uint32_t kNewestVersion = 2;
[[nodiscard]] std::uint32_t version_for(const Definition& table);

/// Without its parts.
[[nodiscard]] std::string table_record(const Table& table);
[[nodiscard]] std::string part_record(const Part& part);
[[nodiscard]] std::string user_record(const User& user);
[[nodiscard]] std::string note_record(const std::string& text);
[[nodiscard]] std::string cluster_record(const Weights& weights);

// These throw if the record is damaged. The message calls it by its `place`.

[[nodiscard]] Table read_table_record(std::string_view record, std::string_view place);
[[nodiscard]] User read_user_record(std::string_view record, std::string_view place);
[[nodiscard]] Weights read_cluster_record(std::string_view record, std::string_view place);
[[nodiscard]] std::string read_note_record(std::string_view record, std::string_view place);
using FindFile = std::function<std::shared_ptr<PartFile>(const FileRecord&)>;
[[nodiscard]] Part read_part_record(std::string_view record, const FindFile& find_file,
                                    std::string_view place);

/// What a backup holds.
struct Manifest {
  struct Entry {
    std::string table;
    std::vector<std::string> parts;
  };

  [[nodiscard]] std::string record() const;
  [[nodiscard]] static Manifest read(std::string_view record, std::string_view place);

  std::uint32_t version = 1;
  std::vector<std::string> databases;  ///< Those that it holds whole.
  std::vector<Entry> entries;
  std::string base;             ///< The path of the backup that it adds to.
  std::set<std::string> files;  ///< The names of those that lie in its own folder.
};

}  // namespace tallystick
