#include "storage/part_writer.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <lz4.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "base/hash.h"
#include "base/query_context.h"
#include "formats/arrow/arrow_io.h"
#include "storage/chunk_encoder.h"
#include "storage/stored_chunk.h"

namespace tallystick {
namespace {

using parquet::LogicalType;

constexpr std::size_t kGroupBytes = 32 << 20;
constexpr std::size_t kLargestPage = std::size_t{1} << 30;

/// Only as far as it needs no change to the values.
std::shared_ptr<const LogicalType> logical_type(const DataType& type) {
  using Unit = LogicalType::TimeUnit;
  if (type.id == TypeId::kString) return LogicalType::String();
  if (type.physical() >= Physical::kFloat32) return LogicalType::None();
  if (type.is_date()) return LogicalType::Date();
  if (type.is_decimal()) return LogicalType::Decimal(type.precision, type.scale);
  if (type.id == TypeId::kDateTime64 && type.scale > 0 && type.scale % 3 == 0)
    return LogicalType::Timestamp(
        true, std::array{Unit::MILLIS, Unit::MICROS, Unit::NANOS}[type.scale / 3 - 1]);
  return LogicalType::Int(static_cast<int>(type.width()) * 8, type.physical() >= Physical::kInt8);
}

parquet::Type::type physical_type(const DataType& type) {
  if (type.physical() == Physical::kString) return parquet::Type::BYTE_ARRAY;
  if (type.is_float()) return type.width() == 8 ? parquet::Type::DOUBLE : parquet::Type::FLOAT;
  return type.width() == 8 ? parquet::Type::INT64 : parquet::Type::INT32;
}

struct Codec {
  explicit Codec(const ColumnDefinition& column) {
    for (const std::string& name : column.codecs) {
      if (name == "NONE") kind = PageCodec::kNone;
      if (name.starts_with("ZSTD")) kind = PageCodec::kZstd;
      if (name.starts_with("ZSTD("))
        options.compression_level = std::clamp(std::stoi(name.substr(5)), 1, 22);
    }
  }

  [[nodiscard]] parquet::Compression::type compression() const {
    return std::array{parquet::Compression::UNCOMPRESSED, parquet::Compression::LZ4,
                      parquet::Compression::ZSTD}[static_cast<int>(kind)];
  }

  PageCodec kind = PageCodec::kLz4;
  parquet::CodecOptions options;
};

parquet::EncodedStatistics statistics_of(const Bounds& bounds, std::uint64_t rows,
                                         const DataType& type) {
  const auto encoded = [&](const Value& value, double zero) {
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    std::string bytes(type.width() == 8 ? 8 : 4, '\0');
    const auto put = [&](auto number) {
      std::memcpy(bytes.data(), &number, std::min(sizeof(number), bytes.size()));
    };
    if (const auto* real = std::get_if<double>(&value)) {
      const double bound = *real == 0 ? zero : *real;
      type.width() == 8 ? put(bound) : put(static_cast<float>(bound));
    }
    if (const auto* natural = std::get_if<std::uint64_t>(&value)) put(*natural);
    if (const auto* whole = std::get_if<std::int64_t>(&value)) put(*whole);
    return bytes;
  };
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(static_cast<std::int64_t>(bounds.nulls));
  statistics.all_null_value = bounds.nulls == rows;
  if (!is_null(bounds.least))
    statistics.set_min(encoded(bounds.least, -0.0)).set_max(encoded(bounds.greatest, 0.0));
  return statistics;
}

/// Arrow writes a page's header, and then its content in one call, which this takes note of.
struct PageSpotter final : Output {
  explicit PageSpotter(PartFileMaker& next) : file(next) {}

  void write(std::string_view bytes) override {
    if (page != nullptr) {
      page->offset = file.size();
      page->size = bytes.size();
      page->checksum = stable_hash(bytes);
    }
    file.write(bytes);
  }

  PartFileMaker& file;
  PageEntry* page = nullptr;
};

std::shared_ptr<arrow::Buffer> as_buffer(std::span<const std::uint8_t> bytes) {
  if (bytes.size() > kLargestPage)
    fail(ErrorCode::kIncorrectData,
         "The values of a batch of rows may have at most {} bytes in one column.", kLargestPage);
  return std::make_shared<arrow::Buffer>(bytes.data(), bytes.size());
}

/// Arrow knows one codec for a column. A second builder for a chunk writes its own over that.
void drop_codec(const parquet::ColumnChunkMetaDataBuilder& chunk) {
  parquet::ColumnChunkMetaDataBuilder::Make(
      parquet::WriterProperties::Builder().compression(parquet::Compression::UNCOMPRESSED)->build(),
      chunk.descr(), const_cast<void*>(chunk.contents()));
}

}  // namespace

class PartWriter::File {
 public:
  File(const Definition& table, PartFolder& folder, std::size_t largest_blob,
       const Settings& settings)
      : table_(table),
        maker_(folder, largest_blob, settings.tmp_path),
        sums_(table.columns.size()) {
    parquet::schema::NodeVector nodes;
    parquet::WriterProperties::Builder properties;
    for (const ColumnDefinition& column : table.columns) {
      nodes.push_back(parquet::schema::PrimitiveNode::Make(
          column.name,
          column.type.nullable ? parquet::Repetition::OPTIONAL : parquet::Repetition::REQUIRED,
          logical_type(column.type), physical_type(column.type)));
      properties.compression(column.name, Codec(column).compression());
    }
    schema_.Init(parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));
    footer_ = parquet::FileMetaDataBuilder::Make(&schema_, properties.build());
    page_index_ = parquet::PageIndexBuilder::Make(&schema_);
    check(stream_->Write("PAR1"));
  }

  void write_group(const Batch& rows, std::span<const std::uint32_t> order) {
    rows_ += order.size();
    if (rows_ > Part::kMostRows)
      fail(ErrorCode::kOutOfRange, "A part may have at most {} rows.", Part::kMostRows);
    parquet::RowGroupMetaDataBuilder& group = *footer_->AppendRowGroup();
    page_index_->AppendRowGroup();
    std::uint64_t plain_bytes = 0;
    std::vector<ChunkEntry> chunks;
    for (std::size_t i = 0; i < table_.columns.size(); ++i) {
      check_cancelled();
      chunks.push_back({encoder_.start(rows.columns[i], order)});
      write_chunk(static_cast<int>(i), order.size(), *group.NextColumnChunk(), chunks.back());
      plain_bytes += chunks.back().dictionary.value_bytes;
      for (const PageEntry& page : chunks.back().pages)
        plain_bytes += page.level_bytes + page.value_bytes;
    }
    group.set_num_rows(static_cast<std::int64_t>(order.size()));
    group.Finish(static_cast<std::int64_t>(plain_bytes));
    PartIndex::write(order.size(), chunks, index_);
  }

  std::shared_ptr<Part> finish() {
    const FileRecord place{.index_offset = maker_.size(),
                           .index_size = index_.bytes().size(),
                           .index_checksum = stable_hash(index_.bytes())};
    check(stream_->Write(index_.bytes()));
    page_index_->Finish();
    const parquet::PageIndexBuilder::WriteResult places = page_index_->WriteTo(stream_.get());
    footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, places.column_index_locations);
    footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, places.offset_index_locations);
    parquet::WriteFileMetaData(*footer_->Finish(), stream_.get());

    auto part = std::make_shared<Part>(Part{.rows = rows_,
                                            .time = static_cast<std::uint64_t>(std::time(nullptr)),
                                            .file = maker_.finish(place)});
    for (std::size_t i = 0; i < sums_.size(); ++i)
      part->columns.push_back({table_.columns[i].id, table_.columns[i].type, sums_[i].bounds});
    return part;
  }

 private:
  void write_chunk(int position, std::size_t rows, parquet::ColumnChunkMetaDataBuilder& metadata,
                   ChunkEntry& chunk) {
    const ColumnDefinition& column = table_.columns[position];
    const bool has_dictionary = chunk.encoding == PageEncoding::kCodes;
    const std::size_t entries = has_dictionary ? encoder_.write_dictionary(dictionary_) : 0;
    Codec codec(column);
    // LZ4 has a short match for each number of a dictionary, and takes long to expand them.
    constexpr std::size_t kManyNumbers = 1024;
    if (column.codecs.empty() && column.type.physical() != Physical::kString &&
        entries >= kManyNumbers && dictionary_.size() <= rows) {
      codec.kind = PageCodec::kNone;
      drop_codec(metadata);
    }
    const std::unique_ptr<parquet::PageWriter> pages = parquet::PageWriter::Open(
        stream_, codec.compression(), &metadata, -1, -1, &pool_, false, nullptr, nullptr, true,
        page_index_->GetColumnIndexBuilder(position), page_index_->GetOffsetIndexBuilder(position),
        codec.options);
    if (has_dictionary) {
      chunk.dictionary = {.codec = codec.kind, .count = entries};
      chunk.dictionary.value_bytes = dictionary_.size();
      spotter_.page = &chunk.dictionary;
      pages->WriteDictionaryPage(parquet::DictionaryPage(as_buffer(dictionary_),
                                                         static_cast<int>(chunk.dictionary.count),
                                                         parquet::Encoding::PLAIN));
    }
    BoundsSum sum;
    for (std::size_t first = 0; first < rows; first += kPageRows) {
      PageEntry& page = chunk.pages.emplace_back();
      encode_page(column, codec.kind, chunk.encoding, *pages, page);

      const auto count = static_cast<int>(page.count);
      spotter_.page = &page;
      pages->WriteDataPage(
          parquet::DataPageV2(as_buffer(bytes_), count, static_cast<int>(page.bounds.nulls), count,
                              parquet_encoding(chunk.encoding), static_cast<int>(page.level_bytes),
                              0, static_cast<std::int64_t>(page.level_bytes + page.value_bytes),
                              page.codec != PageCodec::kNone,
                              statistics_of(page.bounds, page.count, column.type), first));
      sum.add(page.bounds, page.count);
    }
    spotter_.page = nullptr;
    metadata.SetStatistics(statistics_of(sum.bounds, rows, column.type));
    pages->Close(has_dictionary, false);
    sums_[position].add(sum.bounds, rows);
  }

  /// Into bytes_.
  void encode_page(const ColumnDefinition& column, PageCodec codec, PageEncoding encoding,
                   parquet::PageWriter& pages, PageEntry& page) {
    const Vector values = encoder_.next_page();
    page.count = values.size;
    page.bounds = bounds_of(values);
    if (table_.is_key(column)) page.first = values.value(0);
    bytes_.clear();
    if (column.type.nullable) encoder_.write_levels(bytes_);
    page.level_bytes = bytes_.size();
    encoder_.write_values(bytes_);
    page.value_bytes = bytes_.size() - page.level_bytes;
    if (codec == PageCodec::kNone) return;
    pages.Compress(*as_buffer(std::span(bytes_).subspan(page.level_bytes)), compressed_.get());
    std::span<const std::uint8_t> stored(compressed_->data(), compressed_->size());
    if (codec == PageCodec::kLz4 && encoding != PageEncoding::kPlain)
      stored = with_fewer_matches(stored, std::span(bytes_).subspan(page.level_bytes));
    // A small gain is not worth the time of every later read, least of all for codes, which are
    // quick to read as they are.
    const bool must_halve = encoding == PageEncoding::kCodes && codec == PageCodec::kLz4;
    if (stored.size() >= page.value_bytes / 8 * (must_halve ? 4 : 7)) return;
    page.codec = codec;
    bytes_.resize(page.level_bytes);
    bytes_.append(stored);
  }

  /// Expanding takes its time for each match, and short ones in noisy bytes save little. A hasty
  /// compression skips most of those.
  std::span<const std::uint8_t> with_fewer_matches(std::span<const std::uint8_t> usual,
                                                   std::span<const std::uint8_t> plain) {
    constexpr int kHaste = 64;
    hasty_.resize(usual.size() + usual.size() / 4);
    const int size = LZ4_compress_fast(
        reinterpret_cast<const char*>(plain.data()), reinterpret_cast<char*>(hasty_.data()),
        static_cast<int>(plain.size()), static_cast<int>(hasty_.size()), kHaste);
    return size > 0 ? std::span(hasty_).first(size) : usual;
  }

  const Definition& table_;
  PartFileMaker maker_;
  PageSpotter spotter_{maker_};
  std::shared_ptr<arrow::io::OutputStream> stream_ = as_arrow_output(spotter_);
  BudgetedPool pool_;
  std::unique_ptr<arrow::ResizableBuffer> compressed_ =
      checked(arrow::AllocateResizableBuffer(0, &pool_));
  parquet::SchemaDescriptor schema_;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  std::unique_ptr<parquet::PageIndexBuilder> page_index_;
  StateWriter index_;
  ChunkEncoder encoder_;
  ChunkEncoder::Bytes dictionary_;
  ChunkEncoder::Bytes bytes_;
  ChunkEncoder::Bytes hasty_;
  std::vector<BoundsSum> sums_;
  std::uint64_t rows_ = 0;
};

PartWriter::PartWriter(const Definition& table, PartFolder& folder, std::size_t largest_blob,
                       const Settings& settings)
    : file_(std::make_unique<File>(table, folder, largest_blob, settings)) {}

PartWriter::~PartWriter() = default;

void PartWriter::write(const Batch& rows, std::span<const std::uint32_t> order,
                       std::size_t row_bytes) {
  const std::size_t group_rows =
      std::clamp<std::size_t>(std::bit_floor(kGroupBytes / (row_bytes + 1)), 1, kGroupRows);
  for (std::size_t first = 0; first < order.size(); first += group_rows)
    file_->write_group(rows, order.subspan(first, std::min(group_rows, order.size() - first)));
}

std::shared_ptr<Part> PartWriter::finish() { return file_->finish(); }

}  // namespace tallystick
