#pragma once

// Values as bytes for another process that runs the same build. They are never stored.

#include <concepts>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "base/settings.h"
#include "column/vector.h"

namespace tallystick {

class Packer {
 public:
  void add(std::string_view more) { bytes_ += more; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::string release() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Views that it gives hold as long as its bytes.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view take(std::size_t size) {
    expect(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

template <typename T, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

// A struct can be packed if fields() gives references to its members.
auto fields(MaybeConst<DataType> auto& type) {
  return std::tie(type.id, type.nullable, type.low_cardinality, type.scale, type.precision,
                  type.length, type.time_zone, type.parts, type.field_names, type.members,
                  type.function);
}
auto fields(MaybeConst<EnumMember> auto& member) { return std::tie(member.code, member.name); }
auto fields(MaybeConst<Field> auto& field) { return std::tie(field.name, field.type); }
template <typename First, typename Second>
auto fields(const std::pair<First, Second>& pair) {
  return std::tie(pair.first, pair.second);
}
template <typename First, typename Second>
auto fields(std::pair<First, Second>& pair) {
  return std::tie(pair.first, pair.second);
}

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Parts>
inline constexpr bool kIsA<Template<Parts...>, Template> = true;

void pack_settings(Packer& out, const Settings& settings);
void unpack_settings(Unpacker& in, Settings& settings);

/// A class derived from Packer takes further types with put(const T*).
template <typename Out, typename T, typename... More>
void pack(Out& out, const T& value, const More&... more) {
  if constexpr (requires { out.put(&value); }) {
    out.put(&value);
  } else if constexpr (requires { fields(value); }) {
    std::apply([&](const auto&... members) { pack(out, members...); }, fields(value));
  } else if constexpr (std::same_as<T, Settings>) {
    pack_settings(out, value);
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    pack(out, value.size());
    out.add(value);
  } else if constexpr (kIsA<T, std::vector>) {
    pack(out, value.size());
    for (const auto& element : value) pack(out, element);
  } else if constexpr (kIsA<T, std::optional>) {
    pack(out, value.has_value());
    if (value) pack(out, *value);
  } else if constexpr (kIsA<T, std::variant>) {
    pack(out, value.index());
    std::visit([&](const auto& held) { pack(out, held); }, value);
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    out.add({reinterpret_cast<const char*>(&value), sizeof(T)});
  }
  if constexpr (sizeof...(more) > 0) pack(out, more...);
}

template <typename T, typename In>
[[nodiscard]] T unpacked(In& in);

/// A class derived from Unpacker gives further types with get(T*).
template <typename In, typename T, typename... More>
void unpack(In& in, T& value, More&... more) {
  if constexpr (requires { in.get(&value); }) {
    in.get(&value);
  } else if constexpr (requires { fields(value); }) {
    std::apply([&](auto&... members) { unpack(in, members...); }, fields(value));
  } else if constexpr (std::same_as<T, Settings>) {
    unpack_settings(in, value);
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    value = in.take(unpacked<std::size_t>(in));
  } else if constexpr (kIsA<T, std::vector>) {
    value.resize(unpacked<std::size_t>(in));
    for (auto& element : value) unpack(in, element);
  } else if constexpr (kIsA<T, std::optional>) {
    if (unpacked<bool>(in)) unpack(in, value.emplace());
  } else if constexpr (kIsA<T, std::variant>) {
    [&, index = unpacked<std::size_t>(in)]<std::size_t... kAll>(std::index_sequence<kAll...>) {
      ((index == kAll ? unpack(in, value.template emplace<kAll>()) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    std::memcpy(&value, in.take(sizeof(T)).data(), sizeof(T));
  }
  if constexpr (sizeof...(more) > 0) unpack(in, more...);
}

template <typename T, typename In>
T unpacked(In& in) {
  T value{};
  unpack(in, value);
  return value;
}

template <typename... Values>
[[nodiscard]] std::string packed(const Values&... values) {
  Packer out;
  pack(out, values...);
  return out.release();
}

}  // namespace tallystick
