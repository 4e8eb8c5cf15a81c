// Properties of every registered aggregate, alone and under each combinator.
#include "aggregates/library.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <charconv>
#include <cmath>
#include <random>

#include "aggregates/combinators.h"
#include "column/value_parser.h"
#include "column/value_printer.h"

namespace tallystick {
namespace {

using Types = std::vector<DataType>;
using Random = std::mt19937_64;

constexpr std::size_t kGroups = 4;
const Settings kSettings;

/// Each aggregate is tried with all of these that it takes.
const std::vector<std::vector<std::string>> kArgumentLists = {
    {"Int32"},
    {"UInt64"},
    {"Nullable(Float64)"},
    {"Float32"},
    {"String"},
    {"DateTime"},
    {"Decimal(9, 2)"},
    {"Nullable(Decimal(30, 2))"},
    {"Array(Nullable(UInt8))"},
    {"Tuple(String, Int8)"},
    {"Map(String, Int64)"},
    {"AggregateFunction(groupBitmap, UInt16)"},
    {"Nullable(String)", "UInt16"},
    {"UInt32", "UInt32"},
    {"Float64", "Nullable(UInt16)"},
    {"Array(String)", "Array(Float64)"},
    {"UInt32", "Bool", "Nullable(Bool)"},
    {"Bool", "Bool", "Bool"},
};
const std::vector<std::vector<Value>> kParameterLists = {
    {}, {0.3}, {std::uint64_t{4}}, {"(?1).*(?2)"}};

struct Case {
  std::string title;
  Aggregate aggregate;
  Types arguments;
  bool rounds = false;  ///< Otherwise a split must not change one bit.
};

std::string draw_literal(const DataType& type, std::size_t length, Random& random) {
  if (type.nullable && random() % 5 == 0) return "NULL";
  if (type.is_nested()) {
    std::string text;
    for (std::size_t i = 0; i < (type.is_tuple() ? type.parts.size() : length); ++i) {
      text += i > 0 ? "," : "";
      if (type.is_map()) text += draw_literal(type.parts[0], length, random) + ':';
      text += draw_literal(type.is_tuple() ? type.parts[i] : type.parts.back(), length, random);
    }
    return fmt::format(fmt::runtime(type.is_map() ? "{{{}}}" : (type.is_array() ? "[{}]" : "({})")),
                       text);
  }
  const auto number = static_cast<int>(random() % 40);
  if (type.is_string()) return fmt::format("'{:x<{}}\\0'", number, number);
  if (type.is_time()) return std::to_string(1'700'000'000 + number);
  if (type.id == TypeId::kBool) return std::to_string(number % 2);
  return type.is_integer() ? std::to_string(number - (type.is_signed() ? 9 : 0))
                           : fmt::format("{}.37", number - 9);
}

void draw_value(const DataType& type, std::size_t length, Random& random, Column& out) {
  if (type.is_state()) {
    const Aggregate maker = giving_states(bind_state(type, kSettings));
    const auto states = maker.make_states();
    states->resize(1);
    Column members(type.parts[0].physical());
    for (int i = 0; i < 150; ++i) draw_value(type.parts[0], length, random, members);
    states->update(std::array{members.view()}, std::vector<GroupId>(members.size()));
    members.reset(Physical::kString);
    states->finish(0, 1, members);
    out.append(members.view());
    return;
  }
  ValueParser parser(DataType::tuple({type}), kSettings);
  std::string_view encoded;
  ASSERT_EQ(parser.parse('(' + draw_literal(type, length, random) + ')', encoded),
            ParseStatus::kExact)
      << type.name();
  decode_value(type, encoded, out);
}

struct Rows {
  Rows(const Types& types, Random& random) : columns(columns_for(types)), groups(random() % 120) {
    for (GroupId& group : groups) {
      // The last group stays empty, and the one before it small.
      group = random() % 40 == 0 ? kGroups - 2 : random() % (kGroups - 2);
      const std::size_t length = random() % 4;
      for (std::size_t i = 0; i < types.size(); ++i)
        draw_value(types[i], length, random, columns[i]);
    }
  }

  [[nodiscard]] std::unique_ptr<AggregateStates> states(const Aggregate& aggregate,
                                                        std::size_t first, std::size_t end) const {
    auto result = aggregate.make_states();
    result->resize(kGroups);
    std::vector<Vector> arguments;
    for (const Column& column : columns)
      arguments.push_back(column.view().slice(first, end - first));
    if (end > first) result->update(arguments, std::span(groups).subspan(first, end - first));
    return result;
  }

  std::vector<Column> columns;
  Buffer<GroupId> groups;
};

std::string results(const Aggregate& aggregate, const AggregateStates& states) {
  Column out(aggregate.result.physical());
  states.finish(0, kGroups, out);
  ValuePrinter printer(aggregate.result, kSettings, Notation::kSql);
  std::string text;
  for (std::size_t group = 0; group < kGroups; ++group)
    printer.append(out.view(), group, text += ' ');
  return text;
}

/// Equal, but for the last digits of the numbers within.
bool are_close(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    double a = 0;
    double b = 0;
    const char* left_end = std::from_chars(left.begin(), left.end(), a).ptr;
    const char* right_end = std::from_chars(right.begin(), right.end(), b).ptr;
    const bool are_numbers =
        left_end != left.begin() && right_end != right.begin() && std::isfinite(a);
    if (are_numbers ? !(std::abs(a - b) <= 1e-6 * (1 + std::abs(a))) : left[0] != right[0])
      return false;
    left = {are_numbers ? left_end : left.begin() + 1, left.end()};
    right = {are_numbers ? right_end : right.begin() + 1, right.end()};
  }
  return left == right;
}

void add_case(const AggregateName& name, const Types& types, std::vector<Case>& cases) {
  try {
    std::string title = name.text();
    for (const DataType& type : types) title += ' ' + type.name();
    cases.push_back({title, bind_aggregate(name, types, kSettings), types});
  } catch (const Error& error) {
    ASSERT_NE(error.code(), ErrorCode::kLogicalError);
  }
}

std::vector<Case> cases_of(const AggregateDefinition& definition) {
  std::vector<Case> cases;
  for (const std::vector<std::string>& names : kArgumentLists) {
    Types types;
    Types arrays;
    for (const std::string& name : names)
      arrays.push_back(DataType::array(types.emplace_back(DataType::parse(name))));
    Types with_condition = types;
    with_condition.emplace_back(TypeId::kBool);
    for (const std::vector<Value>& parameters : kParameterLists) {
      const auto add = [&](const char* suffix, const Types& arguments) {
        add_case({std::string(definition.name()) + suffix, parameters}, arguments, cases);
      };
      const std::size_t before = cases.size();
      add("", types);
      if (cases.size() == before || before > 20 || types[0].is_state()) continue;
      for (const char* suffix : {"Distinct", "OrNull", "OrDefault"}) add(suffix, types);
      for (const char* suffix : {"Array", "ForEach", "DistinctOrNullArray"}) add(suffix, arrays);
      for (const char* suffix : {"If", "DistinctIf"}) add(suffix, with_condition);
      if (types.size() == 1)
        add("Map", {DataType::nested(TypeId::kMap, {TypeId::kInt8, types[0]})});
    }
  }
  return cases;
}

template <typename Check>
void for_each_case(Check check) {
  Random random(1);
  for (const AggregateFamily& family : aggregate_families()) {
    for (const AggregateDefinition& definition : family.definitions) {
      std::vector<Case> cases = cases_of(definition);
      EXPECT_FALSE(cases.empty()) << definition.name() << " takes none of kArgumentLists";
      for (Case& one : cases) {
        one.rounds = family.title == "Statistics" || definition.name() == "entropy" ||
                     definition.name().starts_with("deltaSum");
        SCOPED_TRACE(one.title);
        check(one, Rows(one.arguments, random), random);
      }
    }
  }
}

TEST(EveryAggregate, GivesTheSameForAnySplitOfTheRows) {
  for_each_case([](const Case& one, const Rows& rows, Random& random) {
    const std::size_t size = rows.groups.size();
    const Aggregate& aggregate = one.aggregate;
    const std::string expected = results(aggregate, *rows.states(aggregate, 0, size));
    for (int round = 0; round < 3; ++round) {
      std::vector<std::unique_ptr<AggregateStates>> parts;
      for (std::size_t first = 0, end = 0; first < size; first = end) {
        end = std::min(size, first + random() % 50);
        parts.push_back(rows.states(aggregate, first, end));
      }
      if (!aggregate.depends_on_order) std::ranges::shuffle(parts, random);
      const auto merged = rows.states(aggregate, 0, 0);
      const auto loaded = rows.states(aggregate, 0, 0);
      for (const auto& part : parts) {
        merged->merge(*part, std::array<GroupId, kGroups>{0, 1, 2, 3});
        for (GroupId group = 0; group < kGroups; ++group) {
          StateWriter state;
          part->write(group, state);
          loaded->load(group, state.bytes());
        }
      }
      for (const std::string& actual : {results(aggregate, *merged), results(aggregate, *loaded)}) {
        EXPECT_TRUE(actual == expected || (one.rounds && are_close(actual, expected)))
            << actual << " is not " << expected;
      }
    }
  });
}

// A checksum keeps out damage, but not states that were made to pass it.
TEST(EveryAggregate, SurvivesAnyBytesAsAState) {
  for_each_case([](const Case& one, const Rows& rows, Random& random) {
    StateWriter writer;
    rows.states(one.aggregate, 0, rows.groups.size())->write(0, writer);
    const auto states = rows.states(one.aggregate, 0, 0);
    EXPECT_THROW(states->load(0, writer.bytes().substr(0, writer.bytes().size() - 1)), Error);
    for (int round = 0; round < 10; ++round) {
      std::string bytes(writer.bytes());
      for (int i = 0; i <= round % 3; ++i)
        bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        const auto damaged = rows.states(one.aggregate, 0, rows.groups.size() / 2);
        damaged->load(0, bytes);
        results(one.aggregate, *damaged);
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kLogicalError);
      }
    }
  });
}

TEST(EveryAggregate, ThereAreAtLeastNinety) {
  std::size_t count = 0;
  for (const AggregateFamily& family : aggregate_families()) count += family.definitions.size();
  EXPECT_GE(count, 90);
}

}  // namespace
}  // namespace tallystick
