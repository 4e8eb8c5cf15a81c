#include <fmt/format.h>

#include <cmath>

#include <array>
#include "aggregates/combinators.h"
#include "aggregates/exact_sums.h"
#include "aggregates/library.h"
#include "aggregates/origin.h"
#include "aggregates/simple_states.h"
#include "aggregates/summed_column.h"
#include "aggregates/whole_states.h"
#include "column/decimal.h"
#include "column/wide_values.h"

namespace tallystick {
namespace {

void push_decimal_total(std::optional<Int128> total, const DataType& type, Column& out) {
  if (!total || !fits_decimal(*total, type))
    fail(ErrorCode::kDecimalOverflow, "The sum does not fit {}.", type.name());
  push_units(*total, out);
}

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

  void write(std::size_t group, StateWriter& out) const { out.whole(totals_[group]); }
  void read(GroupId group, StateReader& in) { add(group, in.whole()); }

  [[nodiscard]] const Int128* data() const { return totals_.data(); }
  void add(GroupId group, Int128 more) {
    // With room for all the rows that could still come.
    StateReader::require(!__builtin_add_overflow(totals_[group], more, &totals_[group]) &&
                         fits<std::int64_t>(totals_[group] >> 62));
  }

  void write_sums(std::size_t first, std::size_t count, const DataType& type, bool checked,
                  Column& out) const {
    if (!type.is_integer()) {
      out.clear();
      for (const Int128 total : std::span(totals_).subspan(first, count))
        type.is_float() ? out.push(static_cast<double>(total))
                        : push_decimal_total(total, type, out);
      return;
    }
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

  [[nodiscard]] long double mean(std::size_t group, long double divisor) const {
    const Int128 total = totals_[group];
    if (total > -(Int128{1} << 53) && total < (Int128{1} << 53))
      return static_cast<double>(total) / static_cast<double>(divisor);
    return static_cast<long double>(total) / divisor;
  }

 private:
  Buffer<Int128> totals_;
};

/// For 128-bit integers, and decimals of more than 18 digits. Only the final total has to fit.
template <bool kIsSigned>
class WideTotals {
 public:
  void resize(std::size_t count) { totals_.resize(count, {}); }

  void update(const Vector& values, std::span<const GroupId> groups) {
    const DataType type = kIsSigned ? TypeId::kInt128 : TypeId::kUInt128;
    for (std::size_t row = 0; row < groups.size(); ++row) {
      const auto bits = static_cast<Int128>(from_wide(values.as<std::string_view>()[row], type));
      add(groups[row], {bits, wraps_within(bits)});
    }
  }

  void absorb(GroupId, const Summary&) { broken_invariant(); }
  void merge(GroupId group, const WideTotals& other, std::size_t from) {
    add(group, other.totals_[from]);
  }

  void write(std::size_t group, StateWriter& out) const {
    out.whole(totals_[group].rest);
    out.whole(totals_[group].wraps);
  }

  void read(GroupId group, StateReader& in) {
    const Total total{in.whole(), in.whole()};
    StateReader::require(fits<std::int64_t>(total.wraps));
    add(group, total);
  }

  void write_sums(std::size_t first, std::size_t count, const DataType& type, bool checked,
                  Column& out) const {
    out.clear();
    for (const Total& total : std::span(totals_).subspan(first, count)) {
      const bool is_within = total.wraps == wraps_within(total.rest);
      if (type.is_decimal()) {
        push_decimal_total(is_within ? std::optional(total.rest) : std::nullopt, type, out);
        continue;
      }
      if (checked && !is_within)
        fail(ErrorCode::kOutOfRange,
             "The sum does not fit {}. Use sumWithOverflow to let it wrap around.", type.name());
      out.push(std::string_view(to_wide(total.rest, type).data(), sizeof(Int128)));
    }
  }

  [[nodiscard]] long double mean(std::size_t group, long double divisor) const {
    return (static_cast<long double>(totals_[group].wraps) * 0x1p128L +
            static_cast<long double>(totals_[group].rest)) /
           divisor;
  }

 private:
  struct Total {
    Int128 rest;
    Int128 wraps;  ///< In units of 2^128.
  };

  /// Of a value of the type that has these bits.
  static Int128 wraps_within(Int128 bits) { return !kIsSigned && bits < 0 ? 1 : 0; }

  void add(GroupId group, const Total& more) {
    Total& total = totals_[group];
    total.wraps += more.wraps;
    if (__builtin_add_overflow(total.rest, more.rest, &total.rest))
      total.wraps += more.rest < 0 ? -1 : 1;
  }

  Buffer<Total> totals_;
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

  void write(std::size_t group, StateWriter& out) const { sums_.write(group, out); }
  void read(GroupId group, StateReader& in) { sums_.read(group, in); }

  void write_sums(std::size_t first, std::size_t count, const DataType&, bool /*checked*/,
                  Column& out) const {
    const auto write_all = [&]<typename T>(T* sums) {
      for (std::size_t i = 0; i < count; ++i) sums[i] = static_cast<T>(sums_.rounded(first + i));
    };
    out.physical() == Physical::kFloat32 ? write_all(out.overwrite<float>(count))
                                         : write_all(out.overwrite<double>(count));
  }

  [[nodiscard]] long double mean(std::size_t group, long double divisor) const {
    const double sum = sums_.rounded(group);
    if (!std::isinf(sum)) return sum / static_cast<double>(divisor);
    // The total may be too large for a double though the mean is not.
    return std::ldexp(sums_.rounded(group, -64) / static_cast<double>(divisor), 64);
  }

 private:
  ExactSums sums_;
};

enum class Result : std::uint8_t { kCheckedSum, kWrappedSum, kStored, kExact, kMean, kSumAndCount };

template <typename Totals>
class SumStates final : public AggregateStates, public WholeStates {
 public:
  SumStates(Result result, DataType type, int scale)
      : result_(result),
        type_(std::move(type)),
        unit_(type_.is_temporal() ? 1 : static_cast<long double>(kWidePowersOfTen[scale])) {}

  void resize(std::size_t group_count) override {
    totals_.resize(group_count);
    if (has_counts()) counts_.resize(group_count, 0);
  }

  void update(std::span<const Vector> arguments, std::span<const GroupId> groups) override {
    arguments.size() == 1 ? totals_.update(arguments[0], groups)
                          : update_exactly(arguments, groups);
    if (!has_counts()) return;
    std::uint64_t* counts = counts_.data();
    for (const GroupId group : groups) ++counts[group];
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      totals_.absorb(groups[i], summaries[i]);
      if (has_counts()) counts_[groups[i]] += summaries[i].count;
    }
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const SumStates&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      totals_.merge(targets[i], source.totals_, i);
      if (has_counts()) counts_[targets[i]] += source.counts_[i];
    }
  }

  void write(std::size_t group, StateWriter& out) const override {
    totals_.write(group, out);
    if (has_counts()) out.natural(counts_[group]);
  }

  void read(GroupId group, StateReader& in) override {
    totals_.read(group, in);
    if (has_counts()) in.add_to(counts_[group]);
  }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    if (result_ == Result::kStored) {
      finish_stored(first, count, out);
    } else if (result_ == Result::kExact) {
      finish_exact(first, count, out);
    } else if (!has_counts()) {
      totals_.write_sums(first, count, type_, result_ == Result::kCheckedSum, out);
    } else if (result_ == Result::kSumAndCount) {
      finish_pairs(first, count, out);
    } else {
      out.clear();
      for (std::size_t group = first; group < first + count; ++group) {
        const long double mean = totals_.mean(group, unit_ * counts_[group]);
        type_.is_float() ? out.push(static_cast<double>(mean))
                         : push_real(counts_[group] == 0 ? 0 : std::rint(mean), out);
      }
    }
  }

  [[nodiscard]] bool are_whole() const override { return kIsInteger && !has_counts(); }
  void give([[maybe_unused]] std::size_t first,
            [[maybe_unused]] std::span<Int128> numbers) const override {
    if constexpr (kIsInteger) std::copy_n(totals_.data() + first, numbers.size(), numbers.begin());
  }
  void take([[maybe_unused]] std::span<Int128> numbers,
            [[maybe_unused]] const GroupId* groups) override {
    if constexpr (kIsInteger) {
      for (const Int128 number : numbers) totals_.add(*groups++, number);
    }
  }

 private:
  static constexpr bool kIsInteger = std::is_same_v<Totals, IntegerTotals>;

  [[nodiscard]] bool has_counts() const { return result_ >= Result::kMean; }

  void update_exactly(std::span<const Vector> arguments, std::span<const GroupId> groups) {
    const auto* states = arguments[1].as<std::string_view>();
    for (std::size_t first = 0, end = 0; first < groups.size(); first = ++end) {
      while (end < groups.size() && states[end].empty()) ++end;
      if (end > first)
        totals_.update(arguments[0].slice(first, end - first), groups.subspan(first, end - first));
      if (end < groups.size()) load(groups[end], states[end]);
    }
  }

  void finish_stored(std::size_t first, std::size_t count, Column& out) const {
    try {
      totals_.write_sums(first, count, type_, true, out);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kOutOfRange && error.code() != ErrorCode::kDecimalOverflow)
        throw;
      out.clear();
      if (count == 1) return out.append(default_value(type_));
      Column one(out.physical());
      for (std::size_t i = 0; i < count; ++i) {
        finish_stored(first + i, 1, one);
        out.append(one.view());
      }
    }
  }

  void finish_exact(std::size_t first, std::size_t count, Column& out) const {
    Column stored(type_.physical());
    finish_stored(first, count, stored);
    Buffer<GroupId> each(count);
    std::iota(each.begin(), each.end(), 0);
    Totals again;
    again.resize(count);
    again.update(stored.view(), each);
    out.clear();
    StateWriter exact;
    StateWriter rounded;
    for (std::size_t i = 0; i < count; ++i) {
      exact.clear();
      rounded.clear();
      totals_.write(first + i, exact);
      again.write(i, rounded);
      out.push(exact.bytes() == rounded.bytes() ? std::string_view() : exact.bytes());
    }
  }

  void finish_pairs(std::size_t first, std::size_t count, Column& out) const {
    Column sums(type_.parts[0].physical());
    totals_.write_sums(first, count, type_.parts[0], true, sums);
    RowEncoder pairs(type_.parts);
    out.clear();
    for (const std::string_view pair : pairs.encode(
             std::array{sums.view(), Vector{Physical::kUInt64, count, counts_.data() + first}}))
      out.push(pair);
  }

  Result result_;
  DataType type_;
  long double unit_;
  Totals totals_;
  Buffer<std::uint64_t> counts_;
};

class CountStates final : public AggregateStates, public WholeStates {
 public:
  void resize(std::size_t group_count) override { counts_.resize(group_count, 0); }

  void update(std::span<const Vector>, std::span<const GroupId> groups) override {
    std::uint64_t* counts = counts_.data();
    for (const GroupId group : groups) ++counts[group];
  }

  void absorb(std::span<const Summary> summaries, std::span<const GroupId> groups) override {
    for (std::size_t i = 0; i < groups.size(); ++i) counts_[groups[i]] += summaries[i].count;
  }

  void merge(const AggregateStates& other, std::span<const GroupId> targets) override {
    const auto& source = static_cast<const CountStates&>(other);
    for (std::size_t i = 0; i < targets.size(); ++i) counts_[targets[i]] += source.counts_[i];
  }

  void write(std::size_t group, StateWriter& out) const override { out.natural(counts_[group]); }
  void read(GroupId group, StateReader& in) override { in.add_to(counts_[group]); }

  void finish(std::size_t first, std::size_t count, Column& out) const override {
    std::copy_n(counts_.data() + first, count, out.overwrite<std::uint64_t>(count));
  }

  [[nodiscard]] bool are_whole() const override { return true; }
  void give(std::size_t first, std::span<Int128> numbers) const override {
    std::copy_n(counts_.data() + first, numbers.size(), numbers.begin());
  }
  void take(std::span<Int128> numbers, const GroupId* groups) override {
    for (const Int128 number : numbers) {
      std::uint64_t& count = counts_[*groups++];
      StateReader::require(!__builtin_add_overflow(count, number, &count));
    }
  }

 private:
  Buffer<std::uint64_t> counts_;
};

Aggregate bind_count(const AggregateCall& call) {
  Aggregate count = count_rows();
  count.takes_summaries =
      call.arguments.empty() || call.arguments[0].physical() != Physical::kString;
  return count;
}

void require_summable(const AggregateCall& call) {
  if (!call.arguments[0].is_wide_integer()) call.require_number(0);
}

Aggregate bind_total(const DataType& argument, const DataType& type, Result result) {
  if (argument.id == TypeId::kUInt128)
    return aggregate_of<SumStates<WideTotals<false>>>(type, result, type, argument.scale);
  if (argument.is_wide())
    return aggregate_of<SumStates<WideTotals<true>>>(type, result, type, argument.scale);
  return summarising(
      argument.is_float()
          ? aggregate_of<SumStates<FloatTotals>>(type, result, type, argument.scale)
          : aggregate_of<SumStates<IntegerTotals>>(type, result, type, argument.scale));
}

Aggregate bind_sum(const AggregateCall& call) {
  require_summable(call);
  return of_kind(
      "sum", bind_total(call.arguments[0], total_type(call.arguments[0]),
                        call.settings.strict_values ? Result::kCheckedSum : Result::kWrappedSum));
}

Aggregate bind_sum_with_overflow(const AggregateCall& call) {
  require_summable(call);
  DataType type = call.arguments[0].id == TypeId::kBool ? TypeId::kUInt8 : call.arguments[0];
  if (type.is_decimal()) type.precision = stored_digits(type.precision);
  return of_kind("sum", bind_total(call.arguments[0], type, Result::kWrappedSum));
}

Aggregate bind_float_sum(const AggregateCall& call) {
  return call.arguments[0].is_number()
             ? of_kind("sum", bind_total(call.arguments[0], TypeId::kFloat64, Result::kCheckedSum))
             : bind_sum(call);
}

Aggregate bind_avg(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  if (!type.is_temporal()) require_summable(call);
  return bind_total(call.arguments[0], type.is_temporal() ? type : TypeId::kFloat64, Result::kMean);
}

Aggregate bind_sum_count(const AggregateCall& call) {
  require_summable(call);
  return of_kind("avg",
                 bind_total(call.arguments[0],
                            DataType::tuple({total_type(call.arguments[0]), TypeId::kUInt64}),
                            Result::kSumAndCount));
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"count", 0, 1, 0, bind_count, "The number of rows, or of values that are not NULL.",
     kNeverNull},
    {"sum", 1, 1, 0, bind_sum,
     "The exact total. An integer or decimal total that does not fit is an error."},
    {"sumWithOverflow", 1, 1, 0, bind_sum_with_overflow,
     "The total in the argument's type. Integers wrap around."},
    {"sumKahan", 1, 1, 0, bind_float_sum,
     "As sum, which is exact, but a Float64 for integers too."},
    {"avg", 1, 1, 0, bind_avg,
     "The exact total divided by the count. Of dates or times, the nearest one."},
    {"sumCount", 1, 1, 0, bind_sum_count, "(sum, count)", kNeverNull},
});

}  // namespace

AggregateFamily total_aggregates() { return {"Totals", kDefinitions}; }

Aggregate bind_summed(const DataType& argument, bool has_exact, const DataType& result,
                      Total total) {
  constexpr std::array kResults = {Result::kCheckedSum, Result::kStored, Result::kExact};
  Aggregate sum = bind_total(argument.plain(), result.plain(), kResults[static_cast<int>(total)]);
  sum.takes_summaries = sum.takes_summaries && !has_exact;
  sum.state_kind = "sum, " + stored_form(argument).name();
  sum.state_arguments = {argument};
  if (argument.nullable)
    sum = skip_nulls(
        sum, result.nullable && total != Total::kExact ? IfEmpty::kNull : IfEmpty::kInnerResult);
  sum.result = total == Total::kExact ? TypeId::kString : result;
  return with_origin(std::move(sum), {.maker = AggregateOrigin::Maker::kSummed,
                                      .types = {argument, result},
                                      .has_exact = has_exact,
                                      .total = total});
}

Aggregate count_rows() { return aggregate_of<CountStates>(TypeId::kUInt64); }

DataType total_type(const DataType& type) {
  if (type.is_decimal()) return DataType::decimal(kMostDecimalDigits, type.scale);
  if (type.is_wide_integer()) return type.id;
  return type.is_float() ? TypeId::kFloat64 : DataType::integer(type.is_signed(), 8);
}

}  // namespace tallystick
