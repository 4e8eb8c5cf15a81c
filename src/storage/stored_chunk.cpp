#include "storage/stored_chunk.h"

#include <arrow/buffer.h>
#include <lz4.h>
#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include "base/hash.h"
#include "base/query_context.h"
#include "catalog/part_file.h"
#include "storage/byte_streams.h"

namespace tallystick {
namespace {

/// What makes ChunkReader give values of this physical type.
const parquet::ColumnDescriptor& descriptor_of(const DataType& type) {
  static const auto kAll = [] {
    using parquet::Type;
    std::deque<parquet::ColumnDescriptor> all;
    for (int i = 0; i < 2 * (static_cast<int>(Physical::kString) + 1); ++i) {
      const auto physical = static_cast<Physical>(i / 2);
      const auto bits = static_cast<int>(width_of(physical)) * 8;
      const bool is_integer = physical < Physical::kFloat32;
      const Type::type stored =
          is_integer ? (bits == 64 ? Type::INT64 : Type::INT32)
                     : (bits == 32 ? Type::FLOAT : (bits == 64 ? Type::DOUBLE : Type::BYTE_ARRAY));
      all.emplace_back(
          parquet::schema::PrimitiveNode::Make(
              "value", i % 2 == 1 ? parquet::Repetition::OPTIONAL : parquet::Repetition::REQUIRED,
              is_integer ? parquet::LogicalType::Int(bits, physical >= Physical::kInt8)
                         : parquet::LogicalType::None(),
              stored),
          i % 2, 0);
    }
    return all;
  }();
  return kAll[2 * static_cast<int>(type.physical()) + (type.nullable ? 1 : 0)];
}

class IndexedPages final : public parquet::PageReader {
 public:
  /// Any `entries` stand in for the stored dictionary. With `joins_streams`, pages of narrow
  /// integers come in PLAIN.
  IndexedPages(const Part& part, const ReadableFile& file, ChunkEntry chunk, PageRoom& room,
               std::span<const Code> entries, bool joins_streams)
      : part_(part),
        file_(file),
        chunk_(std::move(chunk)),
        room_(room),
        entries_(entries),
        joins_streams_(joins_streams) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    if (std::exchange(has_dictionary_, false))
      return std::make_shared<parquet::DictionaryPage>(
          entries_.empty() ? load(chunk_.dictionary, chunk_.dictionary.value_bytes)
                           : arrow::Buffer::Wrap(entries_.data(), entries_.size()),
          chunk_.dictionary.count, parquet::Encoding::PLAIN);
    while (next_ < chunk_.pages.size()) {
      const PageEntry& page = chunk_.pages[next_++];
      const auto count = static_cast<int>(page.count);
      if (data_page_filter_ && data_page_filter_({nullptr, count, count})) continue;

      const std::size_t present = page.count - page.bounds.nulls;
      const std::optional narrow =
          joins_streams_ && chunk_.encoding == PageEncoding::kByteStreams && present > 0
              ? NarrowStreams::of(page.bounds, page.value_bytes / present)
              : std::nullopt;
      return std::make_shared<parquet::DataPageV2>(
          narrow ? join(page, *narrow, present) : load(page, page.value_bytes), count,
          page.bounds.nulls, count,
          narrow ? parquet::Encoding::PLAIN : parquet_encoding(chunk_.encoding), page.level_bytes,
          0, page.level_bytes + page.value_bytes);
    }
    return nullptr;
  }

  void set_max_page_header_size(std::uint32_t) override {}

 private:
  static std::uint8_t* bytes_of(Buffer<char>& buffer) {
    return reinterpret_cast<std::uint8_t*>(buffer.data());
  }

  std::shared_ptr<arrow::Buffer> join(const PageEntry& page, const NarrowStreams& narrow,
                                      std::size_t count) {
    const std::shared_ptr<arrow::Buffer> loaded = load(page, narrow.varying * count);
    // The levels end where the values are aligned.
    const std::size_t start = -page.level_bytes % kPaddingBytes;
    room_.joined.clear();
    room_.joined.resize(start + page.level_bytes + page.value_bytes);
    std::uint8_t* const joined = bytes_of(room_.joined) + start;
    std::copy_n(loaded->data(), page.level_bytes, joined);
    narrow.join(loaded->data() + page.level_bytes, count, joined + page.level_bytes);
    return std::make_shared<arrow::Buffer>(joined, page.level_bytes + page.value_bytes);
  }

  /// Of its values, only the first `wanted` bytes may be there.
  std::shared_ptr<arrow::Buffer> load(const PageEntry& page, std::size_t wanted) {
    Buffer<char>& stored = room_.stored;
    stored.clear();
    stored.resize(page.size);
    file_.read(page.offset, stored);
    count_bytes_read(page.size);
    if (stable_hash({stored.data(), stored.size()}) != page.checksum)
      fail(ErrorCode::kDamagedData, "{} is damaged: the checksum of the page at byte {} is wrong.",
           part_.file->place(), page.offset);
    if (page.codec == PageCodec::kNone)
      return std::make_shared<arrow::Buffer>(bytes_of(stored), stored.size());

    Buffer<char>& expanded = room_.expanded;
    expanded.clear();
    expanded.append({stored.data(), page.level_bytes});
    expanded.resize(page.level_bytes + page.value_bytes);
    const auto packed_bytes = static_cast<int>(page.size - page.level_bytes);
    const auto value_bytes = static_cast<int>(page.value_bytes);
    if (page.codec == PageCodec::kLz4) {
      const int done =
          LZ4_decompress_safe_partial(&stored[page.level_bytes], &expanded[page.level_bytes],
                                      packed_bytes, static_cast<int>(wanted), value_bytes);
      if (std::cmp_less(done, wanted))
        fail(ErrorCode::kDamagedData, "{} is damaged: the page at byte {} cannot be expanded.",
             part_.file->place(), page.offset);
    } else {
      if (!room_.zstd) room_.zstd = checked(arrow::util::Codec::Create(arrow::Compression::ZSTD));
      checked(room_.zstd->Decompress(packed_bytes, bytes_of(stored) + page.level_bytes, value_bytes,
                                     bytes_of(expanded) + page.level_bytes));
    }
    return std::make_shared<arrow::Buffer>(bytes_of(expanded), expanded.size());
  }

  const Part& part_;
  const ReadableFile& file_;
  ChunkEntry chunk_;
  PageRoom& room_;
  std::span<const Code> entries_;
  bool joins_streams_;
  bool has_dictionary_ = chunk_.encoding == PageEncoding::kCodes;
  std::size_t next_ = 0;
};

}  // namespace

void StoredChunk::open(const Part& part, const ReadableFile& file, std::size_t group,
                       const Part::StoredColumn& column) {
  const PartIndex::Group& own = PartIndex::of(part)->groups[group];
  const ChunkEntry chunk = PartIndex::chunk(own, &column - part.columns.data());
  const auto open_as = [&](const DataType& type, std::span<const Code> entries = {}) {
    reader_.open(std::make_unique<IndexedPages>(part, file, chunk, room_, entries, uses_simd_),
                 descriptor_of(type));
  };
  codes_ = {};
  if (dictionary_ == nullptr) return open_as(column.type);

  const bool has_entries = chunk.encoding == PageEncoding::kCodes;
  const std::size_t size = has_entries ? chunk.dictionary.count : own.rows;
  const std::span<const Code> translation =
      dictionary_->translation(part, group, size, [&](Code* codes) {
        open_as(column.type);
        Vector strings;
        for (std::size_t done = 0; done < size; done += strings.size) {
          const std::size_t most = std::min(size - done, kBatchRows);
          strings = reader_.read(std::min(most, reader_.rows_ahead()));
          if (has_entries) strings = strings.entries().slice(0, size);
          dictionary_->encode(strings, codes + done);
        }
      });
  if (!has_entries) {
    codes_ = translation;
    return;
  }
  DataType type = TypeId::kUInt32;
  type.nullable = column.type.nullable;
  open_as(type, translation);
}

Vector StoredChunk::read(std::size_t rows) {
  if (!codes_.empty())
    return {Physical::kUInt32, rows, std::exchange(codes_, codes_.subspan(rows)).data()};
  Vector vector = reader_.read(rows);
  if (dictionary_ == nullptr) return vector;
  static_assert(TableDictionary::kNull == 0, "That lies under the reader's NULL.");
  vector.nulls = nullptr;
  return vector;
}

void StoredChunk::skip(std::size_t rows) {
  codes_.empty() ? reader_.skip(rows) : void(codes_ = codes_.subspan(rows));
}

}  // namespace tallystick
