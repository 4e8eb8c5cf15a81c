#include "base/text.h"
#include "formats/batch_table.h"
#include "formats/binary/wire.h"
#include "formats/writers.h"

namespace tallystick {

namespace {

void put_value(const DataType& type, const Vector& flat, std::size_t row, Bytes& out) {
  if (type.nullable) out += static_cast<char>(flat.is_null(row));
  if (type.nullable && flat.is_null(row)) return;
  if (!type.is_nested()) {
    put_plain(type, flat, row, out);
    return;
  }
  std::string_view rest = flat.as<std::string_view>()[row];
  std::uint64_t count = type.is_tuple() ? 1 : 0;
  for (std::string_view all = rest; !type.is_tuple() && take_one_more(all); ++count) {
    for (const DataType& part : type.parts) take_encoded(part, all);
  }
  if (!type.is_tuple()) put_count(count, out);
  for (DecodedValue decoded; count > 0 && (type.is_tuple() || take_one_more(rest)); --count) {
    for (const DataType& part : type.parts) put_value(part, decoded.take(part, rest), 0, out);
  }
}

class RowBinaryWriter final : public Writer {
 public:
  explicit RowBinaryWriter(const WriterTarget& target)
      : schema_(target.schema),
        output_(target.output),
        rooms_(schema_.size()),
        flat_(schema_.size()) {
    std::ranges::for_each(schema_, check_wire_type);
    if (target.format.header_rows > 0) put_count(schema_.size(), bytes_);
    for (int row = 0; row < target.format.header_rows; ++row) {
      for (const auto& [name, type] : schema_) put_string(row == 0 ? name : type.name(), bytes_);
    }
  }

  void write(const Batch& batch) override {
    for (std::size_t i = 0; i < flat_.size(); ++i) flat_[i] = flatten(batch.columns[i], rooms_[i]);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      for (std::size_t i = 0; i < flat_.size(); ++i)
        put_value(schema_[i].type, flat_[i], row, bytes_);
    }
    finish();
  }

  void finish() override {
    output_.write(bytes_);
    bytes_.clear();
  }

 private:
  Schema schema_;
  Output& output_;
  std::vector<Column> rooms_;
  std::vector<Vector> flat_;
  Bytes bytes_;
};

/// What the header does not say comes from the structure.
Schema take_header(Cursor& in, const FileSet& set) {
  const std::optional<Schema>& structure = set.request.structure;
  if (!structure && (set.format.header_rows < 2 || in.is_at_end()))
    fail(ErrorCode::kCannotInferStructure,
         "The file does not say its types. Give a structure to read it.");
  if (structure && (set.format.header_rows == 0 || in.is_at_end())) return *structure;
  Schema schema;
  for (const std::uint64_t width = take_count(in); schema.size() < width;) {
    constexpr std::size_t kMostColumns = 100'000;
    require_intact(width <= kMostColumns, in, "the number of columns");
    schema.push_back({std::string(take_string(in))});
  }
  require_intact(!schema.empty(), in, "the number of columns");
  for (Field& field : schema) {
    if (!structure || set.format.header_rows == 2) {
      field.type = DataType::parse(take_string(in));
      continue;
    }
    const auto declared = std::ranges::find(*structure, field.name, &Field::name);
    if (declared == structure->end())
      fail(ErrorCode::kNoSuchColumn,
           "The structure lacks the column {}, so its values cannot be passed over.",
           excerpt(field.name));
    field.type = declared->type;
  }
  return schema;
}

class RowBinaryReader final : public BatchReader {
 public:
  explicit RowBinaryReader(const PartRequest& request)
      : in_(request.file, 0), schema_(take_header(in_, request.set)) {
    std::ranges::for_each(schema_, check_wire_type);
  }

  std::optional<std::size_t> read(std::span<Column> columns) override {
    constexpr std::uint64_t kBatchBytes = 1 << 20;
    if (in_.is_at_end()) return std::nullopt;
    std::size_t rows = 0;
    for (const std::uint64_t start = in_.offset();
         rows < kBatchRows && !in_.is_at_end() && in_.offset() - start < kBatchBytes; ++rows) {
      for (std::size_t i = 0; i < columns.size(); ++i) take_value(schema_[i].type, columns[i]);
    }
    return rows;
  }

 private:
  bool take_null(const DataType& type) {
    const char flag = type.nullable ? in_.take(1)[0] : '\0';
    require_intact(flag == 0 || flag == 1, in_, "a mark for NULL");
    return flag == 1;
  }

  void take_value(const DataType& type, Column& out) {
    if (take_null(type)) {
      out.append(Value());
    } else if (type.is_nested()) {
      bytes_.clear();
      take_nested(type);
      out.push(std::string_view(bytes_));
    } else {
      take_plain(type, in_, out);
    }
  }

  void take_nested(const DataType& type) {
    for (std::uint64_t left = type.is_tuple() ? 1 : take_count(in_); left > 0; --left) {
      if (!type.is_tuple()) bytes_ += kOneMore;
      for (const DataType& part : type.parts) take_part(part);
    }
    if (!type.is_tuple()) bytes_ += kNoMore;
  }

  void take_part(const DataType& type) {
    if (type.is_nested()) {
      const bool is_null = take_null(type);
      if (type.nullable) bytes_ += static_cast<char>(is_null);
      if (!is_null) take_nested(type);
      return;
    }
    one_.reset(type.physical());
    take_value(type, one_);
    encode_value(type, one_.view(), 0, bytes_);
  }

  Cursor in_;
  Schema schema_;
  Bytes bytes_;
  Column one_;
};

FileOutline outline(const ReadableFile& file, const FileSet& set) {
  Cursor in(file, 0);
  return outline_of(file, take_header(in, set));
}

std::unique_ptr<BatchReader> open(const PartRequest& request) {
  return std::make_unique<RowBinaryReader>(request);
}

}  // namespace

std::unique_ptr<Writer> make_row_binary_writer(const WriterTarget& target) {
  return std::make_unique<RowBinaryWriter>(target);
}

std::unique_ptr<FileTable> make_row_binary_table(const FileSet& set) {
  return make_batch_table(set, {outline, open});
}

}  // namespace tallystick
