#include "plan/remote_work.h"

#include <deque>
#include <map>
#include <mutex>

#include "exec/exchange.h"
#include "formats/packed_source.h"
#include "formats/range_scan.h"
#include "plan/conditions.h"
#include "plan/lowering.h"

namespace tallystick {
namespace {

/// Runs the right side of a join.
Bytes hold(const JoinStep& join, const Query& right, QueryContext& context) {
  const std::shared_ptr<ExchangeStage> exchange = ExchangeStage::in_order();
  run_pipelines(lower(right, exchange, context), context);
  Bytes rows = std::move(exchange->finish()[0]);
  // The plan has only guessed its size, and each task gets a copy.
  constexpr std::size_t kMostBytes = 1 << 30;
  if (rows.size() > kMostBytes)
    fail(ErrorCode::kMemoryLimitExceeded,
         "The right side of a join has over 1 GiB, which is too much to send to each worker. Set "
         "use_workers = 0.");
  std::size_t position = right.columns.size();
  for (const JoinStep::Key& key : join.keys | std::views::reverse) {
    if (!key.held) continue;
    read_packed(rows, types_of(right.schema()), {&--position, 1}, [&](const Batch& batch) {
      key.held->add(batch.columns[0]);
      return true;
    });
  }
  return rows;
}

/// A filter only spares work, so what cannot be sent of it can be left out.
ExpressionPtr sendable_part(const ExpressionPtr& filter, const Settings& settings) {
  std::vector<ExpressionPtr> conditions;
  if (filter) add_conjuncts(filter, conditions);
  std::erase_if(conditions, [](const ExpressionPtr& one) { return !can_send(one); });
  return conjunction(std::move(conditions), settings);
}

std::vector<Division::Piece> whole_shards(std::span<const Division::Piece> pieces) {
  std::map<std::uint32_t, Division::Piece> shards;
  for (const Division::Piece& piece : pieces) {
    Division::Piece& shard = shards[piece.shard];
    shard.bytes += piece.bytes;
    shard.rows += piece.rows;
    shard.place = std::max(shard.place, piece.place);
  }
  std::vector<Division::Piece> all;
  for (auto& [number, shard] : shards) all.push_back(std::move(shard));
  return all;
}

/// Split i is result i, and those after the last are empty.
class Gathering {
 public:
  Gathering(const RemoteWork& work, Workers& workers, QueryContext& context)
      : run_(work, {}, workers, context) {}

  [[nodiscard]] std::size_t split_count() const { return run_.most_results(); }

  [[nodiscard]] Bytes take(std::size_t split) {
    const std::scoped_lock lock(mutex_);
    while (!has_ended_ && results_.size() <= split) {
      if (error_) std::rethrow_exception(error_);
      try {
        std::optional<Bytes> result = run_.next();
        has_ended_ = !result;
        if (result) results_.push_back(std::move(*result));
      } catch (...) {
        error_ = std::current_exception();
      }
    }
    return split < results_.size() ? std::move(results_[split]) : Bytes();
  }

 private:
  RemoteRun run_;
  std::mutex mutex_;
  std::deque<Bytes> results_;
  bool has_ended_ = false;
  std::exception_ptr error_;
};

}  // namespace

RemoteRun::RemoteRun(const RemoteWork& work, std::string_view table, Workers& workers,
                     QueryContext& context)
    : context_(context) {
  Work sent{.fragments = work.fragments, .key_count = work.key_count, .table = table};
  std::deque<Bytes> held;
  for (const Fragment& fragment : work.fragments) {
    for (const Fragment::Step& step : fragment.steps) {
      const auto* join = std::get_if<JoinStep>(&step);
      if (join == nullptr) continue;
      const Query& right = work.held[held.size()];
      held.push_back(hold(*join, right, context));
      Work::HeldRows& rows = sent.held.emplace_back(right.columns, held.back());
      // The keys for the scan are of no use there.
      const auto key_count = std::ranges::count_if(
          join->keys, [](const JoinStep::Key& key) { return key.held != nullptr; });
      for (ExpressionPtr& key : std::span(rows.columns).last(key_count))
        key = make_column(UINT32_MAX, key->type, "");
    }
  }

  sent.request = with_joined_keys(work.scan, context.settings());
  division_ = work.scan.source->divide(sent.request);
  sent.request.filter = sendable_part(sent.request.filter, context.settings());
  sent.kind = division_->kind;
  sent.head = division_->head;

  using enum Workers::Flow;
  const std::vector<Division::Piece> shards =
      work.needs_whole_shards ? whole_shards(division_->pieces) : std::vector<Division::Piece>();
  const std::string bytes = pack_work(sent);
  const Workers::Job job{
      bytes, work.needs_whole_shards ? shards : division_->pieces,
      work.fragments.size() == 1 ? kStraight : (work.key_count == 0 ? kThroughOne : kThroughHash),
      !table.empty()};
  most_results_ = job.flow == kStraight ? job.pieces.size() : Workers::kMostPartitions;
  results_ = workers.start(job);
}

std::optional<Bytes> RemoteRun::next() {
  try {
    return results_->next();
  } catch (const Workers::Misfit& misfit) {
    results_.reset();
    const auto discard =
        make_stage(false, [](Operator*) { return make_sink([](const Batch&) { return true; }); });
    run_pipeline({"",
                  std::bind_front(division_->scan_here, misfit.first, misfit.end),
                  false,
                  {{"", discard}}},
                 context_);
    throw;
  }
}

RemoteSource::RemoteSource(RemoteWork work, double rows, const BindContext& context)
    : work_(std::move(work)), rows_(rows), workers_(*context.workers), context_(context.query) {
  for (const ExpressionPtr& column : work_.fragments.back().columns)
    columns_.push_back({column->name, column->type});
}

std::unique_ptr<Scan> RemoteSource::scan(const ScanRequest& request) {
  std::vector<DataType> types;
  for (const SourceColumn& column : columns_) types.push_back(column.type);
  const auto gathering = std::make_shared<Gathering>(work_, workers_, context_);
  return make_scan(gathering->split_count(), [gathering, types, wanted = request.columns](
                                                 std::size_t split, const BatchSink& sink) {
    const Bytes rows = gathering->take(split);
    return rows.empty() || read_packed(rows, types, wanted, sink);
  });
}

}  // namespace tallystick
