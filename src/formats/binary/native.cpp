#include <numeric>

#include "base/text.h"
#include "formats/batch_table.h"
#include "formats/binary/wire.h"
#include "formats/nesting.h"
#include "formats/writers.h"

namespace tallystick {

namespace {

/// Says that the block holds no overflow rows, and is in no bucket.
constexpr std::string_view kBlockInfo("\1\0\2\xff\xff\xff\xff\0", 8);
/// From this one on, a byte after each type says whether the column has a layout of its own.
constexpr std::uint64_t kRevisionWithLayouts = 54454;

// Of a LowCardinality column:
constexpr std::uint64_t kDictionaryVersion = 1;
constexpr std::uint64_t kHasOwnEntries = 0x200;
constexpr std::uint64_t kChangesEntries = 0x400;
constexpr std::uint64_t kCodeWidthMask = 3;  ///< The logarithm of its bytes.

DataType without_null(DataType type) {
  type.nullable = false;
  return type;
}

/// The version of each dictionary stands before all of a column's values.
std::size_t dictionary_count(const DataType& type) {
  std::size_t count = type.low_cardinality ? 1 : 0;
  for (const DataType& part : type.parts) count += dictionary_count(part);
  return count;
}

template <typename T>
void put_number(T value, Bytes& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

void put_column(const DataType& type, const Vector& flat, Bytes& out);

/// Each row gets an entry of its own, after one for NULL.
void put_dictionary(const DataType& type, const Vector& flat, Bytes& out) {
  put_number(kHasOwnEntries | kChangesEntries | 2, out);
  put_number<std::uint64_t>(flat.size + 1, out);
  Column null(flat.physical);
  null.append(Value());
  for (const Vector& entries : {null.view(), flat})
    put_column(without_null(type.plain()), entries, out);
  put_number<std::uint64_t>(flat.size, out);
  for (std::uint32_t row = 0; row < flat.size; ++row)
    put_number(flat.is_null(row) ? 0 : row + 1, out);
}

void put_nested(const DataType& type, const Vector& flat, Bytes& out) {
  Elements elements;
  elements.unpack(type, flat);
  for (std::uint64_t row = 0, end = 0; !type.is_tuple() && row < flat.size; ++row) {
    while (end < elements.rows.size() && elements.rows[end] == row) ++end;
    put_number(end, out);
  }
  for (std::size_t i = 0; i < type.parts.size(); ++i)
    put_column(type.parts[i], elements.parts[i].view(), out);
}

void put_column(const DataType& type, const Vector& flat, Bytes& out) {
  if (flat.size == 0) return;
  if (type.low_cardinality) {
    put_dictionary(type, flat, out);
    return;
  }
  for (std::size_t row = 0; type.nullable && row < flat.size; ++row)
    out += static_cast<char>(flat.is_null(row));
  if (type.is_nested()) {
    put_nested(type, flat, out);
  } else if (is_written_as_held(type) && flat.nulls == nullptr) {
    out.append(flat.as<char>(), flat.size * type.width());
  } else {
    for (std::size_t row = 0; row < flat.size; ++row) put_plain(type, flat, row, out);
  }
}

class NativeWriter final : public Writer {
 public:
  explicit NativeWriter(const WriterTarget& target)
      : schema_(target.schema),
        output_(target.output),
        revision_(target.settings.client_protocol_version) {
    std::ranges::for_each(schema_, check_wire_type);
  }

  void write(const Batch& batch) override {
    bytes_.clear();
    if (revision_ > 0) bytes_.append(kBlockInfo.data(), kBlockInfo.size());
    put_count(schema_.size(), bytes_);
    put_count(batch.rows, bytes_);
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      put_string(schema_[i].name, bytes_);
      put_string(schema_[i].type.name(), bytes_);
      if (revision_ >= kRevisionWithLayouts) bytes_ += '\0';
      if (batch.rows == 0) continue;
      for (std::size_t left = dictionary_count(schema_[i].type); left > 0; --left)
        put_number(kDictionaryVersion, bytes_);
      put_column(schema_[i].type, flatten(batch.columns[i], room_), bytes_);
    }
    output_.write(bytes_);
  }

  /// A result without rows still says what its columns are.
  void finish() override {
    if (bytes_.empty()) write({});
  }

 private:
  Schema schema_;
  Output& output_;
  std::uint64_t revision_;
  Column room_;
  Bytes bytes_;
};

class NativeReader final : public BatchReader {
 public:
  NativeReader(const ReadableFile& file, std::span<const StoredColumn> known)
      : in_(file, 0), known_(known) {}

  /// Of the first block.
  Schema read_schema() {
    Schema schema;
    const auto [width, rows] = take_shape();
    while (schema.size() < width) {
      const Field& field = schema.emplace_back(take_field());
      Column unused(field.type.physical());
      take_whole_column(field.type, rows, unused);
    }
    return schema;
  }

  std::optional<std::size_t> read(std::span<Column> columns) override {
    if (in_.is_at_end()) return std::nullopt;
    const auto [width, rows] = take_shape();
    require_intact(width == known_.size(), in_, "the number of columns");
    for (std::size_t i = 0; i < width; ++i) {
      const Field field = take_field();
      if (field.name != known_[i].name || field.type != known_[i].type)
        fail(ErrorCode::kIncorrectData, "Column {} is {} {} in a later block than the first.",
             i + 1, printable(field.name), printable(field.type.name()));
      take_whole_column(field.type, rows, columns[i]);
    }
    return rows;
  }

 private:
  std::pair<std::uint64_t, std::uint64_t> take_shape() {
    const std::uint64_t width = take_count(in_);
    require_intact(width > 0, in_, "the number of columns");
    return {width, take_count(in_)};
  }

  Field take_field() {
    Field field{std::string(take_string(in_))};
    field.type = DataType::parse(take_string(in_));
    check_wire_type(field);
    return field;
  }

  std::uint64_t take_number(std::size_t width = 8) {
    std::uint64_t value = 0;
    std::memcpy(&value, in_.take(width).begin(), width);
    return value;
  }

  void take_whole_column(const DataType& type, std::uint64_t rows, Column& out) {
    for (std::size_t left = rows > 0 ? dictionary_count(type) : 0; left > 0; --left)
      require_intact(take_number() == kDictionaryVersion, in_, "the version of a dictionary");
    take_column(type, rows, out);
  }

  /// `out` is empty.
  void take_column(const DataType& type, std::uint64_t rows, Column& out) {
    if (rows == 0) return;
    check_cancelled();
    if (rows > in_.left())
      in_.take(rows);  // Each takes a byte at least, so this says that the file is cut.
    if (type.low_cardinality) {
      take_dictionary(type, rows, out);
      return;
    }
    Buffer<std::uint8_t> nulls;
    for (const char flag : type.nullable ? in_.take(rows) : "") nulls.push_back(flag != 0 ? 1 : 0);
    if (type.is_nested()) {
      take_nested(type, rows, out);
    } else if (is_written_as_held(type)) {
      out.append(Vector{type.physical(), rows, in_.take(rows * type.width()).begin()});
    } else {
      for (std::size_t row = 0; row < rows; ++row)
        take_plain(type, in_, out, type.nullable && nulls[row] != 0);
    }
    if (type.nullable) std::ranges::copy(nulls, out.edit_nulls());
  }

  void take_dictionary(const DataType& type, std::uint64_t rows, Column& out) {
    const std::uint64_t flags = take_number();
    require_intact((flags & ~(kCodeWidthMask | kChangesEntries)) == kHasOwnEntries, in_,
                   "the kind of a dictionary");
    Column entries(out.physical());
    take_column(without_null(type.plain()), take_number(), entries);
    require_intact(take_number() == rows, in_, "the number of codes");
    if (type.nullable && entries.size() > 0) entries.edit_nulls()[0] = 1;
    Buffer<Code> codes(rows);
    for (Code& code : codes) {
      const std::uint64_t given = take_number(std::size_t{1} << (flags & kCodeWidthMask));
      require_intact(given < entries.size(), in_, "a code");
      code = given;
    }
    out.gather(entries.view(), codes);
    out.arena() = std::move(entries.arena());
  }

  void take_nested(const DataType& type, std::uint64_t rows, Column& out) {
    Buffer<std::uint64_t> ends(rows);
    for (std::size_t row = 0; row < rows; ++row)
      ends[row] = type.is_tuple() ? row + 1 : take_number();
    require_intact(std::ranges::is_sorted(ends), in_, "the end of an array");
    std::vector<Column> parts = columns_for(type.parts);
    for (std::size_t i = 0; i < parts.size(); ++i)
      take_column(type.parts[i], ends[rows - 1], parts[i]);
    Bytes bytes;
    for (std::size_t at = 0; const std::uint64_t end : ends) {
      bytes.clear();
      encode_rows(type, parts, std::exchange(at, end), end, bytes);
      out.push(std::string_view(bytes));
    }
  }

  Cursor in_;
  std::span<const StoredColumn> known_;
};

FileOutline outline(const ReadableFile& file, const FileSet& set) {
  if (file.size() > 0) return outline_of(file, NativeReader(file, {}).read_schema());
  if (!set.request.structure)
    fail(ErrorCode::kCannotInferStructure, "The file is empty. Give a structure to read it.");
  return outline_of(file, *set.request.structure);
}

std::unique_ptr<BatchReader> open(const PartRequest& request) {
  return std::make_unique<NativeReader>(request.file, request.outline.columns);
}

}  // namespace

std::unique_ptr<Writer> make_native_writer(const WriterTarget& target) {
  return std::make_unique<NativeWriter>(target);
}

std::unique_ptr<FileTable> make_native_table(const FileSet& set) {
  return make_batch_table(set, {outline, open});
}

}  // namespace tallystick
