#include <re2/re2.h>
#include <simdjson.h>
#include <cmath>
#include <optional>

#include "base/numbers.h"
#include "base/text.h"
#include "column/number_text.h"
#include "column/value_parser.h"
#include "column/value_printer.h"
#include "functions/cast.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;
using Json = simdjson::dom::element;
using Found = std::optional<Json>;

/// It holds until this thread's next call.
Found parse(Text text) {
  if (text.empty()) return std::nullopt;
  thread_local simdjson::dom::parser parser;
  parser.number_as_string(true);  // Or one integer past 64 bits would spoil the document.
  Json root;
  return parser.parse(text.data(), text.size()).get(root) == simdjson::SUCCESS ? Found(root)
                                                                               : std::nullopt;
}

/// Calls `visit(key, value)` for the members of an object or the elements of an array.
template <typename Visit>
void for_each_child(const Found& parent, Visit visit) {
  if (parent && parent->is_object()) {
    for (const auto [key, value] : simdjson::dom::object(*parent)) visit(key, value);
  } else if (parent && parent->is_array()) {
    for (const Json value : simdjson::dom::array(*parent)) visit(Text(), value);
  }
}

std::int64_t child_count(const Found& parent) {
  std::int64_t count = 0;
  for_each_child(parent, [&](Text, Json) { ++count; });
  return count;
}

Found child(const Found& parent, Text key) {
  Json value;
  return parent && parent->at_key(key).get(value) == simdjson::SUCCESS ? Found(value)
                                                                       : std::nullopt;
}

Found child(const Found& parent, std::int64_t position) {
  if (position < 0) position += child_count(parent) + 1;
  Found found;
  std::int64_t seen = 0;
  for_each_child(parent, [&](Text, Json value) {
    if (++seen == position) found = value;
  });
  return found;
}

/// Ends a definition whose arguments are a document and a path in it.
template <typename Compute>
ExpressionPtr at_path(Call& call, const DataType& result, const Compute& compute) {
  std::string kinds = "s";
  for (std::size_t i = 1; i < call.size(); ++i) kinds += call.type(i).is_string() ? 's' : 'i';
  require_kinds(call, kinds);
  return by_rows(call, result, [compute](Row& row) {
    Found found = parse(row.text(0));
    for (std::size_t i = 1; i < row.size(); ++i)
      found = row.type(i).is_string() ? child(found, row.text(i)) : child(found, row.integer(i));
    compute(found, row);
  });
}

/// Makes values of one type. What is missing or does not fit becomes its default, as in ClickHouse.
class Converter {
 public:
  Converter(const DataType& type, const Settings& settings) : type_(type), parser_(type, settings) {
    if (type.is_state() || type.is_nothing() || (type.is_map() && !type.parts[0].is_string()))
      fail(ErrorCode::kIllegalArgumentType, "JSON cannot be read as {}.", type.name());
    for (const DataType& part : type.parts) parts_.emplace_back(part, settings);
    Column absent(type.physical());
    absent.append(default_value(type));
    Bytes bytes;
    encode_value(type, absent.view(), 0, bytes);
    default_.assign(bytes.data(), bytes.size());
  }

  void encode(const Found& found, Bytes& out) const {
    if (!found || found->is_null() ||
        !(type_.is_nested() ? encode_nested(*found, out) : encode_plain(*found, out)))
      out += default_;
  }

  /// False for a value that would become a default other than NULL.
  bool encode_if_fit(Json json, Bytes& out) const {
    if (!json.is_null())
      return type_.is_nested() ? encode_nested(json, out) : encode_plain(json, out);
    out += default_;
    return type_.nullable;
  }

 private:
  bool encode_nested(Json json, Bytes& out) const {
    if (type_.is_tuple()) {
      const bool has_names = json.is_object() && !type_.field_names.empty();
      if (type_.nullable) out += kNoMore;
      for (std::size_t i = 0; i < parts_.size(); ++i)
        parts_[i].encode(has_names ? child(json, type_.field_names[i])
                                   : child(json, static_cast<std::int64_t>(i) + 1),
                         out);
      return true;
    }
    if (type_.is_map() ? !json.is_object() : !json.is_array()) return false;
    for_each_child(json, [&](Text key, Json value) {
      out += kOneMore;
      if (type_.is_map()) parts_[0].put(key, out);
      parts_.back().encode(value, out);
    });
    out += kNoMore;
    return true;
  }

  bool encode_plain(Json json, Bytes& out) const {
    return dispatch(type_.physical(), [&]<typename T>() {
      if constexpr (!kIsString<T>) {
        if (type_.is_number()) {
          if (json.is_bool()) return put(static_cast<T>(static_cast<bool>(json)), out);
          const std::optional<long double> number = number_in(json);
          return number && put_number<T>(*number, out);
        }
      }
      const std::string written = json.is_string() ? "" : simdjson::minify(json);
      const Text text = json.is_string() ? Text(json) : written;
      if constexpr (kIsString<T>) {
        if (type_.is_string()) return put(text, out);
      }
      ValueParser parser = parser_;
      T value{};
      return parser.parse(text, value) <= ParseStatus::kAltered && put(value, out);
    });
  }

  static std::optional<long double> number_in(Json json) {
    if (json.is_int64()) return static_cast<std::int64_t>(json);
    if (json.is_uint64()) return static_cast<std::uint64_t>(json);
    if (json.is_double()) return static_cast<double>(json);
    if (!json.is_string() && !json.is_bigint()) return std::nullopt;
    const Text digits = json.is_string() ? Text(json) : json.get_bigint().value();
    if (const std::optional<Int128> whole = parse_integer(digits)) return *whole;
    bool out_of_range = false;
    return parse_float<double>(digits, out_of_range);
  }

  template <typename T>
  bool put_number(long double number, Bytes& out) const {
    if (type_.id == kBool) number = number != 0 ? 1 : 0;
    const bool is_within =
        number >= std::numeric_limits<T>::lowest() && number <= std::numeric_limits<T>::max();
    return is_within && put(static_cast<T>(number), out);
  }

  template <typename T>
  bool put(T value, Bytes& out) const {
    encode_value(type_, {type_.physical(), 1, &value}, 0, out);
    return true;
  }

  DataType type_;
  ValueParser parser_;
  std::vector<Converter> parts_;
  std::string default_;
};

ExpressionPtr extract_as(Call& call, const DataType& type, bool takes_truths = true) {
  return at_path(
      call, type,
      [takes_truths, converter = Converter(type, call.settings)](const Found& found, Row& row) {
        converter.encode(found && found->is_bool() && !takes_truths ? std::nullopt : found,
                         row.bytes);
        row.give_encoded(row.bytes);
      });
}

template <TypeId kType>
ExpressionPtr extract_plain(Call& call) {
  return extract_as(call, kType, kType == kString);
}

ExpressionPtr extract(Call& call) {
  const DataType type = DataType::parse(call.constant_string(call.size() - 1));
  call.arguments.pop_back();
  return extract_as(call, type);
}

ExpressionPtr extract_bool(Call& call) {
  return at_path(call, kUInt8, [](const Found& found, Row& row) {
    row.give<std::uint8_t>(found && (found->is_bool() ? static_cast<bool>(*found)
                                                      : (found->is_int64() || found->is_uint64()) &&
                                                            static_cast<double>(*found) != 0));
  });
}

ExpressionPtr extract_raw(Call& call) {
  return at_path(call, kString, [](const Found& found, Row& row) {
    row.give(Text(found ? simdjson::minify(*found) : ""));
  });
}

template <bool kGivesKeys>
ExpressionPtr list_children(Call& call) {
  return at_path(call, DataType::array(kString), [](const Found& found, Row& row) {
    if (found && found->is_object() == kGivesKeys)
      for_each_child(found, [&](Text key, Json value) {
        row.add_text(kGivesKeys ? key : Text(simdjson::minify(value)));
      });
    row.give_array();
  });
}

ExpressionPtr extract_members(Call& call) {
  const DataType type = DataType::parse(call.constant_string(call.size() - 1));
  call.arguments.pop_back();
  return at_path(call, DataType::array(DataType::nested(kTuple, {kString, type})),
                 [converter = Converter(type, call.settings)](const Found& found, Row& row) {
                   Bytes encoded;
                   if (found && found->is_object()) {
                     for_each_child(found, [&](Text key, Json value) {
                       encoded.clear();
                       if (!converter.encode_if_fit(value, encoded)) return;
                       row.add_text(key);
                       row.bytes += encoded;
                     });
                   }
                   row.give_array();
                 });
}

ExpressionPtr extract_raw_members(Call& call) {
  return at_path(call, DataType::array(DataType::nested(kTuple, {kString, kString})),
                 [](const Found& found, Row& row) {
                   if (found && found->is_object()) {
                     for_each_child(found, [&](Text key, Json value) {
                       const std::string written = simdjson::minify(value);
                       const Text text = written;
                       row.add_text(key);
                       encode_value(kString, {DataType(kString).physical(), 1, &text}, 0,
                                    row.bytes);
                     });
                   }
                   row.give_array();
                 });
}

/// The keys and positions of a path such as $.a."b c"[0].
std::vector<std::variant<std::string, std::size_t>> parse_path(const Call& call) {
  static const RE2 kStep(
      R"re(\.(\w+)|\."([^"\\]+)"|\["([^"\\]+)"\]|\['([^'\\]+)'\]|\[(\d{1,9})\])re");
  constexpr Text kWanted = "a path of keys and positions, such as $.a[0]";
  Text rest = call.constant_string(1);
  call.require(1, rest.starts_with('$'), kWanted);
  rest.remove_prefix(1);
  std::vector<std::variant<std::string, std::size_t>> steps;
  while (!rest.empty()) {
    std::array<std::string, 4> keys;
    std::string position;
    call.require(1,
                 RE2::Consume(&rest, kStep, keys.data(), &keys[1], &keys[2], &keys[3], &position),
                 kWanted);
    if (position.empty()) {
      steps.emplace_back(std::ranges::max(keys));
    } else {
      steps.emplace_back(std::stoul(position));
    }
  }
  return steps;
}

template <bool kGivesValue>
ExpressionPtr at_written_path(Call& call) {
  require_kinds(call, "s");
  return by_rows(call, kGivesValue ? kString : kUInt8, [steps = parse_path(call)](Row& row) {
    Found found = parse(row.text(0));
    for (const auto& step : steps) {
      Json element;
      if (const auto* key = std::get_if<std::string>(&step)) {
        found = child(found, *key);
      } else {
        found = found && found->at(std::get<std::size_t>(step)).get(element) == simdjson::SUCCESS
                    ? Found(element)
                    : std::nullopt;
      }
    }
    if (!kGivesValue) {
      row.give<std::uint8_t>(found.has_value());
    } else if (!found || found->is_array() || found->is_object()) {
      row.give_default();
    } else {
      row.give(found->is_string() ? Text(*found) : Text(simdjson::minify(*found)));
    }
  });
}

ExpressionPtr has(Call& call) {
  return at_path(call, kUInt8,
                 [](const Found& found, Row& row) { row.give<std::uint8_t>(found.has_value()); });
}

ExpressionPtr length(Call& call) {
  return at_path(call, kUInt64,
                 [](const Found& found, Row& row) { row.give<std::uint64_t>(child_count(found)); });
}

ExpressionPtr to_json(Call& call) {
  return call.computed_by(kString,
                          {[shared = ValuePrinter(call.type(0), call.settings, Notation::kJson)](
                               const KernelInput& input, Column& out) {
                            ValuePrinter printer = shared;
                            out.clear();
                            for (std::size_t row = 0; row < input.rows; ++row)
                              out.push(Text(printer.text(input.arguments[0], row)));
                          }});
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"JSONExtractString", 1, kAnyNumber, extract_plain<kString>,
     "JSONExtractString(json, key or position, ...). Each of these gives its type's default for a "
     "value that is missing or does not fit, and for a document that is not valid."},
    {"JSONExtractInt", 1, kAnyNumber, extract_plain<kInt64>, "An Int64."},
    {"JSONExtractUInt", 1, kAnyNumber, extract_plain<kUInt64>, "A UInt64."},
    {"JSONExtractFloat", 1, kAnyNumber, extract_plain<kFloat64>, "A Float64."},
    {"JSONExtractBool", 1, kAnyNumber, extract_bool, "1 for true."},
    {"JSONExtract", 2, kAnyNumber, extract,
     "A value of the type that the last argument names. 'Nullable(Int64)' tells a gap from 0."},
    {"JSONExtractRaw", 1, kAnyNumber, extract_raw, "The value as JSON."},
    {"JSONExtractArrayRaw", 1, kAnyNumber, list_children<false>, "The same of each element."},
    {"JSONExtractKeys", 1, kAnyNumber, list_children<true>, "The keys of an object."},
    {"JSONExtractKeysAndValues", 2, kAnyNumber, extract_members,
     "Those with their values, where these fit the type that the last argument names."},
    {"JSONExtractKeysAndValuesRaw", 1, kAnyNumber, extract_raw_members,
     "Those with their values as JSON."},
    {"JSONLength", 1, kAnyNumber, length, "The number of its keys, or of an array's elements."},
    {"JSONHas", 2, kAnyNumber, has, "Whether there is such a value."},
    {"JSON_VALUE", 2, 2, at_written_path<true>,
     "JSON_VALUE(json, '$.a[0]'): the value as text, or '' for an array or an object."},
    {"JSON_EXISTS", 2, 2, at_written_path<false>, "Whether such a path leads to a value."},
    {"isValidJSON", 1, 1, has, "Whether it is."},
    {"toJSONString", 1, 1, to_json, "Any value as JSON."},
});

}  // namespace

FunctionFamily json_functions() { return {"JSON", kDefinitions}; }

}  // namespace tallystick
