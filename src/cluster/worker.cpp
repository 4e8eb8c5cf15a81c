#include "cluster/worker.h"

#include <filesystem>

#include "base/version.h"
#include "column/message.h"
#include "exec/exchange.h"
#include "formats/file_division.h"
#include "formats/generated_sources.h"
#include "formats/packed_source.h"
#include "io/cached_s3.h"
#include "plan/fragment.h"
#include "plan/lowering.h"
#include "plan/optimiser.h"
#include "storage/table_division.h"
#include "tables/remote_parts.h"

namespace tallystick {
namespace {

/// Count it up with any change to what is packed, and to what a function or an aggregate does.
constexpr int kProtocol = 1;
constexpr std::size_t kMostKeptFiles = 4096;

std::string own_version() { return fmt::format("{} (protocol {})", kOwnVersion, kProtocol); }

Plan scan_packed(std::span<const ExpressionPtr> columns,
                 std::vector<std::vector<std::string_view>> splits) {
  ScanStep scan{.counts_progress = false};
  Schema schema;
  for (const ExpressionPtr& column : columns) {
    scan.request.columns.push_back(schema.size());
    scan.request.ids.push_back(column->column);
    schema.push_back({column->name, column->type});
  }
  scan.source = make_packed_source(schema, std::move(splits));
  return {std::move(scan)};
}

Query query_of(const Work& work, std::size_t fragment, Plan plan) {
  auto held = work.held.begin();
  for (std::size_t i = 0; i <= fragment; ++i) {
    for (const Fragment::Step& step : work.fragments[i].steps) {
      if (i == fragment) std::visit([&](const auto& own) { plan.add(own); }, step);
      if (!std::holds_alternative<JoinStep>(step)) continue;
      if (i == fragment) plan.inputs.push_back(scan_packed(held->columns, {{held->packed}}));
      ++held;
    }
  }
  return {std::move(plan), work.fragments[fragment].columns};
}

std::unique_ptr<Source> source_of(const Work& work, std::string_view pieces,
                                  const MakeFile& make_file, QueryContext& context) {
  if (work.kind == Division::Kind::kNumbers) return unpack_numbers(work.head, pieces);
  return work.kind == Division::Kind::kFiles ? unpack_files(work.head, pieces, context)
                                             : unpack_table(work.head, pieces, make_file, context);
}

}  // namespace

std::string job_heading(const Location& location, const std::string& folder) {
  const bool is_local = !folder.empty() && !location.has_remote_parts();
  return packed(own_version(), location.parts, location.cache_bytes,
                is_local ? std::filesystem::absolute(folder).string() : folder,
                current_query().settings());
}

Worker::Worker(std::size_t cores, std::uint64_t memory)
    : cores_(cores),
      resources_({.memory = std::min<std::uint64_t>(memory, MemoryBudget::default_limit())}) {}

void Worker::run(const Task& task, QueryMonitor& monitor,
                 const std::function<void(std::string_view)>& give) {
  Unpacker in(task.job);
  if (const auto version = unpacked<std::string>(in); version != own_version())
    fail(ErrorCode::kRemoteError, "A worker has Tallystick {}, but its coordinator has {}.",
         own_version(), version);
  Location location;
  std::string folder;
  Settings settings;
  unpack(in, location.parts, location.cache_bytes, folder, settings);
  settings.max_threads = std::min(settings.max_threads - 1, cores_ - 1) + 1;
  settings.max_execution_time = 0;
  settings.tmp_path.clear();
  open_parts(location, folder, settings);

  QueryContext query(settings, monitor, &resources_);
  const QueryScope scope(query);
  VisibleTables tables(*catalog_, *catalog_);
  BindContext context{query, *local_files_, tables, nullptr, nullptr};
  // Those of the coordinator count up from 0.
  context.next_column = 1U << 30;
  const Work work = unpack_work(in.rest(), context.kept_settings);
  Query own = query_of(
      work, task.fragment,
      task.fragment > 0
          ? scan_packed(work.fragments[0].columns, ExchangeStage::buckets_of(task.inputs))
          : Plan{ScanStep{
                source_of(work, task.inputs[0], std::bind_front(&Worker::file_of, this), query), "",
                work.request}});
  tune(own, context);

  const bool is_last = task.fragment + 1 == work.fragments.size();
  if (is_last && !work.table.empty())
    return give(write_for_coordinator(std::move(own), work.table, context));
  const std::shared_ptr<ExchangeStage> exchange =
      is_last ? ExchangeStage::in_order()
              : ExchangeStage::by_hash(types_of(own.schema()), work.key_count, task.partitions);
  run_pipelines(lower(own, exchange, query), query);
  for (Bytes& rows : exchange->finish()) give(Bytes(std::move(rows)));
}

void Worker::open_parts(const Location& location, const std::string& folder,
                        const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  if (catalog_) return;
  if (location.has_remote_parts())
    bucket_ = open_cached_s3(location.parts, location.cache_bytes, settings);
  // A catalog that is opened on a folder removes the files that it does not name.
  catalog_ = std::make_unique<Catalog>(bucket_.files ? *bucket_.files : *local_files_);
  catalog_->folder().path = folder;
}

std::shared_ptr<PartFile> Worker::file_of(const FileRecord& record,
                                          std::optional<std::string> blob) {
  if (blob) return std::make_shared<PartFile>(catalog_->folder(), record, std::move(blob));
  const std::scoped_lock lock(mutex_);
  if (files_.size() >= kMostKeptFiles) files_.clear();
  std::shared_ptr<PartFile>& file = files_[record.name];
  if (!file) file = std::make_shared<PartFile>(catalog_->folder(), record);
  file->set_named(true);
  return file;
}

}  // namespace tallystick
