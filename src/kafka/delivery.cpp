#include "kafka/delivery.h"

#include "catalog/consumer_board.h"
#include "kafka/bookmarks.h"
#include "kafka/dead_letters.h"
#include "kafka/feeding.h"

namespace tallystick::kafka {
namespace {

/// Bad messages are looked for among at most so many, which are then committed. So the work that a
/// batch full of them takes shows as progress, and is not lost to a restart.
constexpr std::size_t kMostSuspects = 8192;
constexpr int kMostFreeAttempts = 2;

/// Whether an error could have come with any messages, and may be gone next time.
bool is_of_surroundings(ErrorCode code) {
  using enum ErrorCode;
  constexpr std::array kCodes = {
      kCancelled,      kTimeoutExceeded, kLogicalError,   kNotEnoughSpace,
      kCannotReadFile, kCannotWriteFile, kCannotOpenFile, kFileDoesNotExist,
      kPathDenied,     kDamagedData,     kNetworkError,   kSocketTimeout,
      kRemoteError,    kS3Error,         kUnknownTable,   kUnknownDatabase};
  return std::ranges::count(kCodes, code) > 0;
}

std::array<Messages, 2> halves_of(Messages messages) {
  return {messages.first(messages.size() / 2), messages.subspan(messages.size() / 2)};
}

class Delivery {
 public:
  Delivery(std::span<Claim> claims, Worker& worker)
      : claims_(claims),
        worker_(worker),
        catalog_(worker.host().catalog),
        none_(*worker.host().files),
        tables_(catalog_, none_),
        context_{worker.query(), *worker.host().files, tables_, nullptr, &statement_} {}

  bool deliver(Messages messages) {
    for (int attempt = 0;; ++attempt) {
      const Outcome outcome = try_to_deliver(messages, attempt >= kMostFreeAttempts);
      if (outcome == Outcome::kRedefined) continue;
      if (outcome != Outcome::kTooMany) return outcome == Outcome::kMade;
      return std::ranges::all_of(halves_of(messages), [&](Messages half) { return deliver(half); });
    }
  }

 private:
  enum class Outcome : std::uint8_t { kMade, kStale, kRedefined, kTooMany };
  struct Prepared {
    Fed fed;
    std::vector<DeadLetter> dead;
  };

  /// All of it sees one snapshot, so that what is done to a table meanwhile is blamed on no
  /// message.
  Outcome try_to_deliver(Messages messages, bool holds_commits) {
    const std::shared_ptr<void> hold = holds_commits ? catalog_.hold_commits() : nullptr;
    if (std::exchange(has_begun_, true)) tables_.refresh();
    queue_ = provide_dead_letters(context_);
    table_ = tables_.shared().get(worker_.definition());
    if (tables_.shared().views_of(table_->about->name).empty()) return Outcome::kStale;

    Prepared prepared;
    const std::optional<Error> failure = failure_of([&] { prepared = prepare(messages, {}); });
    if (!failure) return commit(messages, prepared);
    require_sound_views();
    if (messages.size() > kMostSuspects) return Outcome::kTooMany;

    std::vector<Message> good;
    std::vector<DeadLetter> bad;
    sift(messages, *failure, good, bad);
    // Messages may also fail only together, as when a sum overflows.
    const std::optional<Error> again =
        bad.empty() ? failure : failure_of([&] { prepared = prepare(good, bad); });
    if (again && messages.size() == 1) throw Error(*again);
    return again ? Outcome::kTooMany : commit(messages, prepared);
  }

  /// Throws if they fail without any rows. The tables that they join are read whole for it.
  void require_sound_views() {
    Settings settings = context_.settings();
    settings.use_join_swapping = settings.use_statistics_pruning = false;
    // A view that does not fit beside the batches is no fault of a message either.
    const MemoryBudget& budget = context_.query.budget();
    settings.max_memory_usage = budget.limit() - std::min(budget.used(), budget.limit() - 1);
    QueryContext query(settings, context_.query.monitor());
    const QueryScope scope(query);
    BindContext context{query, context_.files, tables_, nullptr, &statement_};
    try_views(*table_, context);
  }

  void sift(Messages failed, const Error& failure, std::vector<Message>& good,
            std::vector<DeadLetter>& bad) {
    if (failed.size() == 1) return bad.push_back({failed[0], failure.what()});
    for (const Messages half : halves_of(failed)) {
      const std::optional<Error> own =
          failure_of([&] { std::ignore = feed(*table_, parse(half), claims_, context_); });
      own ? sift(half, *own, good, bad) : void(good.insert(good.end(), half.begin(), half.end()));
    }
  }

  /// Throws any that no message can be blamed for.
  std::optional<Error> failure_of(const std::function<void()>& work) {
    while (true) {
      try {
        work();
        return std::nullopt;
      } catch (const TypeWidened&) {
        context_.attempt = {};
        for (const auto& [call, source] : context_.sources) {
          if (source) source->restart();
        }
      } catch (const Error& error) {
        context_.attempt = {};
        if (is_of_surroundings(error.code())) throw;
        return error;
      }
    }
  }

  std::vector<Block> parse(Messages messages) {
    return parse_messages(messages, *table_->about, *worker_.options().format, context_.query);
  }

  Prepared prepare(Messages messages, std::vector<DeadLetter> dead) {
    std::vector<Block> blocks = parse(messages);
    Fed fed = feed(*table_, blocks, claims_, context_);
    for (Block& block : blocks) std::ranges::move(block.unreadable, std::back_inserter(dead));
    blocks.clear();
    feed_views(write_dead_letters(dead, claims_, table_->about->name, queue_, context_),
               tables_.shared(), context_, fed.written);
    return {std::move(fed), std::move(dead)};
  }

  /// Of each claim that has any of the messages: where they end, and how many there are.
  static std::map<std::uint32_t, Bookmark> progress_of(Messages messages,
                                                       const Prepared& prepared) {
    std::map<std::uint32_t, Bookmark> progress;
    while (!messages.empty()) {
      const Messages own(messages.begin(), std::ranges::upper_bound(messages, messages[0].claim, {},
                                                                    &Message::claim));
      progress[own[0].claim] = {
          .next = own.back().offset + 1,
          .messages = static_cast<std::uint64_t>(std::ranges::count(own, false, &Message::is_gap)),
          // A gap has none, since a later leader may have written it.
          .epoch = own.back().epoch};
      messages = messages.subspan(own.size());
    }
    for (const DeadLetter& letter : prepared.dead) ++progress[letter.message.claim].dead_letters;
    for (const auto& [claim, shard] : prepared.fed.shards) progress[claim].shard = shard;
    return progress;
  }

  Outcome commit(Messages messages, const Prepared& prepared) {
    const std::map<std::uint32_t, Bookmark> progress = progress_of(messages, prepared);
    const std::vector<DefinitionPtr> chain = chain_of(tables_.shared(), table_->about);
    ConsumerBoard& board = catalog_.consumers();
    Outcome outcome = Outcome::kMade;
    check_cancelled();
    commit_stream(catalog_, *table_->about, [&](Stream& stream, Draft& draft) {
      const TablePtr queue = draft.find(kDeadLetters);
      if (chain_of(draft, draft.get(*table_->about)->about) != chain || !queue ||
          queue->about != queue_)
        outcome = Outcome::kRedefined;
      for (const auto& [claim, made] : progress) {
        if (!holds(stream, claims_[claim], board.id())) outcome = Outcome::kStale;
      }
      if (outcome != Outcome::kMade) return false;
      if (std::exchange(stream.sharding, prepared.fed.sharding) != prepared.fed.sharding) {
        for (auto& [partition, bookmark] : stream.bookmarks) bookmark.shard = 0;
      }
      for (const auto& [claim, made] : progress) {
        Bookmark& bookmark = stream.bookmarks.at(claims_[claim].partition);
        bookmark.next = made.next;
        bookmark.epoch = made.epoch;
        bookmark.messages += made.messages;
        bookmark.dead_letters += made.dead_letters;
        if (made.shard != 0) bookmark.shard = made.shard;
      }
      add_written(prepared.fed.written, draft);
      return true;
    });
    if (outcome != Outcome::kMade) return outcome;
    for (const auto& [claim, made] : progress) {
      claims_[claim].next = made.next;
      claims_[claim].epoch = made.epoch;
      board.messages += made.messages;
      board.dead_letters += made.dead_letters;
    }
    worker_.host().merger.wake();
    if (!prepared.dead.empty()) worker_.remark_dead_letters();
    return outcome;
  }

  std::span<Claim> claims_;
  Worker& worker_;
  Catalog& catalog_;
  Catalog none_;
  VisibleTables tables_;
  sql::Statement statement_;
  BindContext context_;
  bool has_begun_ = false;
  TablePtr table_;
  DefinitionPtr queue_;
};

}  // namespace

bool deliver(Messages messages, std::span<Claim> claims, Worker& worker) {
  return Delivery(claims, worker).deliver(messages);
}

}  // namespace tallystick::kafka
