#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <optional>

#include "base/numbers.h"
#include "base/text.h"
#include "column/wide_values.h"
#include "functions/cast.h"
#include "functions/library.h"
#include "functions/row_function.h"
#include "functions/string_hashes.h"

namespace tallystick {
namespace {

using enum TypeId;
using Word = std::uint64_t;
using Text = std::string_view;

Word hash_to_64_bits(Word value) {
  value ^= 0x4CF2D2BAAE6DA887;
  for (const Word factor : {0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53})
    value = (value ^ (value >> 33)) * factor;
  return value ^ (value >> 33);
}

Word hash_to_32_bits(Word value) {
  value ^= 0x75D9543DE018BF45;
  value = (value << 18) - value - 1;
  value = (value ^ std::rotr(value, 31)) * 21;
  value = (value ^ std::rotr(value, 11)) * 65;
  return static_cast<std::uint32_t>(value ^ std::rotr(value, 22));
}

struct Hash {
  Word (*of_bytes)(Text);
  Word (*combine)(Word, Word) = city_fold;
  Word (*of_length)(Word) = hash_to_64_bits;
  bool takes_numbers_as_bytes = true;

  /// A tuple counts as its fields, and an array as its length and then its elements.
  void add(const DataType& type, const Vector& flat, std::size_t row,
           std::optional<Word>& total) const {
    const auto add_word = [&](Word hash) { total = total ? combine(*total, hash) : hash; };
    if (type.is_wide()) {
      const UInt128 bits = swap_wire_order(from_wide(flat.as<Text>()[row], type), type);
      add_word(of_bytes({reinterpret_cast<const char*>(&bits), sizeof(bits)}));
      return;
    }
    if (flat.physical != Physical::kString) {
      const std::size_t width = type.is_decimal() && type.precision <= 9 ? 4 : type.width();
      const char* bytes = flat.as<char>() + row * type.width();
      Word bits = 0;
      std::memcpy(&bits, bytes, width);
      const bool is_bytes = takes_numbers_as_bytes || type.is_decimal() || type.id == kDateTime64;
      add_word(is_bytes ? of_bytes({bytes, width}) : of_length(bits));
      return;
    }
    Text rest = flat.as<Text>()[row];
    DecodedValue decoded;
    if (type.is_string()) {
      add_word(of_bytes(rest));
    } else if (type.is_tuple()) {
      for (const DataType& part : type.parts) add(part, decoded.take(part, rest), 0, total);
    } else {
      Word length = 0;
      for (Text all = rest; take_one_more(all); ++length) take_encoded(type.parts[0], all);
      add_word(of_length(length));
      while (take_one_more(rest)) {
        std::optional<Word> element;
        add(type.parts[0], decoded.take(type.parts[0], rest), 0, element);
        add_word(element.value_or(0));
      }
    }
  }
};

constexpr Hash kCity{.of_bytes = city_hash, .takes_numbers_as_bytes = false};
constexpr Hash kSip{sip_hash, [](Word a, Word b) {
                      const std::array both = {a, b};
                      return sip_hash({reinterpret_cast<const char*>(both.data()), sizeof(both)});
                    }};
constexpr Hash kXx32{[](Text bytes) -> Word { return XXH32(bytes.data(), bytes.size(), 0); },
                     [](Word a, Word b) { return hash_to_32_bits(a) ^ b; }, hash_to_32_bits};
constexpr Hash kXx64{[](Text bytes) -> Word { return XXH64(bytes.data(), bytes.size(), 0); }};
constexpr Hash kXx3{[](Text bytes) -> Word { return XXH3_64bits(bytes.data(), bytes.size()); }};

bool can_be_hashed(const DataType& type) {
  if (!type.is_array() && !type.is_tuple()) return type.can_be_null() && !type.is_nothing();
  return !type.parts.empty() && std::ranges::all_of(type.parts, [](const DataType& part) {
    return !part.nullable && can_be_hashed(part);
  });
}

template <const Hash& kHash, typename T = Word>
ExpressionPtr hash(Call& call) {
  std::vector<DataType> types;
  for (std::size_t i = 0; i < call.size(); ++i)
    call.require(i, can_be_hashed(types.emplace_back(call.type(i))),
                 "a single value, or an array or tuple without NULL");
  return call.computed_by(DataType::integer(false, sizeof(T)),
                          {[types](const KernelInput& input, Column& out) {
                            T* results = out.overwrite<T>(input.rows);
                            for (std::size_t row = 0; row < input.rows; ++row) {
                              std::optional<Word> total;
                              for (std::size_t i = 0; i < types.size(); ++i)
                                kHash.add(types[i], input.arguments[i], row, total);
                              results[row] = static_cast<T>(total.value_or(0));
                            }
                          }});
}

template <typename T, Word (*kHash)(Word)>
ExpressionPtr hash_integer(Call& call) {
  call.require(0,
               call.type(0).is_integer() || call.type(0).is_date() || call.type(0).id == kDateTime,
               "an integer");
  call.convert(0, kUInt64);
  return call.computed_by(DataType::integer(false, sizeof(T)),
                          {unary_kernel<T, Word>([](Word value) { return kHash(value); })});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"cityHash64", 1, kAnyNumber, hash<kCity>,
     "One UInt64 of all arguments. Each hash gives ClickHouse's values."},
    {"sipHash64", 1, kAnyNumber, hash<kSip>, "The same by SipHash."},
    {"xxHash32", 1, kAnyNumber, hash<kXx32, std::uint32_t>, "A UInt32, by xxHash."},
    {"xxHash64", 1, kAnyNumber, hash<kXx64>, "A UInt64, by xxHash."},
    {"xxh3", 1, kAnyNumber, hash<kXx3>, "The same by XXH3."},
    {"intHash32", 1, 1, hash_integer<std::uint32_t, hash_to_32_bits>, "A UInt32, of an integer."},
    {"intHash64", 1, 1, hash_integer<Word, hash_to_64_bits>, "A UInt64, of an integer."},
});

}  // namespace

FunctionFamily hash_functions() { return {"Hashes", kDefinitions}; }

}  // namespace tallystick
