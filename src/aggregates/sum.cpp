#include <fmt/format.h>

#include <cmath>

#include "aggregates/exact_sums.h"
#include "aggregates/library.h"

namespace tallystick {
namespace {

/// 128 bits hold the total of any number of rows that can be counted in 63.
class IntegerTotals {
 public:
  void resize(std::size_t count) { totals_.resize(count, 0); }

  void update(const Vector& values, std::span<const GroupId> groups) {
    Int128* totals = totals_.data();
    dispatch_integer(values.physical, [&]<typename T>() {
      const T* rows = values.as<T>();
      for (std::size_t row = 0; row < groups.size(); ++row) totals[groups[row]] += rows[row];
    });
  }
  void absorb(GroupId group, const Summary& summary) { totals_[group] += summary.sum; }
  void merge(GroupId group, const IntegerTotals& other, std::size_t from) {
    totals_[group] += other.totals_[from];
  }

  void write_sums(std::size_t first, std::size_t count, bool checked, Column& out) const {
    dispatch_integer(out.physical(), [&]<typename T>() {
      T* sums = out.overwrite<T>(count);
      for (std::size_t i = 0; i < count; ++i) {
        const Int128 total = totals_[first + i];
        if (checked && !fits<T>(total)) {
          fail(ErrorCode::kOutOfRange,
               "The sum {} does not fit {}. Use sumWithOverflow to let it wrap around, or sum "
               "toFloat64 of the values.",
               total, DataType::integer(std::is_signed_v<T>, sizeof(T)).name());
        }
        sums[i] = static_cast<T>(total);
      }
    });
  }

  [[nodiscard]] double mean(std::size_t group, std::uint64_t count) const {
    const Int128 total = totals_[group];
    if (total > -(Int128{1} << 53) && total < (Int128{1} << 53)) {
      return static_cast<double>(total) / static_cast<double>(count);
    }
    return static_cast<double>(static_cast<long double>(total) / static_cast<long double>(count));
  }

 private:
  Buffer<Int128> totals_;
};

class FloatTotals {
 public:
  void resize(std::size_t count) { sums_.resize(count); }

  void update(const Vector& values, std::span<const GroupId> groups) {
    const auto add_all = [&](const auto* rows) {
      for (std::size_t row = 0; row < groups.size(); ++row) sums_.add(groups[row], rows[row]);
    };
    values.physical == Physical::kFloat32 ? add_all(values.as<float>())
                                          : add_all(values.as<double>());
  }
  void absorb(GroupId group, const Summary& summary) {
    sums_.add(group, summary.sum, summary.exponent);
  }
  void merge(GroupId group, const FloatTotals& other, std::size_t from) {
    sums_.merge(group, other.sums_, from);
  }

  void write_sums(std::size_t first, std::size_t count, bool /*checked*/, Column& out) const {
    const auto write_all = [&]<typename T>(T* sums) {
      for (std::size_t i = 0; i < count; ++i) sums[i] = static_cast<T>(sums_.rounded(first + i));
    };
    out.physical() == Physical::kFloat32 ? write_all(out.overwrite<float>(count))
                                         : write_all(out.overwrite<double>(count));
  }

  [[nodiscard]] double mean(std::size_t group, std::uint64_t count) const {
    const double sum = sums_.rounded(group);
    if (!std::isinf(sum)) return sum / static_cast<double>(count);
    // The total may be too large for a double though the mean is not.
    return std::ldexp(sums_.rounded(group, -64) / static_cast<double>(count), 64);
  }

 private:
  ExactSums sums_;
};

enum class Result : std::uint8_t { kCheckedSum, kWrappedSum, kMean };

template <typename Totals>
class SumStates final : public AggregateStates {
 public:
  explicit SumStates(Result result) : result_(result) {}

  void resize(std::size_t group_count) override {
    totals_.resize(group_count);
    if (result_ == Result::kMean) counts_.resize(group_count, 0);
  }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    totals_.update(arguments[0], groups);
    if (result_ != Result::kMean) return;
    std::uint64_t* counts = counts_.data();
    for (const GroupId group : groups) ++counts[group];
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      totals_.absorb(groups[i], summaries[i]);
      if (result_ == Result::kMean) counts_[groups[i]] += summaries[i].count;
    }
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const SumStates&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      totals_.merge(targets[i], source.totals_, i);
      if (result_ == Result::kMean) counts_[targets[i]] += source.counts_[i];
    }
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    if (result_ != Result::kMean) {
      totals_.write_sums(first, count, result_ == Result::kCheckedSum, out);
      return;
    }
    auto* means = out.overwrite<double>(count);
    for (std::size_t i = 0; i < count; ++i) means[i] = totals_.mean(first + i, counts_[first + i]);
  }

 private:
  Result result_;
  Totals totals_;
  Buffer<std::uint64_t> counts_;
};

Aggregate bind_total(const AggregateCall& call, const DataType& type, Result result) {
  if (!call.arguments[0].is_number()) call.refuse_argument("a number");
  return call.arguments[0].is_float() ? aggregate_of<SumStates<FloatTotals>>(type, true, result)
                                      : aggregate_of<SumStates<IntegerTotals>>(type, true, result);
}

}  // namespace

Aggregate bind_sum(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  return bind_total(call,
                    type.is_float() ? TypeId::kFloat64 : DataType::integer(type.is_signed(), 8),
                    call.settings.strict_values ? Result::kCheckedSum : Result::kWrappedSum);
}

Aggregate bind_sum_with_overflow(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  return bind_total(call, type.id == TypeId::kBool ? TypeId::kUInt8 : type, Result::kWrappedSum);
}

Aggregate bind_avg(const AggregateCall& call) {
  return bind_total(call, TypeId::kFloat64, Result::kMean);
}

}  // namespace tallystick
