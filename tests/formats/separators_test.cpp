#include "formats/text/separators.h"

#include <random>
#include <vector>

#include "each_target.h"

namespace tallystick {
namespace {

std::pair<std::size_t, std::vector<std::uint32_t>> find(std::string_view text,
                                                        const Dialect& dialect, bool use_simd) {
  Buffer<char> padded;
  padded.append(text);
  Buffer<std::uint32_t> out;
  const std::size_t lines = find_separators(padded.data(), 0, text.size(), dialect, use_simd, out);
  return {lines, {out.begin(), out.end()}};
}

TEST(Separators, AQuoteOpensOnlyAtTheStartOfAField) {
  const auto [lines, offsets] = find("5\" a, \"b,\"\"\n\",c\n", {}, false);
  EXPECT_EQ(lines, 1);
  EXPECT_EQ(offsets, (std::vector<std::uint32_t>{4, 13, 15}));
}

TEST(Separators, SimdAgreesWithThePlainTwin) {
  for_each_target([] {
    std::mt19937 random(1);
    for (int round = 0; round < 3000; ++round) {
      const std::string_view alphabet =
          std::string_view(",\n\"a \t\"bcdefghijk").substr(0, 1 + round % 17);
      std::string text(random() % (round % 50 == 0 ? 20'000 : 300), ' ');
      for (char& c : text) c = alphabet[random() % alphabet.size()];
      const Dialect dialect{round % 3 == 0 ? '\t' : ',', '\n', round % 5 != 0};
      ASSERT_EQ(find(text, dialect, true), find(text, dialect, false)) << text;
    }
  });
}

}  // namespace
}  // namespace tallystick
