#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/query_context.h"
#include "catalog/catalog.h"

namespace tallystick {

/// What goes before a job's Work, for this thread's statement. `folder` is that of the parts.
[[nodiscard]] std::string job_heading(const Location& location, const std::string& folder);

/// Runs the tasks of one coordinator, any number at once. It never opens the catalog.
class Worker {
 public:
  struct Task {
    std::string_view job;  ///< Its heading and its Work.
    std::size_t fragment = 0;
    /// The bytes of all its pieces, or for the second fragment partitions of the first.
    std::span<const std::string_view> inputs;
    std::size_t partitions = 1;
  };

  Worker(std::size_t cores, std::uint64_t memory);

  /// Calls `give` with each partition, or else once with the result.
  void run(const Task& task, QueryMonitor& monitor,
           const std::function<void(std::string_view)>& give);

 private:
  void open_parts(const Location& location, const std::string& folder, const Settings& settings);
  std::shared_ptr<PartFile> file_of(const FileRecord& record, std::optional<std::string> blob);

  std::size_t cores_;
  SharedResources resources_;
  std::unique_ptr<FileSystem> local_files_ = make_local_file_system();
  std::mutex mutex_;
  RemotePlace bucket_;
  std::unique_ptr<Catalog> catalog_;  ///< It has no tables, but the coordinator's folder of parts.
  std::unordered_map<std::string, std::shared_ptr<PartFile>> files_;  ///< With their indexes.
};

}  // namespace tallystick
