#include "kafka/watcher.h"

#include "catalog/consumer_board.h"
#include "kafka/bookmarks.h"

namespace tallystick::kafka {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Bookmarks = std::map<TopicPartition, Bookmark>;

class Watcher {
 public:
  explicit Watcher(Worker& worker)
      : worker_(worker),
        catalog_(worker.host().catalog),
        brokers_(worker.options(), *worker.host().files) {}

  void step() {
    // Also without the brokers, so that the rates fall to zero.
    publish(held());
    const Topics topics = brokers_.topics();
    const auto note = [&](Stream& stream, Draft&) { return note_topics(topics, stream); };
    if (Stream trial = *stream(); note_topics(topics, trial))
      commit_stream(catalog_, worker_.definition(), note);

    Bookmarks own = held();
    log_halts(own);
    std::erase_if(own, [&](const auto& entry) {
      return topics.at(entry.first.topic).id != entry.second.topic_id ||
             entry.first.number >= topics.at(entry.first.topic).partitions;
    });
    measure(own);
    publish(own);
    tell_group(own);
    const auto missing =
        std::ranges::find_if(topics, [](const auto& topic) { return !topic.second.error.empty(); });
    worker_.report(missing != topics.end()
                       ? std::make_optional<Error>(ErrorCode::kRemoteError, missing->second.error)
                       : std::nullopt);
    worker_.rest(1s);
  }

 private:
  [[nodiscard]] std::shared_ptr<const Stream> stream() const {
    return catalog_.snapshot()->get(worker_.definition())->stream;
  }

  [[nodiscard]] Bookmarks held() const {
    Bookmarks own = stream()->bookmarks;
    std::erase_if(
        own, [&](const auto& entry) { return entry.second.holder != catalog_.consumers().id(); });
    return own;
  }

  void log_halts(const Bookmarks& own) {
    std::set<std::string> halts;
    for (const auto& [partition, bookmark] : own) {
      if (bookmark.halt.empty() || !halts.insert(bookmark.halt).second ||
          halts_.contains(bookmark.halt))
        continue;
      ++catalog_.consumers().errors;
      worker_.remark({ErrorCode::kNoData, bookmark.halt});
    }
    halts_ = std::move(halts);
  }

  void measure(const Bookmarks& own) {
    std::set<TopicPartition> partitions;
    for (const auto& [partition, bookmark] : own) partitions.insert(partition);
    const Offsets earliest = brokers_.offsets(partitions, Brokers::kEarliest);
    const Offsets ends = brokers_.offsets(partitions, Brokers::kEnd);
    gauges_.clear();
    for (const TopicPartition& partition : partitions)
      gauges_[partition] = {earliest.at(partition), ends.at(partition)};
  }

  void publish(const Bookmarks& own) {
    constexpr auto kRateSpan = 5s;
    const Clock::time_point now = Clock::now();
    history_.emplace_back(now, stream());
    while (history_.size() > 2 && now - history_[1].first >= kRateSpan) history_.pop_front();
    const auto& [then, earlier] = history_.front();
    const double seconds = std::max(std::chrono::duration<double>(now - then).count(), 1.0);
    std::erase_if(gauges_, [&](const auto& entry) { return !own.contains(entry.first); });
    for (auto& [partition, gauge] : gauges_) {
      const auto before = earlier->bookmarks.find(partition);
      const double start =
          before != earlier->bookmarks.end() ? static_cast<double>(before->second.messages) : 0;
      gauge.messages_per_second =
          std::max(static_cast<double>(own.at(partition).messages) - start, 0.0) / seconds;
    }
    catalog_.consumers().set_gauges(worker_.definition().id, gauges_);
  }

  void tell_group(const Bookmarks& own) {
    Offsets all;
    for (const auto& [partition, bookmark] : own) {
      if (bookmark.next != Bookmark::kEarliest) all[partition] = bookmark.next;
    }
    // A table that has been restored must not move the group of its original.
    has_run_ = has_run_ || !stream()->is_stopped;
    // Kafka forgets the offsets that are not told again for some days.
    if (!has_run_ || (all == told_ && Clock::now() - last_told_ < 1min)) return;
    brokers_.tell_group(all);
    told_ = std::move(all);
    last_told_ = Clock::now();
  }

  Worker& worker_;
  Catalog& catalog_;
  Brokers brokers_;
  std::map<TopicPartition, Gauge> gauges_;
  std::deque<std::pair<Clock::time_point, std::shared_ptr<const Stream>>> history_;
  std::set<std::string> halts_;
  Offsets told_;
  Clock::time_point last_told_;
  bool has_run_ = false;
};

}  // namespace

void watch(Worker& worker) {
  Watcher watcher(worker);
  worker.repeat([&] { watcher.step(); });
}

}  // namespace tallystick::kafka
