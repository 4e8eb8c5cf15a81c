#include "exec/distinct_numbers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <mutex>

#include "base/hash.h"
#include "exec/bins.h"
#include "exec/grouper.h"
#include "exec/workspace.h"

namespace tallystick {
namespace {

// A word has the low 56 bits of the scrambled number, and then the low 8 bits of the group. The
// number of its bin has the rest of the group, and then the rest of the number.
using Word = std::uint64_t;
constexpr std::size_t kMostGroups = 4096;

/// Maps numbers one to one onto others whose top bits nobody can foresee.
class Scrambler {
 public:
  Scrambler() {
    for (std::size_t i = 0; i < factors_.size(); ++i) {
      factors_[i] = inverses_[i] = Hasher()(i, 2) | 1;
      // Each step of Newton's method doubles the bits that are right.
      for (int step = 0; step < 5; ++step) inverses_[i] *= 2 - factors_[i] * inverses_[i];
    }
  }
  [[nodiscard]] std::uint64_t scramble(std::uint64_t number) const {
    return fold(number * factors_[0]) * factors_[1];
  }
  [[nodiscard]] std::uint64_t restore(std::uint64_t scrambled) const {
    return fold(scrambled * inverses_[1]) * inverses_[0];
  }

 private:
  static std::uint64_t fold(std::uint64_t bits) { return bits ^ bits >> 32; }

  std::array<std::uint64_t, 2> factors_{};
  std::array<std::uint64_t, 2> inverses_{};
};

/// The distinct words of one bin.
class WordSet {
 public:
  /// Empties it, and makes room for this many.
  void start(std::size_t most_words) {
    slots_.assign(std::bit_ceil(std::clamp<std::size_t>(2 * most_words, 16, expected_slots_)),
                  kFree);
    count_ = 0;
    has_free_word_ = false;
  }

  /// Of at most a batch of words, returns those that are new. They hold until the next call.
  std::span<const Word> add(std::span<const Word> words) {
    while (8 * (count_ + words.size()) > 5 * slots_.size()) grow();
    flags_.resize(words.size());
    std::uint8_t* __restrict is_new = flags_.data();
    const Table table(slots_);
    for (std::size_t i = 0; i < words.size(); ++i) {
      __builtin_prefetch(table.slots + table.home(words.data()[i + kAhead]), 1);
      const Word word = words[i];
      const bool was_free = std::exchange(table.slot_of(word), word) == kFree;
      is_new[i] = word != kFree ? was_free : !std::exchange(has_free_word_, true);
    }
    new_words_.resize(words.size());
    Word* __restrict next = new_words_.data();
    for (std::size_t i = 0; i < words.size(); ++i) {
      *next = words[i];
      next += is_new[i];
    }
    count_ += next - new_words_.data();
    return {new_words_.data(), next};
  }

 private:
  static constexpr Word kFree = 0;
  static constexpr std::size_t kAhead = 16;  ///< Within the padding.

  struct Table {
    explicit Table(Buffer<Word>& all)
        : slots(all.data()), mask(all.size() - 1), shift(std::countl_zero(mask)) {}

    /// One number may be in many groups, so the group has a say.
    [[nodiscard]] std::size_t home(Word word) const { return word * 0x9E3779B97F4A7C15 >> shift; }
    [[nodiscard]] Word& slot_of(Word word) const {
      std::size_t at = home(word);
      // One test for both, since which of them it is cannot be predicted.
      while (std::min(slots[at], slots[at] ^ word) != 0) at = (at + 1) & mask;
      return slots[at];
    }

    Word* slots;
    std::size_t mask;
    int shift;
  };

  void grow() {
    const Buffer<Word> old = std::move(slots_);
    slots_.assign(2 * old.size(), kFree);
    expected_slots_ = std::max(expected_slots_, slots_.size());
    const Table table(slots_);
    for (const Word word : old) {
      if (word != kFree) table.slot_of(word) = word;
    }
  }

  Buffer<Word> slots_;
  std::size_t expected_slots_ = 1 << 14;  ///< The bins are much alike.
  std::size_t count_ = 0;
  bool has_free_word_ = false;
  Buffer<std::uint8_t> flags_;
  Buffer<Word> new_words_;
};

/// Turns words back into rows.
class Speller {
 public:
  /// `groups` has the keys of each, and whether its number is NULL. Its strings are copied.
  Speller(std::span<const DataType> group_types, const KeyIndex& groups, Physical number)
      : groups_(group_types), numbers_(number) {
    std::vector<Column> keys = columns_for(group_types);
    groups.read(0, groups.size(), keys);
    batch_.rows = groups.size();
    view_columns(keys, batch_);
    groups_.append(batch_);
    const auto* is_null = batch_.columns.back().as<std::uint8_t>();
    has_nulls_ = std::any_of(is_null, is_null + groups.size(), std::identity());
  }

  const Batch& spell(std::size_t bin, std::span<const Word> words) {
    codes_.resize(words.size());
    std::ranges::transform(words, codes_.begin(),
                           [=](Word word) { return (bin & ~0xFFUL) | (word & 0xFF); });
    dispatch_integer(numbers_.physical(), [&]<typename T>() {
      std::ranges::transform(words, numbers_.overwrite<T>(words.size()),
                             [=, scrambler = scrambler_](Word word) {
                               return static_cast<T>(scrambler.restore(bin << 56 | word >> 8));
                             });
    });
    if (has_nulls_)
      std::ranges::transform(codes_, numbers_.edit_nulls(),
                             [is_null = groups_.columns().back().view().as<std::uint8_t>()](
                                 Code code) { return is_null[code]; });
    batch_.rows = words.size();
    for (std::size_t i = 0; i + 1 < batch_.columns.size(); ++i)
      batch_.columns[i] = groups_.columns()[i].view().with_codes(codes_, dictionary_id_);
    batch_.columns.back() = numbers_.view();
    return batch_;
  }

 private:
  Scrambler scrambler_;
  RowStore groups_;
  std::uint64_t dictionary_id_ = new_dictionary_id();
  bool has_nulls_;
  Buffer<Code> codes_;
  Column numbers_;
  Batch batch_;
};

/// One thread's rows.
struct Held {
  Held(std::span<const DataType> types, MemoryBudget& budget) : early(types), memory(budget) {}

  RowStore early;  ///< If no others follow, the plain grouping gets them, and keeps their order.
  MemoryBudget memory;
  Bins<Word> bins;
};

/// What the threads share, and the scan of the result keeps.
struct Work {
  explicit Work(const std::vector<DataType>& row_types) : types(row_types), group_types(row_types) {
    group_types.back() = TypeId::kUInt8;
    groups = KeyIndex::make(group_types);
  }

  [[nodiscard]] Speller make_speller() {
    const std::scoped_lock lock(mutex);
    return {group_types, *groups, types.back().physical()};
  }

  std::vector<DataType> types;
  std::vector<DataType> group_types;
  std::mutex mutex;
  std::unique_ptr<KeyIndex> groups;
  std::deque<Held> threads;
};

class WordScan final : public Scan {
 public:
  explicit WordScan(std::shared_ptr<Work> work) : work_(std::move(work)) {
    for (const Held& held : work_->threads) bin_count_ = std::max(bin_count_, held.bins.size());
  }

  [[nodiscard]] std::size_t split_count() const override { return bin_count_; }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<Reader>(*work_);
  }

 private:
  class Reader final : public SplitReader {
   public:
    explicit Reader(Work& work) : work_(work), speller_(work.make_speller()) {}

    bool read(std::size_t bin, const BatchSink& sink) override {
      std::size_t count = 0;
      for (const Held& held : work_.threads) count += held.bins.count_in(bin);
      set_.start(count);
      bool wants_more = true;
      for (const Held& held : work_.threads) {
        held.bins.for_each_chunk(bin, [&](std::span<const Word> words) {
          words = set_.add(words);
          wants_more = wants_more && (words.empty() || sink(speller_.spell(bin, words)));
        });
      }
      return wants_more;
    }

   private:
    const Work& work_;
    Speller speller_;
    WordSet set_;
  };

  std::shared_ptr<Work> work_;
  std::size_t bin_count_ = 0;
};

class DistinctNumbers final : public BlockingStage {
 public:
  DistinctNumbers(const std::vector<DataType>& types, std::shared_ptr<BlockingStage> plain,
                  QueryContext& context, std::size_t sharers)
      : plain_(std::move(plain)),
        workspace_(context, context.settings().max_bytes_before_external_group_by, sharers),
        work_(std::make_shared<Work>(types)) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Operator*) override {
    return std::make_unique<Feeder>(*this);
  }

  [[nodiscard]] std::unique_ptr<Scan> finish() override {
    if (std::ranges::all_of(work_->threads, [](const Held& held) { return held.bins.size() == 0; }))
      has_given_up_ = true;
    take_early_rows();
    if (!has_given_up_) return std::make_unique<WordScan>(std::move(work_));
    const std::unique_ptr<Operator> plain = plain_->make_operator(nullptr);
    for (Held& held : work_->threads) hand_over(held, *plain);
    return plain_->finish();
  }

  [[nodiscard]] std::string remark() const override {
    return has_given_up_ ? plain_->remark() : "words, " + workspace_.spill_remark();
  }

 private:
  class Feeder final : public Operator {
   public:
    explicit Feeder(DistinctNumbers& stage)
        : stage_(stage),
          work_(*stage.work_),
          held_(work_.threads.emplace_back(work_.types, stage.workspace_.context().budget())),
          plain_(stage.plain_->make_operator(nullptr)),
          grouper_(work_.group_types, stage.workspace_.settings(), [] {}),
          new_keys_(columns_for(work_.group_types)) {
      truths_.push<std::uint8_t>(0);
      truths_.push<std::uint8_t>(1);
    }

    bool push(const Batch& batch) override {
      is_early_ = is_early_ && held_.early.size() + batch.rows <= kBatchRows;
      if (!is_early_) return take(batch);
      held_.early.append(batch);
      return true;
    }

    bool take(const Batch& batch) {
      if (!stage_.has_given_up_ && add(batch)) return true;
      stage_.has_given_up_ = true;
      stage_.hand_over(held_, *plain_);
      return plain_->push(batch);
    }

   private:
    /// False if the rows do not fit, or the plain grouping suits them better.
    bool add(const Batch& batch) {
      constexpr std::size_t kFewNumbers = 2048;
      const Vector& given = batch.columns.back();
      if (held_.bins.size() == 0 && given.has_dictionary() && given.entry_count < kFewNumbers)
        return false;
      const Vector numbers = flatten(given, flat_);
      if (!find_groups(batch, numbers) || !make_room()) return false;
      scrambled_.resize(batch.rows);
      std::uint64_t* __restrict scrambled = scrambled_.data();
      dispatch_integer(numbers.physical, [=, scrambler = scrambler_]<typename T>() {
        for (std::size_t row = 0; row < numbers.size; ++row)
          scrambled[row] = scrambler.scramble(canonical_key<T>(numbers, row));
      });
      const Code* groups = groups_.data();
      const BudgetScope scope(held_.memory);
      held_.bins.add(
          batch.rows,
          [=](std::size_t row) { return (groups[row] & ~0xFFU) | scrambled[row] >> 56; },
          [=](std::size_t row) { return scrambled[row] << 8 | (groups[row] & 0xFF); });
      words_ += batch.rows;
      return true;
    }

    /// Fills groups_ with the numbers that all threads use.
    bool find_groups(const Batch& batch, const Vector& numbers) {
      keys_ = batch;
      keys_.columns.back() = truths_.view().repeated(batch.rows, truths_id_);
      if (numbers.nulls != nullptr) {
        null_codes_.resize(batch.rows);
        std::copy_n(numbers.nulls, batch.rows, null_codes_.begin());
        keys_.columns.back() = truths_.view().with_codes(null_codes_, truths_id_);
      }
      groups_.resize(batch.rows);
      grouper_.to_groups(grouper_.assign(keys_.columns, batch.rows).of_rows, groups_.data());
      if (const std::size_t known = shared_groups_.size(); known < grouper_.group_count()) {
        shared_groups_.resize(grouper_.group_count());
        grouper_.read_keys(known, shared_groups_.size() - known, new_keys_);
        view_columns(new_keys_, keys_);
        const std::scoped_lock lock(work_.mutex);
        work_.groups->number(keys_.columns, &shared_groups_[known]);
        if (work_.groups->size() > kMostGroups) return false;
        const BudgetScope scope(held_.memory);
        held_.bins.grow_to((work_.groups->size() + 0xFF) & ~0xFFUL);
      }
      std::ranges::transform(groups_, groups_.begin(),
                             [shared = shared_groups_.data()](Code own) { return shared[own]; });
      return true;
    }

    /// Whether most words are there several times, to judge by one bin.
    [[nodiscard]] bool has_many_repeats() const {
      const std::size_t all = held_.bins.count_in(0);
      WordSet set;
      set.start(all);
      std::size_t distinct = 0;
      held_.bins.for_each_chunk(
          0, [&](std::span<const Word> words) { distinct += set.add(words).size(); });
      return 4 * distinct <= all;
    }

    bool make_room() {
      const std::size_t share = stage_.workspace_.share();
      const bool is_full = held_.memory.used() > share;
      if (!is_full && words_ < next_look_) return true;
      if (is_full || has_many_repeats()) drop_repeats();
      next_look_ = std::max(kFirstLook, 2 * words_);
      return !is_full || held_.memory.used() <= share / 2;
    }

    void drop_repeats() {
      const BudgetScope scope(held_.memory);
      Bins<Word> kept;
      kept.grow_to(held_.bins.size());
      WordSet set;
      words_ = 0;
      for (std::size_t bin = 0; bin < kept.size(); ++bin) {
        check_cancelled();
        set.start(held_.bins.count_in(bin));
        held_.bins.for_each_chunk(bin, [&](std::span<const Word> words) {
          words = set.add(words);
          kept.add(
              words.size(), [=](std::size_t) { return bin; },
              [=](std::size_t i) { return words[i]; });
          words_ += words.size();
        });
      }
      held_.bins = std::move(kept);
    }

    static constexpr std::size_t kFirstLook = 1 << 19;

    DistinctNumbers& stage_;
    Work& work_;
    Held& held_;
    std::unique_ptr<Operator> plain_;
    bool is_early_ = true;
    Scrambler scrambler_;
    std::size_t words_ = 0;
    std::size_t next_look_ = kFirstLook;

    Grouper grouper_;
    Buffer<Code> shared_groups_;  ///< For each of the grouper's.
    Column truths_{Physical::kUInt8};
    std::uint64_t truths_id_ = new_dictionary_id();
    Buffer<Code> null_codes_;
    Batch keys_;
    std::vector<Column> new_keys_;
    Buffer<Code> groups_;
    Column flat_;
    Buffer<std::uint64_t> scrambled_;
  };

  void take_early_rows() {
    Feeder last(*this);
    Batch batch;
    for (const Held& held : work_->threads) {
      held.early.read(0, batch);
      if (batch.rows > 0) last.take(batch);
    }
  }

  void hand_over(Held& held, Operator& plain) const {
    if (held.bins.size() == 0) return;
    const Bins<Word> bins = std::exchange(held.bins, {});
    Speller speller = work_->make_speller();
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      check_cancelled();
      bins.for_each_chunk(
          bin, [&](std::span<const Word> words) { plain.push(speller.spell(bin, words)); });
    }
  }

  std::shared_ptr<BlockingStage> plain_;
  Workspace workspace_;
  std::shared_ptr<Work> work_;
  std::atomic<bool> has_given_up_ = false;
};

}  // namespace

bool ends_with_large_number(std::span<const DataType> types) {
  return types.back().physical() < Physical::kFloat32 && types.back().width() >= 4;
}

std::shared_ptr<BlockingStage> make_distinct_numbers(const std::vector<DataType>& types,
                                                     std::shared_ptr<BlockingStage> plain,
                                                     QueryContext& context, std::size_t sharers) {
  return std::make_shared<DistinctNumbers>(types, std::move(plain), context, sharers);
}

}  // namespace tallystick
