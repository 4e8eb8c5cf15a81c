#include "column/key_index.h"

#include <cstring>
#include <optional>

#include <numeric>
#include "base/key_table.h"

namespace tallystick {
namespace {

/// Numbers side by side in one word, each nullable one followed by a byte for NULL.
template <typename Key>
class PackedIndex final : public KeyIndex {
 public:
  explicit PackedIndex(std::span<const DataType> types) : types_(types.begin(), types.end()) {}

  void number(std::span<const Vector> keys, std::uint32_t* numbers) override {
    pack(keys, packed_);
    table_.number(packed_, numbers);
  }

  void find_values(std::span<const Vector> keys, std::uint32_t* numbers) const override {
    Buffer<Key> packed;
    pack(keys, packed);
    table_.find(packed, numbers);
  }

  void pack(std::span<const Vector> keys, Buffer<Key>& packed) const {
    const std::size_t rows = keys[0].size;
    packed.assign(rows, Key{});
    auto* field = reinterpret_cast<std::uint8_t*>(packed.data());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const Vector key = keys[i];
      dispatch_number(key.physical, [&]<typename T>() {
        for (std::size_t row = 0; row < rows; ++row) {
          const T value = canonical_key<T>(key, row);
          std::memcpy(field + row * sizeof(Key), &value, sizeof(T));
        }
        field += sizeof(T);
      });
      if (!types_[i].nullable) continue;
      if (key.nulls != nullptr) {
        for (std::size_t row = 0; row < rows; ++row) field[row * sizeof(Key)] = key.nulls[row];
      }
      ++field;
    }
  }

  void reserve(std::size_t count) override { table_.reserve(count); }
  [[nodiscard]] Kind kind() const override {
    return sizeof(Key) == 8 ? Kind::kPacked64 : Kind::kPacked128;
  }
  [[nodiscard]] std::size_t size() const override { return table_.keys().size(); }

  void read(std::size_t first, std::size_t count, std::span<Column> keys) const override {
    const auto* packed = reinterpret_cast<const std::uint8_t*>(table_.keys().data() + first);
    for (std::size_t i = 0, field = 0; i < keys.size(); ++i) {
      keys[i].reset(types_[i].physical());
      dispatch_number(types_[i].physical(), [&]<typename T>() {
        T* values = keys[i].extend<T>(count);
        for (std::size_t row = 0; row < count; ++row) {
          values[row] = load_unaligned<T>(packed + field + row * sizeof(Key));
        }
        field += sizeof(T);
      });
      if (!types_[i].nullable) continue;
      std::uint8_t* nulls = keys[i].edit_nulls();
      for (std::size_t row = 0; row < count; ++row) nulls[row] = packed[field + row * sizeof(Key)];
      ++field;
    }
  }

 private:
  std::vector<DataType> types_;
  FixedKeyTable<Key> table_;
  Buffer<Key> packed_;
};

class StringIndex final : public KeyIndex {
 public:
  void number(std::span<const Vector> keys, std::uint32_t* numbers) override {
    const Vector& key = keys[0];
    for (std::size_t first = 0; first < key.size;) {
      std::size_t end = key.nulls == nullptr ? key.size : first;
      while (end < key.size && key.nulls[end] == 0) ++end;
      table_.number({key.as<std::string_view>() + first, end - first}, numbers + first);
      if (end == key.size) return;
      if (!null_number_) null_number_ = table_.add_unnamed();
      numbers[end] = *null_number_;
      first = end + 1;
    }
  }

  void find_values(std::span<const Vector> keys, std::uint32_t* numbers) const override {
    table_.find({keys[0].as<std::string_view>(), keys[0].size}, numbers);
  }

  void reserve(std::size_t count) override { table_.reserve(count); }
  [[nodiscard]] Kind kind() const override { return Kind::kBytes; }
  [[nodiscard]] std::size_t size() const override { return table_.size(); }

  void read(std::size_t first, std::size_t count, std::span<Column> keys) const override {
    keys[0].reset(Physical::kString);
    auto* texts = keys[0].extend<std::string_view>(count);
    for (std::size_t row = 0; row < count; ++row) {
      texts[row] = table_.text(static_cast<std::uint32_t>(first + row));
    }
    if (null_number_ && *null_number_ - first < count) {
      keys[0].edit_nulls()[*null_number_ - first] = 1;
    }
  }

 private:
  StringTable table_;
  std::optional<std::uint32_t> null_number_;
};

/// Any keys, spelled one after another. A number is its bytes, after a flag for NULL if it is
/// nullable. A string is a byte for its length, and its bytes; two values of that byte stand for
/// NULL, and for a length that follows in eight.
class SpelledIndex final : public KeyIndex {
 public:
  explicit SpelledIndex(std::span<const DataType> types) : types_(types.begin(), types.end()) {}

  struct Room {
    Buffer<char> bytes;
    Buffer<std::size_t> lengths;
    Buffer<char*> cursors;
    Buffer<std::string_view> spelled;
  };

  void number(std::span<const Vector> keys, std::uint32_t* numbers) override {
    spell(keys, room_);
    table_.number(room_.spelled, numbers);
  }

  void find_values(std::span<const Vector> keys, std::uint32_t* numbers) const override {
    Room room;
    spell(keys, room);
    table_.find(room.spelled, numbers);
  }

  void spell(std::span<const Vector> keys, Room& room) const {
    const std::size_t rows = keys[0].size;
    lay_out(keys, room);
    char** cursors = room.cursors.data();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const Vector key = keys[i];
      const bool nullable = types_[i].nullable;
      // By value, or each byte that is written would make the compiler load them again.
      dispatch(key.physical, [=]<typename T>() {
        for (std::size_t row = 0; row < rows; ++row) {
          char* cursor = cursors[row];
          if constexpr (kIsString<T>) {
            cursors[row] =
                key.is_null(row) ? put(cursor, kNullLength) : put(cursor, key.as<T>()[row]);
          } else {
            if (nullable) *cursor++ = static_cast<char>(key.is_null(row));
            cursors[row] = put(cursor, canonical_key<T>(key, row));
          }
        }
      });
    }
  }

  void reserve(std::size_t count) override { table_.reserve(count); }
  [[nodiscard]] Kind kind() const override { return Kind::kBytes; }
  [[nodiscard]] std::size_t size() const override { return table_.size(); }

  void read(std::size_t first, std::size_t count, std::span<Column> keys) const override {
    Buffer<const char*> cursors(count);
    for (std::size_t row = 0; row < count; ++row) {
      cursors[row] = table_.text(static_cast<std::uint32_t>(first + row)).data();
    }
    for (std::size_t i = 0; i < keys.size(); ++i) {
      keys[i].reset(types_[i].physical());
      dispatch(types_[i].physical(), [&]<typename T>() {
        T* values = keys[i].extend<T>(count);
        std::uint8_t* nulls = types_[i].nullable ? keys[i].edit_nulls() : nullptr;
        for (std::size_t row = 0; row < count; ++row) {
          if (nulls != nullptr) {
            nulls[row] = kIsString<T> ? static_cast<std::uint8_t>(*cursors[row]) == kNullLength
                                      : take<std::uint8_t>(cursors[row]);
          }
          values[row] = take<T>(cursors[row]);
        }
      });
    }
  }

 private:
  static constexpr std::size_t kLongLength = 254;
  static constexpr std::uint8_t kNullLength = 255;

  template <typename T>
  static char* put(char* cursor, T value) {
    if constexpr (kIsString<T>) {
      cursor = put(cursor, static_cast<std::uint8_t>(std::min(value.size(), kLongLength)));
      if (value.size() >= kLongLength) cursor = put(cursor, value.size());
      copy_short(value, cursor);
      return cursor + value.size();
    } else {
      std::memcpy(cursor, &value, sizeof(T));
      return cursor + sizeof(T);
    }
  }

  template <typename T>
  static T take(const char*& cursor) {
    if constexpr (kIsString<T>) {
      std::size_t length = take<std::uint8_t>(cursor);
      if (length >= kLongLength) [[unlikely]]
        length = length == kLongLength ? take<std::size_t>(cursor) : 0;
      return {std::exchange(cursor, cursor + length), length};
    } else {
      return load_unaligned<T>(std::exchange(cursor, cursor + sizeof(T)));
    }
  }

  /// Finds each row its place in the bytes.
  void lay_out(std::span<const Vector> keys, Room& room) const {
    const std::size_t rows = keys[0].size;
    std::size_t fixed = 0;
    for (const DataType& type : types_) {
      fixed += type.physical() == Physical::kString ? 1 : type.width() + (type.nullable ? 1 : 0);
    }
    room.lengths.assign(rows, fixed);
    std::size_t* __restrict lengths = room.lengths.data();
    for (const Vector key : keys) {
      if (key.physical != Physical::kString) continue;
      for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t length = canonical_key<std::string_view>(key, row).size();
        lengths[row] += length + (length >= kLongLength ? sizeof(std::size_t) : 0);
      }
    }
    room.bytes.clear();
    room.bytes.resize(std::reduce(lengths, lengths + rows));
    room.cursors.resize(rows);
    room.spelled.resize(rows);
    char** __restrict cursors = room.cursors.data();
    std::string_view* __restrict spelled = room.spelled.data();
    char* next = room.bytes.data();
    for (std::size_t row = 0; row < rows; next += lengths[row++]) {
      cursors[row] = next;
      spelled[row] = {next, lengths[row]};
    }
  }

  std::vector<DataType> types_;
  StringTable table_;
  Room room_;
};

}  // namespace

void KeyIndex::find(std::span<const Vector> keys, std::uint32_t* numbers) const {
  static_assert(kNotFound == HashSlots::kFree);
  std::vector<Vector> values(keys.begin(), keys.end());
  for (Vector& key : values) key.nulls = nullptr;
  find_values(values, numbers);
  for (const Vector& key : keys) {
    for (std::size_t row = 0; key.nulls != nullptr && row < key.size; ++row)
      numbers[row] |= -static_cast<std::uint32_t>(key.nulls[row]);
  }
}

std::unique_ptr<KeyIndex> KeyIndex::make(std::span<const DataType> types) {
  expect(!types.empty());
  if (types.size() == 1 && types[0].physical() == Physical::kString)
    return std::make_unique<StringIndex>();
  std::size_t bytes = 0;
  for (const DataType& type : types) bytes += type.width() + (type.nullable ? 1 : 0);
  if (bytes <= sizeof(std::uint64_t)) return std::make_unique<PackedIndex<std::uint64_t>>(types);
  // A string with any other key is wider than this.
  if (bytes <= sizeof(WideKey)) return std::make_unique<PackedIndex<WideKey>>(types);
  return std::make_unique<SpelledIndex>(types);
}

}  // namespace tallystick
