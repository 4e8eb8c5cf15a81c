#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "plan/binder.h"
#include "plan/fragment.h"
#include "plan/workers.h"

namespace tallystick {

/// What the workers do for a plan, as its coordinator knows it.
struct RemoteWork {
  ScanStep scan;
  std::vector<Fragment> fragments;  ///< As in Work.
  std::size_t key_count = 0;
  /// The right sides of the joins, with the keys that a scan wants to know as their last columns.
  std::vector<Query> held;
  bool needs_whole_shards = false;
};

/// All of a query that has been through rewrite(). Nothing if it is small, or if workers cannot do
/// some of it.
[[nodiscard]] std::optional<RemoteWork> as_remote_work(Query query, BindContext& context);
/// Whether its first table is large enough, and workers may be used.
[[nodiscard]] bool may_use_workers(const Plan& plan, const BindContext& context);

/// The work while it runs. One thread uses it at a time.
class RemoteRun {
 public:
  /// `table` is as in Work.
  RemoteRun(const RemoteWork& work, std::string_view table, Workers& workers,
            QueryContext& context);

  [[nodiscard]] std::size_t most_results() const { return most_results_; }
  /// Nothing after the last.
  [[nodiscard]] std::optional<Bytes> next();

 private:
  QueryContext& context_;
  std::shared_ptr<const Division> division_;
  std::unique_ptr<Workers::Results> results_;
  std::size_t most_results_ = 0;
};

/// The rows of the last fragment.
class RemoteSource final : public Source {
 public:
  RemoteSource(RemoteWork work, double rows, const BindContext& context);

  [[nodiscard]] const RemoteWork& work() const { return work_; }
  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return rows_; }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override;

 private:
  RemoteWork work_;
  double rows_;
  Workers& workers_;
  QueryContext& context_;
  std::vector<SourceColumn> columns_;
};

}  // namespace tallystick
