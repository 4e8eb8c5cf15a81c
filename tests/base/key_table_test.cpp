#include "base/key_table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

namespace tallystick {
namespace {

TEST(KeyTable, NumbersKeysInOrderOfFirstAppearance) {
  std::mt19937 random(1);
  StringTable strings;
  FixedKeyTable<WideKey> pairs;
  std::map<std::string, std::uint32_t> expected;
  ASSERT_EQ(strings.add_unnamed(), 0);
  for (int batch = 0; batch < 150; ++batch) {
    if (batch % 50 == 1) strings.reserve(expected.size() * 3);
    Arena arena;
    std::vector<std::string_view> texts;
    std::vector<WideKey> keys;
    for (std::size_t left = random() % 2000; left > 0; --left) {
      // All of one letter but for one byte, which may be anywhere.
      std::string text(random() % 70, 'a');
      if (!text.empty()) text[random() % text.size()] = static_cast<char>(random() % 30);
      texts.push_back(arena.copy(text));
      const std::uint64_t number = expected.emplace(text, expected.size()).first->second;
      keys.push_back({number / 7 << 40, number % 7});
    }
    std::vector<std::uint32_t> of_texts(texts.size());
    std::vector<std::uint32_t> of_keys(texts.size());
    strings.number(texts, of_texts.data());
    pairs.number(keys, of_keys.data());
    for (std::size_t row = 0; row < texts.size(); ++row) {
      ASSERT_EQ(of_keys[row], expected.at(std::string(texts[row])));
      ASSERT_EQ(of_texts[row], of_keys[row] + 1);
      ASSERT_EQ(strings.text(of_texts[row]), texts[row]);
    }
  }
}

/// The most that share their top 16 bits, among the hashes of 65,536 keys. Chance gives about 8.
template <typename HashOf>
int fullest_slot(HashOf hash_of) {
  std::vector<int> counts(1 << 16);
  for (std::uint64_t i = 0; i < counts.size(); ++i) ++counts[hash_of(i) >> 48];
  return std::ranges::max(counts);
}

TEST(Hasher, SpreadsKeysThatWereChosenToCollide) {
  const Hasher hasher;
  for (int shift = 0; shift <= 48; ++shift) {
    EXPECT_LT(fullest_slot([&](std::uint64_t i) { return hasher(i << shift); }), 30);
    EXPECT_LT(fullest_slot([&](std::uint64_t i) { return hasher(i << shift, i << shift); }), 30);
  }
  // Anyone can work out stable_hash, and so find keys that it puts in one 64th of a table.
  std::uint64_t candidate = 0;
  std::vector<std::string> crowd;
  while (crowd.size() < (1 << 16)) {
    std::string key = std::to_string(candidate++);
    if (stable_hash(key) >> 58 == 0) crowd.push_back(std::move(key));
  }
  EXPECT_GT(fullest_slot([&](std::uint64_t i) { return stable_hash(crowd[i]); }), 64);
  EXPECT_LT(fullest_slot([&](std::uint64_t i) { return hasher(crowd[i]); }), 30);
}

}  // namespace
}  // namespace tallystick
