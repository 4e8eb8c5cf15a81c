#include <algorithm>
#include <array>

#include "aggregates/exact_sums.h"
#include "aggregates/simple_states.h"
#include "column/decimal.h"
#include "column/value_parser.h"
#include "column/value_printer.h"
#include "sql/ast.h"

namespace tallystick {
namespace {

enum class Kept : std::uint8_t { kFirst, kLast, kLeast };

/// Keeps up to `most` encoded values.
class List {
 public:
  struct State {
    Bytes elements;  ///< An array without its end.
    std::uint64_t size = 0;
  };

  List(DataType type, Kept kept, std::uint64_t most)
      : type_(std::move(type)), kept_(kept), most_(most) {}

  void take(std::span<const Vector> arguments) { values_ = arguments[0]; }

  void add(State& state, std::size_t row) const {
    if (kept_ == Kept::kFirst && state.size >= most_) return;
    encode_value(type_, values_, row, state.elements += kOneMore);
    if (++state.size / 2 > std::max<std::uint64_t>(most_, 8)) trim(state);
  }

  void write(State& state, StateWriter& out) const {
    trim(state);
    out.text(state.elements);
  }

  void read(State& state, StateReader& in) const {
    std::string_view rest = in.text();
    if (kept_ == Kept::kFirst && state.size >= most_) return;
    for (; take_one_more(rest); ++state.size)
      (state.elements += kOneMore) += take_encoded(type_, rest);
    if (state.size / 2 > most_) trim(state);
  }

  void finish(State& state, Column& out) const {
    trim(state);
    char* array = out.arena().allocate(state.elements.size() + 1);
    *std::ranges::copy(state.elements, array).out = kNoMore;
    *out.extend<std::string_view>(1) = {array, state.elements.size() + 1};
  }

 protected:
  [[nodiscard]] Column decoded(State& state) const {
    trim(state);
    Column values(type_.physical());
    for (std::string_view rest = state.elements; take_one_more(rest);)
      decode_value(type_, rest, values);
    return values;
  }

 private:
  void trim(State& state) const {
    if (state.size <= most_ && kept_ != Kept::kLeast) return;
    BudgetVector<std::string_view> values;
    for (std::string_view rest = state.elements; take_one_more(rest);)
      values.push_back(take_encoded(type_, rest));
    if (kept_ == Kept::kLeast) std::ranges::sort(values);
    state.size = std::min(values.size(), most_);
    Bytes elements;
    for (const std::string_view value : kept_ == Kept::kLast ? std::span(values).last(state.size)
                                                             : std::span(values).first(state.size))
      (elements += kOneMore) += value;
    state.elements = std::move(elements);
  }

  DataType type_;
  Kept kept_;
  std::uint64_t most_;
  Vector values_;
};

class Concatenation : public List {
 public:
  Concatenation(const DataType& type, std::uint64_t most, std::string delimiter,
                ValuePrinter printer)
      : List(type, Kept::kFirst, most),
        delimiter_(std::move(delimiter)),
        printer_(std::move(printer)) {}

  void finish(State& state, Column& out) const {
    const Column values = decoded(state);
    ValuePrinter printer = printer_;
    Bytes text;
    for (std::size_t i = 0; i < values.size(); ++i)
      text.append(i > 0 ? delimiter_ : "").append(printer.text(values.view(), i));
    out.push(std::string_view(text));
  }

 private:
  std::string delimiter_;
  ValuePrinter printer_;
};

/// At each value, the exact sum of the last `window` values, or that over the window's size.
class MovingTotal : public List {
 public:
  MovingTotal(const DataType& type, DataType result, std::uint64_t window, bool is_mean)
      : List(type, Kept::kFirst, UINT64_MAX),
        result_(std::move(result)),
        window_(window),
        is_mean_(is_mean) {}

  void finish(State& state, Column& out) const {
    const Column column = decoded(state);
    const Vector values = column.view();
    const std::uint64_t window = window_ == UINT64_MAX ? values.size : window_;
    Column results(result_.physical());
    const bool is_float =
        values.physical == Physical::kFloat32 || values.physical == Physical::kFloat64;
    is_float ? slide_floats(values, window, results) : slide_units(values, window, results);
    push_array(result_, results, out);
  }

 private:
  void slide_floats(const Vector& values, std::uint64_t window, Column& results) const {
    ExactSums total;
    total.resize(1);
    for (std::size_t i = 0; i < values.size; ++i) {
      total.add(0, std::get<double>(values.value(i)));
      if (i >= window) total.add(0, -std::get<double>(values.value(i - window)));
      results.push(total.rounded(0) / static_cast<double>(is_mean_ ? window : 1));
    }
  }

  void slide_units(const Vector& values, std::uint64_t window, Column& results) const {
    Int128 total = 0;
    for (std::size_t i = 0; i < values.size; ++i) {
      const bool overflows =
          __builtin_sub_overflow(total, i >= window ? units_at(values, i - window) : 0, &total) ||
          __builtin_add_overflow(total, units_at(values, i), &total);
      if (!result_.is_decimal()) {
        push_real(static_cast<long double>(total) / (is_mean_ ? window : 1), results);
      } else if (!overflows && fits_decimal(total, result_)) {
        push_units(total / (is_mean_ ? window : 1), results);
      } else {
        fail(ErrorCode::kDecimalOverflow, "The sum does not fit {}.", result_.name());
      }
    }
  }

  DataType result_;
  std::uint64_t window_;
  bool is_mean_;
};

/// The first value that came for each position.
struct Placement {
  using State = BudgetVector<Bytes>;
  static constexpr std::uint64_t kLongest = 1 << 24;

  void take(std::span<const Vector> arguments) {
    values = arguments[0];
    to_weights(arguments[1], positions);
  }

  void add(State& state, std::size_t row) const {
    if (Bytes* place = free_place(state, positions[row])) encode_value(type, values, row, *place);
  }

  static void write(const State& state, StateWriter& out) {
    out.natural(state.size());
    for (const Bytes& value : state) out.text(value);
  }

  void read(State& state, StateReader& in) const {
    for (std::size_t i = 0, size = in.count(); i < size; ++i) {
      const std::string_view value = in.text();
      if (Bytes* place = free_place(state, i)) *place = value;
    }
  }

  void finish(const State& state, Column& out) const {
    Bytes array;
    for (std::size_t i = 0; i < std::max(state.size(), length); ++i) {
      (array += kOneMore) +=
          i < state.size() && !state[i].empty() ? std::string_view(state[i]) : filler;
    }
    out.push(std::string_view(array += kNoMore));
  }

  Bytes* free_place(State& state, std::uint64_t position) const {
    if (length > 0 && position >= length) return nullptr;
    if (position >= kLongest)
      fail(ErrorCode::kOutOfRange, "The position {} is too large: it must be below {}.", position,
           kLongest);
    if (position >= state.size()) state.resize(position + 1);
    return state[position].empty() ? &state[position] : nullptr;
  }

  DataType type;
  std::string filler;
  std::uint64_t length;  ///< 0 for as long as needed.
  Vector values;
  Buffer<std::uint64_t> positions;
};

struct Intersection {
  struct State {
    bool has_rows = false;
    Bytes common;  ///< A sorted array.
  };

  void take(std::span<const Vector> arguments) { arrays = arguments[0].as<std::string_view>(); }
  void add(State& state, std::size_t row) { narrow(state, arrays[row]); }

  static void write(const State& state, StateWriter& out) {
    out.natural(state.has_rows ? 1 : 0);
    if (state.has_rows) out.text(state.common);
  }

  void read(State& state, StateReader& in) {
    if (in.flag()) narrow(state, in.text());
  }

  static void finish(const State& state, Column& out) {
    out.push(state.has_rows ? std::string_view(state.common) : std::string_view(&kNoMore, 1));
  }

  void narrow(State& state, std::string_view array) {
    given.clear();
    while (take_one_more(array)) given.push_back(take_encoded(element, array));
    std::ranges::sort(given);
    given.erase(std::ranges::unique(given).begin(), given.end());
    Bytes common;
    for (std::size_t i = 0; !state.has_rows && i < given.size(); ++i)
      (common += kOneMore) += given[i];
    for (std::string_view rest = state.common; take_one_more(rest);) {
      const std::string_view value = take_encoded(element, rest);
      if (std::ranges::binary_search(given, value)) (common += kOneMore) += value;
    }
    state = {true, std::move(common += kNoMore)};
  }

  DataType element;
  const std::string_view* arrays = nullptr;
  BudgetVector<std::string_view> given;
};

template <Kept kKept>
Aggregate bind_list(const AggregateCall& call) {
  const std::uint64_t most = call.count_parameter(
      0, 1, UINT64_MAX, kKept == Kept::kFirst ? std::optional(UINT64_MAX) : std::nullopt);
  Aggregate aggregate =
      simple_aggregate<List>(DataType::array(call.arguments[0]), call.arguments[0], kKept, most);
  aggregate.depends_on_order = kKept != Kept::kLeast;
  return aggregate;
}

Aggregate bind_concatenation(const AggregateCall& call) {
  return in_order(simple_aggregate<Concatenation>(
      TypeId::kString, call.arguments[0], call.count_parameter(1, 1, UINT64_MAX, UINT64_MAX),
      call.parameters.empty() ? "" : call.text_parameter(0),
      ValuePrinter(call.arguments[0], call.settings)));
}

template <bool kIsMean>
Aggregate bind_moving(const AggregateCall& call) {
  call.require_number(0);
  const DataType& type = call.arguments[0];
  const DataType result = kIsMean && !type.is_decimal() ? TypeId::kFloat64 : total_type(type);
  return in_order(simple_aggregate<MovingTotal>(DataType::array(result), type, result,
                                                call.count_parameter(0, 1, UINT64_MAX, UINT64_MAX),
                                                kIsMean));
}

Aggregate bind_placement(const AggregateCall& call) {
  const DataType& type = call.arguments[0];
  call.require(1, call.arguments[1].is_integer(), "a whole number as the position");
  Column filler(type.physical());
  if (call.parameters.empty() || is_null(call.parameters[0])) {
    filler.append(default_value(type));
  } else {
    const auto* text = std::get_if<std::string>(&call.parameters.front());
    const std::string written = text != nullptr ? *text : sql::literal_text(call.parameters[0]);
    ValueParser parser(type, call.settings);
    dispatch(type.physical(), [&]<typename T>() {
      T value{};
      if (parser.parse(written, value) != ParseStatus::kExact)
        call.refuse_parameter(0, "a value of " + type.name());
      filler.push(value);
    });
  }
  Bytes encoded;
  encode_value(type, filler.view(), 0, encoded);
  return in_order(simple_aggregate<Placement>(DataType::array(type), type, std::string(encoded),
                                              call.count_parameter(1, 1, Placement::kLongest, 0)));
}

Aggregate bind_intersection(const AggregateCall& call) {
  call.require(0, call.arguments[0].is_array(), "an array");
  return simple_aggregate<Intersection>(call.arguments[0], call.arguments[0].parts[0]);
}

constexpr auto kDefinitions = std::to_array<AggregateDefinition>({
    {"groupArray array_agg", 1, 1, 1, bind_list<Kept::kFirst>,
     "groupArray[(n)](x): the values, or the first n."},
    {"groupArrayLast", 1, 1, 1, bind_list<Kept::kLast>, "groupArrayLast(n)(x): the last n values."},
    {"groupArraySorted", 1, 1, 1, bind_list<Kept::kLeast>,
     "groupArraySorted(n)(x): the least n values, in order."},
    {"groupArrayMovingSum", 1, 1, 1, bind_moving<false>,
     "groupArrayMovingSum[(n)](x): at each value, the sum of the last n, or of all so far."},
    {"groupArrayMovingAvg", 1, 1, 1, bind_moving<true>,
     "The same divided by n, or by the number of all values."},
    {"groupArrayInsertAt", 2, 2, 2, bind_placement,
     "groupArrayInsertAt[(default[, length])](x, position), counted from 0."},
    {"groupArrayIntersect", 1, 1, 0, bind_intersection,
     "The elements that all arrays have, in order."},
    {"groupConcat group_concat", 1, 1, 2, bind_concatenation,
     "groupConcat[(separator[, n])](x): the values as one string."},
});

}  // namespace

AggregateFamily list_aggregates() { return {"Lists", kDefinitions}; }

}  // namespace tallystick
