#include <algorithm>
#include <cmath>

#include "aggregates/library.h"

namespace tallystick {
namespace {

/// Numbers of all types are kept as order keys, and for max inverted, so that less is better.
class NumberExtremes final : public AggregateStates {
 public:
  explicit NumberExtremes(bool is_max) : flip_(is_max ? -1 : 0) {}

  void resize(std::size_t group_count) override {
    best_.resize(group_count, kWorst);
    is_seen_.resize(group_count, 0);
  }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    std::int64_t* best = best_.data();
    std::uint8_t* is_seen = is_seen_.data();
    const std::int64_t flip = flip_;
    dispatch_number(arguments[0].physical, [&]<typename T>() {
      const T* values = arguments[0].as<T>();
      for (std::size_t row = 0; row < groups.size(); ++row) {
        std::int64_t key = to_order_key(values[row]) ^ flip;
        if constexpr (std::is_floating_point_v<T>) key = std::isnan(values[row]) ? kWorst : key;
        best[groups[row]] = std::min(best[groups[row]], key);
        is_seen[groups[row]] = 1;
      }
    });
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const std::int64_t key = flip_ != 0 ? ~summaries[i].greatest : summaries[i].least;
      best_[groups[i]] = std::min(best_[groups[i]], key);
      is_seen_[groups[i]] = 1;
    }
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const NumberExtremes&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      best_[targets[i]] = std::min(best_[targets[i]], source.best_[i]);
      is_seen_[targets[i]] |= source.is_seen_[i];
    }
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    dispatch_number(out.physical(), [&]<typename T>() {
      T* values = out.overwrite<T>(count);
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = is_seen_[first + i] != 0 ? from_order_key<T>(best_[first + i] ^ flip_) : T{};
      }
    });
  }

 private:
  /// As a float's key, inverted or not, this is a NaN.
  static constexpr std::int64_t kWorst = INT64_MAX;

  std::int64_t flip_;
  Buffer<std::int64_t> best_;
  Buffer<std::uint8_t> is_seen_;
};

class StringExtremes final : public AggregateStates {
 public:
  explicit StringExtremes(bool is_max) : is_max_(is_max) {}

  void resize(std::size_t group_count) override { best_.resize(group_count, {}); }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    const auto* texts = arguments[0].as<std::string_view>();
    for (std::size_t row = 0; row < groups.size(); ++row) offer(best_[groups[row]], texts[row]);
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const StringExtremes&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (source.best_[i].bytes != nullptr) offer(best_[targets[i]], source.best_[i].text());
    }
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    auto* texts = out.overwrite<std::string_view>(count);
    for (std::size_t i = 0; i < count; ++i) texts[i] = best_[first + i].text();
  }

 private:
  struct Best {
    char* bytes = nullptr;
    std::size_t size = 0;
    std::size_t capacity = 0;
    [[nodiscard]] std::string_view text() const { return {bytes, size}; }
  };

  void offer(Best& best, std::string_view text) {
    if (best.bytes != nullptr && (is_max_ ? text <= best.text() : text >= best.text())) return;
    if (best.bytes == nullptr || text.size() > best.capacity) {
      // Doubling bounds the room left behind in the arena.
      best.capacity = std::max(text.size(), best.capacity * 2);
      best.bytes = arena_.allocate(best.capacity);
    }
    std::ranges::copy(text, best.bytes);
    best.size = text.size();
  }

  bool is_max_;
  Buffer<Best> best_;
  Arena arena_;
};

Aggregate bind_extreme(const DataType& type, bool is_max) {
  return type.is_string() ? aggregate_of<StringExtremes>(type, false, is_max)
                          : aggregate_of<NumberExtremes>(type, true, is_max);
}

}  // namespace

Aggregate bind_min(const AggregateCall& call) { return bind_extreme(call.arguments[0], false); }
Aggregate bind_max(const AggregateCall& call) { return bind_extreme(call.arguments[0], true); }

}  // namespace tallystick
