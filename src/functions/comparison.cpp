#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "functions/cast.h"
#include "functions/library.h"

namespace tallystick {
namespace {

using enum TypeId;

/// A string constant as a value that can be compared with `type`: of that type if it fits, and
/// otherwise of a wider one, so that `day < '2024-01-01 12:00'` means what it says.
ExpressionPtr read_as(const ExpressionPtr& text, const DataType& type, const Settings& settings) {
  const std::vector<DataType> candidates =
      type.is_nested() || (type.is_quoted() && !type.is_temporal()) ? std::vector{type.plain()}
      : type.is_temporal() ? std::vector{type.plain(), DataType::date_time64(6, type.time_zone),
                                         DataType::date_time64(9, type.time_zone)}
                           : std::vector<DataType>{type.plain(), kInt64, kUInt64, kFloat64};
  for (const DataType& candidate : candidates) {
    if (ExpressionPtr value = convert_exactly(text, candidate, settings)) return value;
  }
  return make_cast(text, type.plain(), CastMode::kExact, settings);
}

/// Gives a constant the type of the other side where it can, so that the column is not converted.
void adapt_constant(ExpressionPtr& constant, const DataType& other, const Settings& settings) {
  if (!constant->is_literal() || is_null(constant->value) || other.id == kString) return;
  const DataType wanted = other.plain().or_null(constant->type.nullable);
  if (other.is_enum() || other.is_fixed_string() || other.is_wide_integer()) {
    const bool is_alike =
        constant->type.is_string() || (other.is_wide_integer() && constant->type.is_number());
    if (ExpressionPtr same = is_alike ? convert_exactly(constant, wanted, settings) : nullptr)
      constant = same;
    return;
  }
  if (constant->type.is_string()) constant = read_as(constant, other, settings);
  if (constant->type.is_nested() || other.is_nested() ||
      (constant->type.is_quoted() && !constant->type.is_temporal()) ||
      constant->type.is_wide_integer() || other.is_address() || other.id == kUuid ||
      (constant->type.is_number() != other.is_number() && !other.is_decimal()))
    return;
  if (constant->type.is_time() && other.is_date()) return;  // The day would depend on the zone.
  if (ExpressionPtr same = convert_exactly(constant, wanted, settings)) constant = same;
}

/// Converts both sides to one type, or else to Int64, UInt64 or Float64.
void make_comparable(Call& call) {
  adapt_constant(call.arguments[1], call.type(0), call.settings);
  adapt_constant(call.arguments[0], call.type(1), call.settings);
  for (std::size_t i = 0; i < 2; ++i) {
    // A time compares with a number as its Unix time.
    if (call.type(i).is_time() && call.type(1 - i).is_number()) {
      call.convert(i, call.type(i).id == kDateTime ? kUInt32 : kFloat64);
    }
    if ((call.type(i).is_enum() || call.type(i).id == kIpv4) && call.type(1 - i).is_number())
      call.convert(i, static_cast<TypeId>(call.type(i).physical()));
  }
  const DataType left = call.type(0).plain();
  const DataType right = call.type(1).plain();
  call.require(0, !left.is_state(), "a value that can be compared");
  if (left == right || (left.is_time() && left.id == right.id && left.scale == right.scale)) return;
  const auto is_long = [](const DataType& type) {
    return type.is_decimal() || type.is_wide_integer();
  };
  if ((is_long(left) && right.is_float()) || (left.is_float() && is_long(right))) {
    call.convert_all(kFloat64);
    return;
  }
  if (left.is_string() && right.is_string()) {
    // Beside a FixedString, zeros at the end do not count.
    for (ExpressionPtr& side : call.arguments)
      side = call.other("trimRight", {side, make_literal(std::string(1, '\0'))});
    return;
  }
  if (const std::optional<DataType> wide = widened_type(left, right);
      wide && wide->is_wide_integer()) {
    for (ExpressionPtr& side : call.arguments)
      side = make_widened(side, wide->or_null(side->type.nullable), call.settings);
    return;
  }
  if (std::optional<DataType> type = common_type(left, right)) {
    // DateTime ends before Date does.
    if (type->id == kDateTime) type->id = kDateTime64;
    call.convert_all(*type);
    return;
  }
  if (!left.is_number() || !right.is_number()) {
    fail(ErrorCode::kIllegalArgumentType, "{} cannot be compared with {}.", left.name(),
         right.name());
  }
  for (std::size_t i = 0; i < 2; ++i) {
    call.convert(
        i, call.type(i).is_float() ? kFloat64 : DataType::integer(call.type(i).is_signed(), 8));
  }
}

template <typename Visit>
Kernel dispatch_wide(const DataType& type, Visit visit) {
  if (type.is_float()) return visit(double{});
  return type.is_signed() ? visit(std::int64_t{}) : visit(std::uint64_t{});
}

/// Field by field, so that NULL and NaN count as they do alone.
ExpressionPtr compare_tuples(const Call& call) {
  const std::size_t size = call.type(0).parts.size();
  call.require(1, call.type(1).parts.size() == size, "a tuple of the same size");
  const auto compared = [&](std::string_view function, std::size_t i) {
    const ExpressionPtr position = make_literal(std::uint64_t{i + 1});
    return call.other(function, {call.other("tupleElement", {call.arguments[0], position}),
                                 call.other("tupleElement", {call.arguments[1], position})});
  };
  const std::string_view strict = call.name.substr(0, call.name.find("OrEquals"));
  ExpressionPtr result = compared(call.name, size - 1);
  for (std::size_t i = size - 1; i-- > 0;) {
    if (call.name != "notEquals") result = call.other("and", {compared("equals", i), result});
    if (call.name != "equals") result = call.other("or", {compared(strict, i), result});
  }
  return result;
}

template <typename Compare>
ExpressionPtr compare(Call& call) {
  if (call.type(0).is_tuple() && call.type(1).is_tuple() && !call.type(0).parts.empty())
    return compare_tuples(call);
  make_comparable(call);
  if (call.type(0).physical() == call.type(1).physical()) {
    return call.computed_by(kUInt8, {dispatch(call.type(0).physical(), []<typename T>() {
                              return binary_kernel<std::uint8_t, T, T>(Compare());
                            })});
  }
  return call.computed_by(kUInt8, {dispatch_wide(call.type(0), [&]<typename A>(A) {
                            return dispatch_wide(call.type(1), []<typename B>(B) {
                              // A long double holds all three exactly.
                              return binary_kernel<std::uint8_t, A, B>(
                                  [](long double a, long double b) { return Compare()(a, b); });
                            });
                          })});
}

/// For sorted integers that lie close together: an answer for each from the first to the last, and
/// one for all others.
template <typename T>
std::optional<Kernel> membership_by_table(const std::vector<T>& members, bool wanted) {
  constexpr std::size_t kMostPlacesOfMember = 256;
  const auto first = static_cast<std::uint64_t>(members.front());
  const std::uint64_t last = static_cast<std::uint64_t>(members.back()) - first;
  if (last >= kMostPlacesOfMember * members.size()) return std::nullopt;
  const auto answers = std::make_shared<std::vector<std::uint8_t>>(last + 2, !wanted);
  for (const T member : members) (*answers)[static_cast<std::uint64_t>(member) - first] = wanted;
  return unary_kernel<std::uint8_t, T>([answers, table = answers->data(), first, last](T value) {
    return table[std::min(static_cast<std::uint64_t>(value) - first, last + 1)];
  });
}

template <typename T>
Kernel membership(const std::vector<Value>& values, bool wanted, const Settings& settings) {
  using Member = std::conditional_t<kIsString<T>, std::string, T>;
  auto members = std::make_shared<std::vector<Member>>();
  for (const Value& value : values) {
    std::visit(
        [&]<typename Held>(const Held& held) {
          if constexpr (std::is_same_v<Held, Member> ||
                        (std::is_arithmetic_v<Held> && std::is_arithmetic_v<Member>)) {
            members->push_back(static_cast<Member>(held));
          }
        },
        value);
  }
  std::ranges::sort(*members);
  if (members->empty()) return unary_kernel<std::uint8_t, T>([wanted](T) { return !wanted; });
  if constexpr (std::is_integral_v<T>) {
    const std::optional kernel =
        settings.use_array_grouping ? membership_by_table(*members, wanted) : std::nullopt;
    if (kernel) return *kernel;
  }
  return unary_kernel<std::uint8_t, T>([members, wanted](T value) {
    // A binary search with no branch to mispredict.
    const Member* found = members->data();
    for (std::size_t left = members->size(); left > 1; left -= left / 2)
      found += static_cast<std::size_t>(found[left / 2] <= value) * (left / 2);
    return (*found == value) == wanted;
  });
}

bool has_null_field(const Call& call, const ExpressionPtr& constant) {
  if (!constant->type.is_tuple()) return false;
  for (std::uint64_t position = 1; position <= constant->type.parts.size(); ++position) {
    if (is_null(call.other("tupleElement", {constant, make_literal(position)})->value)) return true;
  }
  return false;
}

/// The arguments are the value and then the members. A NULL member matches nothing.
template <bool kWanted>
ExpressionPtr in(Call& call) {
  if (call.type(0).is_nothing()) return make_literal({});
  call.handles_nulls = false;
  const ExpressionPtr subject = call.arguments[0];
  const std::vector<ExpressionPtr> members(call.arguments.begin() + 1, call.arguments.end());
  if (members.size() == 1 && members[0]->type.is_array() && !subject->type.is_array()) {
    const ExpressionPtr found = call.other("has", {members[0], subject});
    const ExpressionPtr answer = kWanted ? found : call.other("not", {found});
    return subject->type.nullable
               ? call.other("if", {call.other("isNull", {subject}), make_literal({}), answer})
               : answer;
  }
  if (!std::ranges::all_of(members, &Expression::is_literal)) {
    fail(ErrorCode::kNotImplemented,
         "IN takes constants, an array or a subquery. Use has() for a list of columns.");
  }
  call.arguments.resize(1);
  std::vector<Value> values;
  for (ExpressionPtr member : members) {
    const auto* real = std::get_if<double>(&member->value);
    if (is_null(member->value) || (real != nullptr && std::isnan(*real))) continue;
    if (has_null_field(call, member)) continue;
    const DataType type = subject->type.plain();
    if (member->type.is_string() && !type.is_string() && !type.is_enum())
      member = read_as(member, type, call.settings);
    if ((member->type.is_string() || member->type.is_enum()) != type.is_string() &&
        !type.is_enum()) {
      fail(ErrorCode::kTypeMismatch, "{} cannot be compared with {} in IN.", type.name(),
           member->type.name());
    }
    if (ExpressionPtr same = convert_exactly(member, type, call.settings)) {
      values.push_back(same->value);
      call.arguments.push_back(std::move(same));
    }
  }
  Kernel kernel = dispatch(subject->type.physical(), [&]<typename T>() {
    return membership<T>(values, kWanted, call.settings);
  });
  return call.computed_by(kUInt8, {.kernel = std::move(kernel), .argument_count = 1});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"equals", 2, 2, compare<std::equal_to<>>, "a = b. Numbers of any two types compare exactly."},
    {"notEquals", 2, 2, compare<std::not_equal_to<>>, "a != b."},
    {"less", 2, 2, compare<std::less<>>, "a < b. Strings compare by their bytes."},
    {"lessOrEquals", 2, 2, compare<std::less_equal<>>, "a <= b."},
    {"greater", 2, 2, compare<std::greater<>>, "a > b."},
    {"greaterOrEquals", 2, 2, compare<std::greater_equal<>>, "a >= b."},
    {"in", 1, kAnyNumber, in<true>, "a IN (constants). NULL in the list matches nothing.",
     kHandlesNulls},
    {"notIn", 1, kAnyNumber, in<false>, "a NOT IN (constants).", kHandlesNulls},
});

}  // namespace

FunctionFamily comparison_functions() { return {"Comparison", kDefinitions}; }

}  // namespace tallystick
