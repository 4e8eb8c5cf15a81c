#include "kafka/consumer.h"

#include <thread>

#include "catalog/consumer_board.h"
#include "kafka/bookmarks.h"
#include "kafka/delivery.h"
#include "kafka/fetcher.h"
#include "tables/inserts.h"

namespace tallystick::kafka {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostBatchBytes = 64 << 20;
/// If a smaller one is slow, that is for waiting, and more processor time would not help.
constexpr std::size_t kLargeBatch = 1 << 16;
/// How long the other partitions go on, before one with a fault is tried again.
constexpr auto kFaultRest = 3s;

class Consumer {
 public:
  explicit Consumer(Worker& worker)
      : worker_(worker),
        options_(worker.options()),
        catalog_(worker.host().catalog),
        brokers_(options_, *worker.host().files),
        interval_(options_.flush_milliseconds),
        batch_bytes_(std::min(kMostBatchBytes, worker.query().budget().limit() / 8)) {}

  void step() {
    // It is put back only if all goes well.
    std::unique_ptr<Fetcher> fetcher = std::move(fetcher_);
    if (std::exchange(is_fetcher_spoilt_, false)) fetcher.reset();
    if (std::vector<Claim> wanted = wanted_claims();
        !fetcher || wanted != claims_ || Clock::now() > retry_) {
      fetcher.reset();
      const bool are_new = wanted != claims_;
      claims_ = std::move(wanted);
      retry_ = Clock::time_point::max();
      if (claims_.empty()) {
        worker_.report({});
        return worker_.rest(50ms);
      }
      fetcher = std::make_unique<Fetcher>(options_, *worker_.host().files, claims_,
                                          are_new ? earliest_offsets() : Offsets());
      last_cut_ = Clock::now();
    }
    if (!gather(*fetcher)) return;
    const bool is_behind = fetcher->is_behind();
    const bool is_pressed = (is_behind && !has_room(*fetcher)) ||
                            (fetcher->count() >= kLargeBatch && last_delivery_ > interval_);
    if (is_pressed)
      hold_back_merges(catalog_, catalog_.snapshot()->get(worker_.definition())->about);
    const auto [messages, faults, has_met_end] = fetcher->cut();
    const bool reads_ahead = (is_behind || is_pressed) && worker_.query().settings().use_read_ahead;
    const std::jthread ahead = reads_ahead ? read_ahead(*fetcher) : std::jthread();
    if (!messages.empty() && !are_of_claimed_topics(messages)) return worker_.rest(250ms);
    if (!messages.empty() && !deliver(messages, claims_, worker_))
      return worker_.remark({ErrorCode::kCancelled,
                             "A batch is refused, since its partitions have been stopped, moved or "
                             "handed to another server."});
    last_delivery_ = Clock::now() - last_cut_;
    if (!faults.empty() && retry_ == Clock::time_point::max()) {
      retry_ = Clock::now() + kFaultRest;
      for (const auto& [claim, fault] : faults) settle(claim, fault);
    }
    if (faults.empty() && (!messages.empty() || has_met_end)) worker_.report({});

    fetcher_ = std::move(fetcher);
  }

 private:
  /// The table's consumers take the partitions of their server in turn.
  std::vector<Claim> wanted_claims() {
    const SnapshotPtr snapshot = catalog_.snapshot();
    seen_ = snapshot;
    const TablePtr table = snapshot->get(worker_.definition());
    std::vector<Claim> claims;
    if (table->stream->is_stopped || snapshot->views_of(table->about->name).empty()) return claims;
    const std::string& own = catalog_.consumers().id();
    for (std::size_t turn = 0; const auto& [partition, bookmark] : table->stream->bookmarks) {
      if (bookmark.holder == own && turn++ % options_.consumers == worker_.number() &&
          bookmark.halt.empty())
        claims.push_back({partition, bookmark.next, bookmark.topic_id, bookmark.epoch});
    }
    return claims;
  }

  /// librdkafka would wait half a second before it asks for them. After an error it is left to.
  Offsets earliest_offsets() {
    std::set<TopicPartition> unread;
    for (const Claim& claim : claims_) {
      if (claim.next == Bookmark::kEarliest) unread.insert(claim.partition);
    }
    try {
      return brokers_.offsets(unread, Brokers::kEarliest);
    } catch (const Error&) {
      return {};
    }
  }

  /// Until the batch is full or due. False if the claims end first.
  bool gather(Fetcher& fetcher) {
    // Messages have been waiting since the last batch was cut. But large batches catch up sooner.
    const auto is_due = [&, start = Clock::now()] {
      const Clock::time_point now = Clock::now();
      return now >= start + interval_ || (now >= last_cut_ + interval_ && !fetcher.is_behind());
    };
    if (has_room(fetcher)) fetcher.poll(options_.block_messages, batch_bytes_);
    while (fetcher.bytes() > 0 && has_room(fetcher) && !is_due()) {
      check_cancelled();
      if (seen_.lock() != catalog_.snapshot() && wanted_claims() != claims_) return false;
      fetcher.poll(options_.block_messages, batch_bytes_);
    }
    last_cut_ = Clock::now();
    return true;
  }

  [[nodiscard]] bool has_room(const Fetcher& fetcher) const {
    return fetcher.bytes() < batch_bytes_ && fetcher.count() < options_.block_messages;
  }

  /// Fills the next batch while the second half of one is written. Its views and its syncs leave
  /// cores free, and its first half does not.
  std::jthread read_ahead(Fetcher& fetcher) {
    const auto delay = std::chrono::floor<std::chrono::milliseconds>(last_delivery_ / 2);
    return std::jthread([this, &fetcher, delay](const std::stop_token& stop) {
      rest(delay, stop);
      const QueryScope scope(worker_.query());
      try {
        while (!stop.stop_requested() && has_room(fetcher))
          fetcher.poll(options_.block_messages, batch_bytes_);
      } catch (const std::exception&) {
        // It may have dropped messages, so a new one starts from the offsets.
        is_fetcher_spoilt_ = true;
      }
    });
  }

  /// A message does not say which topic of its name it is from. But if the id is still the same
  /// after the fetch, there has been no other. If not, the watcher halts the partitions.
  bool are_of_claimed_topics(Messages messages) {
    const Topics topics = brokers_.topics();
    for (std::uint32_t claim = 0; claim < claims_.size(); ++claim) {
      if (!std::ranges::binary_search(messages, claim, {}, &Message::claim)) continue;
      const Topic& topic = topics.at(claims_[claim].partition.topic);
      if (!topic.error.empty()) throw Error(ErrorCode::kRemoteError, topic.error);
      if (topic.id != claims_[claim].topic_id) return false;
    }
    return true;
  }

  void settle(std::uint32_t place, const Fetcher::Fault& fault) {
    if (place == Fetcher::kNoClaim)
      return worker_.report(
          Error(ErrorCode::kRemoteError, fmt::format("A fetch has failed: {}.", fault.text)));
    const Claim& claim = claims_[place];
    const std::string loss = loss_behind(fault, claim);
    if (loss.empty())
      return worker_.report(
          Error(ErrorCode::kRemoteError,
                fmt::format("The {} cannot be read: {}.", text_of(claim.partition), fault.text)));
    // It is stored, since a partition that has been cut short would in time have this offset again.
    commit_stream(catalog_, worker_.definition(), [&](Stream& stream, Draft&) {
      if (!holds(stream, claim, catalog_.consumers().id())) return false;
      stream.bookmarks.at(claim.partition).halt =
          fmt::format("{} Say where to go on, with SYSTEM SEEK ... TOPIC '{}' PARTITION {}.", loss,
                      claim.partition.topic, claim.partition.number);
      return true;
    });
  }

  /// Empty unless messages are gone for good.
  std::string loss_behind(const Fetcher::Fault& fault, const Claim& claim) {
    const std::string name = text_of(claim.partition);
    if (fault.is_truncation)
      return fmt::format("The {} has been cut short by a new leader: {}.", name, fault.text);
    if (!fault.is_out_of_range || claim.next == Bookmark::kEarliest) return "";
    const std::int64_t earliest =
        brokers_.offsets({claim.partition}, Brokers::kEarliest).at(claim.partition);
    const std::int64_t end =
        brokers_.offsets({claim.partition}, Brokers::kEnd, true).at(claim.partition);
    if (claim.next < earliest)
      return fmt::format("The offsets {} to {} of the {} were deleted before they were read.",
                         claim.next, earliest - 1, name);
    return claim.next > end
               ? fmt::format("The {} ends at the offset {}, but has been read up to {}.", name, end,
                             claim.next)
               : "";
  }

  Worker& worker_;
  const Options& options_;
  Catalog& catalog_;
  Brokers brokers_;
  std::chrono::milliseconds interval_;
  std::size_t batch_bytes_;
  std::weak_ptr<const Snapshot> seen_;  ///< By wanted_claims().
  std::vector<Claim> claims_;
  std::unique_ptr<Fetcher> fetcher_;
  bool is_fetcher_spoilt_ = false;
  Clock::time_point last_cut_;
  Clock::duration last_delivery_{};
  Clock::time_point retry_ = Clock::time_point::max();
};

}  // namespace

void consume(Worker& worker) {
  Consumer consumer(worker);
  worker.repeat([&] { consumer.step(); });
}

}  // namespace tallystick::kafka
