#pragma once

#include <arrow/util/compression.h>
#include <parquet/types.h>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include "formats/parquet/chunk_reader.h"
#include "storage/part_index.h"
#include "storage/table_dictionary.h"

namespace tallystick {

[[nodiscard]] constexpr parquet::Encoding::type parquet_encoding(PageEncoding encoding) {
  return std::array{parquet::Encoding::PLAIN, parquet::Encoding::RLE_DICTIONARY,
                    parquet::Encoding::BYTE_STREAM_SPLIT}[static_cast<int>(encoding)];
}

/// Kept from one chunk to the next.
struct PageRoom {
  Buffer<char> stored;
  Buffer<char> expanded;
  Buffer<char> joined;
  std::unique_ptr<arrow::util::Codec> zstd;
};

/// Reads one column of a part, a row group at a time. Its methods are those of ChunkReader.
class StoredChunk {
 public:
  /// With a dictionary, its values are that one's codes.
  StoredChunk(const Settings& settings, TableDictionary* dictionary)
      : reader_(settings), dictionary_(dictionary), uses_simd_(settings.use_simd_decoding) {}

  /// The part and its file must last while the chunk is read.
  void open(const Part& part, const ReadableFile& file, std::size_t group,
            const Part::StoredColumn& column);
  [[nodiscard]] std::size_t rows_ahead() {
    return codes_.empty() ? reader_.rows_ahead() : codes_.size();
  }
  [[nodiscard]] Vector read(std::size_t rows);
  void skip(std::size_t rows);

 private:
  PageRoom room_;
  ChunkReader reader_;
  TableDictionary* dictionary_;
  bool uses_simd_;
  std::span<const Code> codes_;  ///< Of the rows ahead, if no pages need to be read.
};

}  // namespace tallystick
