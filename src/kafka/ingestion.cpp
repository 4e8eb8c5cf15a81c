#include "kafka/ingestion.h"

#include <atomic>
#include <thread>

#include "catalog/consumer_board.h"
#include "kafka/consumer.h"
#include "kafka/leases.h"
#include "kafka/watcher.h"

namespace tallystick::kafka {
namespace {

using namespace std::chrono_literals;

/// The threads of one table.
class Crew {
 public:
  Crew(const Host& host, const DefinitionPtr& table)
      : board_(host.catalog.consumers()), id_(table->id), options_(*table) {
    for (std::size_t number = 0; number <= options_.consumers; ++number) {
      threads_.emplace_back([this, &host, table, number](const std::stop_token& stop) {
        Worker worker(host, table, options_, number, stop);
        number == options_.consumers ? watch(worker) : consume(worker);
        ++ended_;
      });
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() {
    dismiss();
    threads_.clear();
    board_.forget(id_);
  }

  void dismiss() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }
  [[nodiscard]] bool has_ended() const { return ended_ == threads_.size(); }

 private:
  ConsumerBoard& board_;
  std::uint64_t id_;
  Options options_;
  std::atomic<std::size_t> ended_ = 0;
  std::vector<std::jthread> threads_;
};

/// Keeps a crew for each Kafka table, and the leases. Those have this thread, which never waits for
/// a broker or a batch.
class Ingestion {
 public:
  explicit Ingestion(Host host)
      : host_(std::move(host)),
        leases_(host_.catalog),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

 private:
  /// As a worker on the board, after those of any crew.
  static constexpr std::size_t kOwnNumber = SIZE_MAX;

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) rest(tend() ? 100ms : 1s, stop);
    for (auto& [id, crew] : crews_) crew->dismiss();
    crews_.clear();
    try {
      leases_.give_up();
    } catch (const std::exception&) {
      return;  // They run out.
    }
  }

  /// Returns whether all has gone well.
  bool tend() {
    std::map<std::uint64_t, DefinitionPtr> tables;
    for (const SnapshotPtr snapshot = host_.catalog.snapshot();
         const auto& [name, table] : snapshot->tables) {
      if (table->stream) tables[table->about->id] = table->about;
    }
    for (auto& [id, crew] : crews_) {
      if (!tables.contains(id)) crew->dismiss();
    }
    std::erase_if(crews_, [](const auto& crew) { return crew.second->has_ended(); });
    if (tables.empty()) return true;
    const std::optional<Error> lease_failure = failure_of([&] { leases_.keep(); });
    for (const auto& [id, table] : tables) {
      const std::optional<Error> failure = failure_of([&] {
        if (!crews_.contains(id)) crews_.emplace(id, std::make_unique<Crew>(host_, table));
      });
      report(host_, *table, kOwnNumber, failure ? failure : lease_failure);
    }
    return !lease_failure && crews_.size() >= tables.size();
  }

  static std::optional<Error> failure_of(const std::function<void()>& work) {
    try {
      work();
      return std::nullopt;
    } catch (const std::exception& thrown) {
      return as_error(thrown);
    }
  }

  Host host_;
  Leases leases_;
  std::map<std::uint64_t, std::unique_ptr<Crew>> crews_;
  std::jthread thread_;
};

}  // namespace

std::shared_ptr<void> start_ingestion(Host host) {
  return std::make_shared<Ingestion>(std::move(host));
}

}  // namespace tallystick::kafka
