#include "elastic/documents.h"

#include <absl/container/node_hash_map.h>
#include <simdjson.h>
#include <algorithm>
#include <deque>
#include "base/text.h"
#include "column/encoding.h"
#include "elastic/cells.h"
#include "formats/generated_sources.h"

namespace tallystick::elastic {
namespace {

using Element = simdjson::dom::element;

constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;

template <typename... Values>
[[noreturn]] void bad_document(fmt::format_string<Values...> format, Values&&... values) {
  throw_refusal(400, "mapper_parsing_exception", format.str, fmt::make_format_args(values...));
}

/// A field that some document has named, with its values so far.
struct Slot {
  std::string path;
  std::string dynamic;                 ///< What holds for fields within it.
  const Property* property = nullptr;  ///< Null while it is not mapped.
  const ColumnDefinition* column = nullptr;
  struct Member {
    std::string key;
    std::string written;  ///< For a shape.
    Slot* slot = nullptr;
    std::uint64_t object = 0;  ///< The number of the last that had it.
    Member* next = nullptr;    ///< What has last come after it.
  };
  /// By the keys that lead to them.
  absl::node_hash_map<std::string, Member> inner;
  Member* first = nullptr;
  /// Neighbouring documents often have the same time.
  std::string last_date;
  Cell last_cell;

  DataType type;
  bool is_array = false;
  bool has_large = false;  ///< A whole number that a double cannot hold.
  Column values;
  Buffer<std::uint32_t> rows;

  // Of the document that is being read:
  std::uint64_t document = 0;
  bool wants_array = false;
  bool wants_double = false;

  [[nodiscard]] DataType column_type() const {
    return is_array ? DataType::array(type) : type.or_null();
  }

  void push(const Cell& cell, std::uint32_t row) {
    rows.push_back(row);
    dispatch(values.physical(), [&]<typename T>() {
      if constexpr (kIsString<T>) {
        values.push(std::get<std::string_view>(cell.value));
      } else if (const auto* whole = std::get_if<std::int64_t>(&cell.value)) {
        has_large = has_large || *whole > kLargestExact || *whole < -kLargestExact;
        values.push(static_cast<T>(*whole));
      } else {
        values.push(static_cast<T>(std::get<double>(cell.value)));
      }
    });
  }

  void widen() {
    Column doubles(Physical::kFloat64);
    for (const std::int64_t whole : std::span(values.view().as<std::int64_t>(), values.size()))
      doubles.push(static_cast<double>(whole));
    values = std::move(doubles);
    type = TypeId::kFloat64;
  }

  /// A value for each of the `wanted` rows, which may lie in `out`.
  Vector fill(std::span<const std::uint32_t> wanted, Column& out) const {
    const Vector all = values.view();
    std::size_t next = std::ranges::lower_bound(rows, wanted[0]) - rows.begin();
    const std::size_t last = next + wanted.size() - 1;
    if (!is_array && wanted.back() - wanted[0] == last - next && last < rows.size() &&
        rows[last] == wanted.back())
      return all.slice(next, wanted.size());
    Bytes bytes;
    for (const std::uint32_t row : wanted) {
      while (next < rows.size() && rows[next] < row) ++next;
      const std::size_t first = next;
      while (next < rows.size() && rows[next] == row) ++next;
      if (is_array) {
        bytes.clear();
        encode_array(type, all.slice(first, next - first), bytes);
        out.push(std::string_view(bytes));
      } else {
        next > first ? out.append(all.slice(first, 1)) : out.append(Value());
      }
    }
    return out.view();
  }
};

}  // namespace

class Documents::Builder {
 public:
  Builder(IndexPtr own_index, WhyFixed why_fixed)
      : index(std::move(own_index)), why_fixed_(std::move(why_fixed)) {
    const Json& dynamic = index->mapping.option("dynamic");
    root_.dynamic = dynamic.is_null() ? "true" : text_of(dynamic);
  }

  std::uint32_t add(std::string_view id, std::uint64_t version, std::string_view json) {
    ++document_;
    cells_.clear();
    shape_.clear();
    room_.clear();
    const std::size_t known = added.size();
    try {
      Element root;
      if (const simdjson::error_code error = parser_.parse(json.begin(), json.size()).get(root))
        bad_document("failed to parse: {}", simdjson::error_message(error));
      if (!root.is_object()) bad_document("failed to parse: a document must be an object.");
      read_object(root, root_, 0);
    } catch (const Refusal&) {
      for (; added.size() > known; added.pop_back()) slots.at(added.back().path).property = nullptr;
      throw;
    }
    const auto row = static_cast<std::uint32_t>(ids.size());
    for (const auto& [slot, cell] : cells_) {
      slot->is_array = slot->is_array || slot->wants_array;
      if (std::exchange(slot->wants_double, false)) slot->widen();
      slot->push(cell, row);
    }
    ids.push(id);
    versions.push(version);
    if (shape_ != last_shape_) last_shape_ = shapes.arena().copy(shape_);
    *shapes.extend<std::string_view>(1) = last_shape_;
    is_dropped.push_back(0);
    return row;
  }

  IndexPtr index;
  std::map<std::string, Slot> slots;
  std::deque<Property> added;
  Column ids{Physical::kString};
  Column versions{Physical::kUInt64};
  Column shapes{Physical::kString};
  Buffer<std::uint8_t> is_dropped;

 private:
  void give_property(Slot& slot, const Property* property) {
    const ColumnDefinition* column = index->column(slot.path);
    if (property != nullptr && property->has_own_column()) {
      if (column != nullptr && (column->kind != ColumnKind::kOrdinary ||
                                (column->type != property->type.or_null() &&
                                 column->type != DataType::array(property->type))))
        bad_document("The column {} is {}, but a document needs {} or an array.", marked(slot.path),
                     column->type.name(), property->type.or_null().name());
      slot.type = property->type;
      slot.values.reset(slot.type.physical());
      slot.is_array = column != nullptr && column->type.is_array();
    } else if (property != nullptr &&
               (property->column != slot.path || property->type_name() == "alias")) {
      bad_document("A document cannot give {}, which stands for another field.", marked(slot.path));
    }
    slot.property = property;
    slot.last_date.clear();
    slot.column = column;
    if (property != nullptr && property->declared.contains("dynamic"))
      slot.dynamic = text_of(property->declared["dynamic"]);
  }

  Slot& slot_in(const Slot& outer, std::string_view key) {
    const std::string path = (outer.path.empty() ? "" : outer.path + '.') + std::string(key);
    if (const auto found = slots.find(path); found != slots.end()) return found->second;
    check_field_name(path);
    Slot slot{path, outer.dynamic};
    give_property(slot, index->mapping.find(path));
    return slots.emplace(path, std::move(slot)).first->second;
  }

  /// By dynamic mapping. False if it is to stay in `_source` alone.
  bool map(Slot& slot, const std::function<Json()>& first_value) {
    if (slot.property != nullptr)
      return slot.property->kind != Kind::kOther && slot.property->kind != Kind::kSummary;
    if (slot.dynamic == "strict")
      refuse(400, "strict_dynamic_mapping_exception",
             "mapping set to strict, dynamic introduction of {} is not allowed", marked(slot.path));
    if (slot.dynamic == "false") return false;
    const Json& limit = index->setting("mapping.total_fields.limit");
    if (const double most = limit.is_null() ? 1000 : number_of(limit);
        static_cast<double>(index->mapping.all().size() + added.size()) >= most)
      illegal("Limit of total fields [{}] has been exceeded by {}.", most, marked(slot.path));
    Guess guess = guess_field(index->mapping, slot.path, first_value());
    added.emplace_back(slot.path, std::move(guess.declared)).is_guessed = guess.is_guess;
    give_property(slot, &added.back());
    return map(slot, first_value);
  }

  bool map_object(Slot& slot) {
    if (!map(slot, [] { return Json::object(); })) return false;
    if (slot.property->kind != Kind::kObject)
      bad_document("failed to parse field {} of type {}: it cannot be an object.",
                   marked(slot.path), marked(slot.property->type_name()));
    return true;
  }

  /// Follows the dots of a key. Null if they lead into what is not mapped.
  Slot::Member* follow(Slot& outer, std::string_view key) {
    auto known = outer.inner.find(key);
    if (known == outer.inner.end() ||
        (known->second.slot->property == nullptr && key.find('.') != std::string_view::npos)) {
      Slot* slot = &outer;
      std::string_view rest = key;
      for (std::size_t dot = 0; (dot = rest.find('.')) != std::string_view::npos;
           rest.remove_prefix(dot + 1)) {
        slot = &slot_in(*slot, rest.substr(0, dot));
        if (!map_object(*slot)) return nullptr;
      }
      known =
          outer.inner.try_emplace(key, std::string(key), as_json(key) + ':', &slot_in(*slot, rest))
              .first;
    }
    return &known->second;
  }

  void keep_as_written(Element given, char mark) {
    write_text(mark + simdjson::minify(given), shape_);
  }

  void close(char bracket) {
    shape_.back() == ',' ? shape_.back() = bracket : (shape_ += bracket).back();
  }

  void read_object(Element given, Slot& outer, std::size_t depth) {
    const std::uint64_t number = ++objects_;
    const simdjson::dom::object object = given.get_object().value_unsafe();
    shape_ += '{';
    Slot::Member** likely = &outer.first;
    for (const auto [key, value] : object) {
      Slot::Member* known = *likely;
      if (known == nullptr || known->key != key || known->slot->property == nullptr)
        known = *likely = follow(outer, key);
      if (known == nullptr) {
        (shape_ += as_json(key)) += ':';
        keep_as_written(value, kHasNoValue);
      } else {
        if (std::exchange(known->object, number) == number)
          bad_document("failed to parse: Duplicate field {}", marked(key));
        likely = &known->next;
        shape_ += known->written;
        read(value, *known->slot, depth + 1, false);
      }
      shape_ += ',';
    }
    close('}');
  }

  void read(Element given, Slot& slot, std::size_t depth, bool is_listed) {
    if (depth >= kDeepestJson)
      bad_document("A document may be nested at most {} deep.", kDeepestJson);
    if (given.is_object())
      return map_object(slot) ? read_object(given, slot, depth)
                              : keep_as_written(given, kHasNoValue);
    if (given.is_array()) {
      const simdjson::dom::array array = given.get_array().value_unsafe();
      shape_ += '[';
      for (const Element item : array) {
        read(item, slot, depth + 1, true);
        shape_ += ',';
      }
      return close(']');
    }
    if (given.is_null()) return read_null(slot, is_listed);
    if (!map(slot, [&] { return parse_json(simdjson::minify(given)); }))
      return keep_as_written(given, kHasNoValue);
    if (slot.property->kind == Kind::kObject)
      bad_document("The field {} is an object, but has a concrete value here.", marked(slot.path));
    const std::optional cell = convert(given, slot);
    if (cell) note(slot, *cell, is_listed);
    cell && cell->form ? void(shape_ += static_cast<char>('0' + static_cast<int>(*cell->form)))
                       : keep_as_written(given, cell ? kHasValue : kHasNoValue);
  }

  void read_null(Slot& slot, bool is_listed) {
    if (slot.property == nullptr || !slot.property->has_own_column() ||
        member(slot.property->declared, "null_value").is_null()) {
      shape_ += "null";
      return;
    }
    Cell cell = to_cell(other_parser_.parse(dump(slot.property->declared["null_value"])).value(),
                        *slot.property, false, room_);
    if (auto* text = std::get_if<std::string_view>(&cell.value)) *text = room_.copy(*text);
    note(slot, cell, is_listed);
    shape_ += fmt::format("\"{}null\"", kHasValue);
  }

  /// Nothing for an empty number, or if it is bad and the mapping says to pass over that.
  std::optional<Cell> convert(Element given, Slot& slot) {
    const Property& property = *slot.property;
    if (is_numeric(property.kind) && given.is_string() && given.get_string().value_unsafe().empty())
      return std::nullopt;
    try {
      if (std::string_view text;
          property.kind == Kind::kDate && given.get(text) == simdjson::SUCCESS && !text.empty()) {
        if (text != slot.last_date) slot.last_cell = to_cell(given, property, false, room_);
        slot.last_date = text;
        return slot.last_cell;
      }
      return to_cell(given, property, property.is_guessed && property.type.id == TypeId::kInt64,
                     room_);
    } catch (const Refusal& refusal) {
      const Json& own = member(property.declared, "ignore_malformed");
      const Json& ignores = own.is_null() ? index->setting("mapping.ignore_malformed") : own;
      if (!ignores.is_null() && flag_of(ignores)) return std::nullopt;
      bad_document("failed to parse field {} of type {} with the value {}. {}", marked(slot.path),
                   marked(property.type_name()), marked(simdjson::minify(given)), refusal.what());
    }
  }

  void require_free(const Slot& slot, bool to_double) const {
    const std::string reason =
        to_double && slot.has_large
            ? "it has whole numbers that a double cannot hold"
            : (slot.column != nullptr ? why_fixed_(*slot.column, to_double) : "");
    if (!reason.empty())
      bad_document("The field {} cannot take {}, since {}.", marked(slot.path),
                   to_double ? "a fraction" : "several values", reason);
  }

  void note(Slot& slot, const Cell& cell, bool is_listed) {
    const bool is_another = std::exchange(slot.document, document_) == document_;
    if (!is_another) slot.wants_array = slot.wants_double = false;
    if (!slot.is_array && !slot.wants_array &&
        (is_another || (is_listed && slot.column == nullptr))) {
      require_free(slot, false);
      slot.wants_array = true;
    }
    if (slot.type.id == TypeId::kInt64 && !slot.wants_double &&
        std::holds_alternative<double>(cell.value)) {
      require_free(slot, true);
      slot.wants_double = true;
    }
    const auto* whole = std::get_if<std::int64_t>(&cell.value);
    if (whole != nullptr && slot.property->kind == Kind::kWhole &&
        (slot.wants_double || slot.type.is_float()) &&
        (*whole > kLargestExact || *whole < -kLargestExact))
      bad_document("The field {} has fractions, and a double cannot hold {}.", marked(slot.path),
                   *whole);
    cells_.emplace_back(&slot, cell);
  }

  WhyFixed why_fixed_;
  Slot root_;
  simdjson::dom::parser parser_;
  simdjson::dom::parser other_parser_;
  std::uint64_t document_ = 0;
  std::uint64_t objects_ = 0;
  std::vector<std::pair<Slot*, Cell>> cells_;
  std::string shape_;
  std::string_view last_shape_;
  Arena room_;
};

Documents::Documents(IndexPtr index, WhyFixed why_fixed)
    : builder_(std::make_unique<Builder>(std::move(index), std::move(why_fixed))) {}
Documents::~Documents() = default;

std::uint32_t Documents::add(std::string_view id, std::uint64_t version, std::string_view json) {
  return builder_->add(id, version, json);
}

void Documents::drop(std::uint32_t number) { builder_->is_dropped[number] = 1; }

Schema Documents::changed_columns() const {
  Schema changed;
  for (const auto& [path, slot] : builder_->slots) {
    if (!slot.rows.empty() && (slot.column == nullptr || slot.column->type != slot.column_type()))
      changed.push_back({path, slot.column_type()});
  }
  return changed;
}

std::optional<Mapping> Documents::changed_mapping() const {
  if (builder_->added.empty() && changed_columns().empty()) return std::nullopt;
  Mapping mapping = builder_->index->mapping;
  for (const Property& property : builder_->added)
    mapping.put(property.path, property.declared, property.is_guessed);
  for (const auto& [path, slot] : builder_->slots) {
    if (slot.rows.empty() || slot.type == slot.property->type) continue;
    Json declared = slot.property->declared;
    declared["type"] = "double";
    mapping.put(path, declared, true);
  }
  return mapping;
}

bool Documents::has_large_numbers() const {
  return std::ranges::any_of(builder_->slots, [](const auto& one) { return one.second.has_large; });
}

NewRows Documents::rows(BindContext& context) const {
  Schema schema = {
      {"_id", TypeId::kString}, {"_version", TypeId::kUInt64}, {"_source", TypeId::kString}};
  std::vector<const Slot*> slots;
  for (const auto& [path, slot] : builder_->slots) {
    if (slot.rows.empty()) continue;
    schema.push_back({path, slot.column_type()});
    slots.push_back(&slot);
  }
  Buffer<std::uint32_t> kept;
  for (std::uint32_t row = 0; row < builder_->ids.size(); ++row) {
    if (builder_->is_dropped[row] == 0) kept.push_back(row);
  }
  RowStore store(types_of(schema));
  std::vector<Column> columns = columns_for(types_of(schema));
  for (Batch batch; store.size() < kept.size();) {
    const auto wanted =
        std::span(kept).subspan(store.size(), std::min(kBatchRows, kept.size() - store.size()));
    for (Column& column : columns) column.clear();
    columns[0].gather(builder_->ids.view(), wanted);
    columns[1].gather(builder_->versions.view(), wanted);
    columns[2].gather(builder_->shapes.view(), wanted);
    view_columns(columns, batch);
    for (std::size_t i = 0; i < slots.size(); ++i)
      batch.columns[i + 3] = slots[i]->fill(wanted, columns[i + 3]);
    batch.rows = wanted.size();
    store.append(batch);
  }
  return {to_query(bind_whole(make_rows_source(schema, std::move(store)), "documents", context)),
          schema};
}

}  // namespace tallystick::elastic
