#include "clickhouse/frames.h"

#include <lz4.h>
#include <zstd.h>
#include <cstring>
#include "base/error.h"
#include "functions/string_hashes.h"

namespace tallystick {
namespace {

enum class Method : std::uint8_t { kNone = 0x02, kLz4 = 0x82, kZstd = 0x90 };

using Checksum = std::array<std::uint64_t, 2>;

struct [[gnu::packed]] Head {
  Method method;
  std::uint32_t size;  ///< With this head.
  std::uint32_t plain_size;
};

constexpr std::size_t kDataOffset = sizeof(Checksum) + sizeof(Head);

class FrameWriter final : public WritableFile {
 public:
  explicit FrameWriter(std::unique_ptr<WritableFile> next) : next_(std::move(next)) {}

  void write(std::string_view bytes) override {
    constexpr std::size_t kPlainBytes = 1 << 20;
    for (std::size_t at = 0; at < bytes.size(); at += kPlainBytes)
      write_frame(bytes.substr(at, kPlainBytes));
  }
  void commit() override { next_->commit(); }

 private:
  void write_frame(std::string_view plain) {
    const int room = LZ4_compressBound(static_cast<int>(plain.size()));
    frame_.resize(kDataOffset + room);
    const int size = LZ4_compress_default(plain.data(), &frame_[kDataOffset],
                                          static_cast<int>(plain.size()), room);
    frame_.resize(kDataOffset + size);
    const Head head{Method::kLz4, static_cast<std::uint32_t>(sizeof(Head) + size),
                    static_cast<std::uint32_t>(plain.size())};
    std::memcpy(&frame_[sizeof(Checksum)], &head, sizeof(head));
    const Checksum checksum = wide_city_hash(std::string_view(frame_).substr(sizeof(Checksum)));
    std::memcpy(frame_.data(), &checksum, sizeof(checksum));
    next_->write(frame_);
  }

  std::unique_ptr<WritableFile> next_;
  std::string frame_;
};

class FrameReader {
 public:
  explicit FrameReader(Input frames) : frames_(std::move(frames)) {}

  std::size_t operator()(std::span<char> out) {
    while (given_ == plain_.size()) {
      if (!read_frame()) return 0;
    }
    const std::size_t count = plain_.copy(out.data(), out.size(), given_);
    given_ += count;
    return count;
  }

 private:
  static void require(bool holds, std::string_view otherwise) {
    if (!holds)
      fail(ErrorCode::kIncorrectData, "decompress=1 is given, but a frame of the body {}.",
           otherwise);
  }

  bool read_frame() {
    constexpr std::size_t kMostBytes = 64 << 20;
    frame_.resize(kDataOffset);
    const std::size_t count = fill_from(frames_, frame_).size();
    if (count == 0) return false;
    require(count == kDataOffset, "is cut short");
    Checksum checksum;
    Head head{.method = Method::kNone};
    std::memcpy(&checksum, frame_.data(), sizeof(checksum));
    std::memcpy(&head, &frame_[sizeof(checksum)], sizeof(head));
    require(
        head.method == Method::kNone || head.method == Method::kLz4 || head.method == Method::kZstd,
        "has an unknown method");
    require(head.size >= sizeof(Head) && head.size <= kMostBytes && head.plain_size <= kMostBytes,
            "is larger than 64 MiB");
    frame_.resize(sizeof(Checksum) + head.size);
    const std::string_view data = fill_from(frames_, std::span(frame_).subspan(kDataOffset));
    require(data.size() == head.size - sizeof(Head), "is cut short");
    require(checksum == wide_city_hash(std::string_view(frame_).substr(sizeof(Checksum))),
            "has a wrong checksum");
    plain_.resize(head.plain_size);
    given_ = 0;
    require(expand(head.method, data) == plain_.size(), "is damaged");
    return true;
  }

  /// Returns the size of the result, or some other number if there is none.
  std::size_t expand(Method method, std::string_view data) {
    if (method == Method::kZstd)
      return ZSTD_decompress(plain_.data(), plain_.size(), data.data(), data.size());
    if (method == Method::kLz4)
      return LZ4_decompress_safe(data.data(), plain_.data(), static_cast<int>(data.size()),
                                 static_cast<int>(plain_.size()));
    data.copy(plain_.data(), plain_.size());
    return data.size();
  }

  Input frames_;
  std::string frame_;
  std::string plain_;
  std::size_t given_ = 0;
};

}  // namespace

std::unique_ptr<WritableFile> with_frames(std::unique_ptr<WritableFile> next) {
  return std::make_unique<FrameWriter>(std::move(next));
}

Input from_frames(Input frames) {
  return [reader = std::make_shared<FrameReader>(std::move(frames))](std::span<char> out) {
    return (*reader)(out);
  };
}

}  // namespace tallystick
