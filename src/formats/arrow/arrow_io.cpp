#include "formats/arrow/arrow_io.h"

#include <arrow/buffer.h>
#include <arrow/result.h>

#include <arrow/util/future.h>
#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {
namespace {

/// Enough to make a system call cheap, and few enough to stay in the cache until they are decoded.
constexpr std::size_t kReadAheadBytes = 96 << 10;

/// The methods that Arrow demands of every stream.
template <typename Interface>
class Positioned : public Interface {
 public:
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return position_; }

 protected:
  int64_t position_ = 0;
};

class WholeFile final : public Positioned<arrow::io::RandomAccessFile> {
 public:
  explicit WholeFile(const ReadableFile& file)
      : file_(file), size_(static_cast<int64_t>(file.size())) {}

  arrow::Result<int64_t> GetSize() override { return size_; }

  /// Not on Arrow's threads, which know nothing of the budget, and would not survive an error.
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(const arrow::io::IOContext&,
                                                          int64_t position, int64_t bytes,
                                                          bool may_be_short) override {
    return ReadAt(position, bytes, may_be_short);
  }
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(const arrow::io::IOContext&,
                                                          int64_t position,
                                                          int64_t bytes) override {
    return ReadAt(position, bytes);
  }
  arrow::Status Seek(int64_t position) override {
    position_ = std::clamp<int64_t>(position, 0, size_);
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Read(int64_t bytes, void* out) override {
    bytes = std::min(bytes, size_ - position_);
    file_.read(position_, {static_cast<char*>(out), static_cast<std::size_t>(bytes)});
    position_ += bytes;
    return bytes;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override {
    bytes = std::min(bytes, size_ - position_);
    const Reservation reservation(bytes);
    std::string text(bytes, '\0');
    ARROW_RETURN_NOT_OK(Read(bytes, text.data()));
    return arrow::Buffer::FromString(std::move(text));
  }

 private:
  const ReadableFile& file_;
  int64_t size_;
};

class WindowedStream final : public Positioned<arrow::io::InputStream> {
 public:
  WindowedStream(const ReadableFile& file, std::uint64_t begin, std::uint64_t end,
                 StreamWindow& window)
      : file_(file),
        unread_(begin),
        end_(end),
        window_(window.bytes),
        skips_next_(window.skips_next) {
    skips_next_ = false;
    window_.resize(0);
  }

  arrow::Result<std::string_view> Peek(int64_t bytes) override { return peek(bytes); }
  arrow::Result<int64_t> Read(int64_t bytes, void* out) override {
    const std::string_view text = take(bytes);
    std::ranges::copy(text, static_cast<char*>(out));
    return text.size();
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override {
    if (std::exchange(skips_next_, false)) skip(std::exchange(bytes, 0));
    return std::make_shared<arrow::Buffer>(take(bytes));
  }

 private:
  void skip(std::size_t bytes) {
    const std::size_t held = std::min(bytes, window_.size() - used_);
    used_ += held;
    unread_ += std::min<std::uint64_t>(bytes - held, end_ - unread_);
    position_ += static_cast<int64_t>(bytes);
    has_jumped_ = held < bytes;
  }

  std::string_view peek(std::size_t bytes) {
    const std::size_t held = window_.size() - used_;
    if (held < bytes && unread_ < end_) {
      const std::size_t added = std::min<std::uint64_t>(
          bytes - held + (std::exchange(has_jumped_, false) ? 0 : kReadAheadBytes), end_ - unread_);
      std::memmove(window_.data(), &window_[used_], held);
      window_.resize(held);
      window_.resize(held + added);
      file_.read(unread_, {&window_[held], added});
      count_bytes_read(added);
      unread_ += added;
      used_ = 0;
    }
    return {&window_[used_], std::min(bytes, window_.size() - used_)};
  }

  std::string_view take(std::size_t bytes) {
    const std::string_view text = peek(bytes);
    used_ += text.size();
    position_ += static_cast<int64_t>(text.size());
    return text;
  }

  const ReadableFile& file_;
  std::uint64_t unread_;
  std::uint64_t end_;
  Buffer<char>& window_;
  bool& skips_next_;
  bool has_jumped_ = false;  ///< The next page may be skipped too, so only its header is read.
  std::size_t used_ = 0;
};

class OutputStream final : public Positioned<arrow::io::OutputStream> {
 public:
  explicit OutputStream(Output& output) : output_(output) {}

  arrow::Status Write(const void* data, int64_t bytes) override {
    if (!is_closed_)
      output_.write({static_cast<const char*>(data), static_cast<std::size_t>(bytes)});
    position_ += bytes;
    return arrow::Status::OK();
  }
  arrow::Status Close() override {
    is_closed_ = true;
    return arrow::Status::OK();
  }

 private:
  Output& output_;
  bool is_closed_ = false;
};

}  // namespace

arrow::Status BudgetedPool::Allocate(int64_t size, int64_t, uint8_t** out) {
  Allocation memory(size);
  *out = static_cast<uint8_t*>(memory.data());
  held_.emplace(*out, std::move(memory));
  held_bytes_ += size;
  total_bytes_ += size;
  ++allocation_count_;
  return arrow::Status::OK();
}

arrow::Status BudgetedPool::Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                                       uint8_t** memory) {
  uint8_t* old = *memory;
  ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, memory));
  std::copy_n(old, std::min(old_size, new_size), *memory);
  Free(old, old_size, alignment);
  return arrow::Status::OK();
}

void BudgetedPool::Free(uint8_t* memory, int64_t size, int64_t) {
  held_.erase(memory);
  held_bytes_ -= size;
}

void check(const arrow::Status& status) {
  if (!status.ok()) fail(ErrorCode::kIncorrectData, "{}", printable(status.message()));
}

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(const ReadableFile& file) {
  return std::make_shared<WholeFile>(file);
}

std::shared_ptr<arrow::io::InputStream> as_arrow_stream(const ReadableFile& file,
                                                        std::uint64_t begin, std::uint64_t end,
                                                        StreamWindow& window) {
  return std::make_shared<WindowedStream>(file, begin, end, window);
}

std::shared_ptr<arrow::io::OutputStream> as_arrow_output(Output& output) {
  return std::make_shared<OutputStream>(output);
}

}  // namespace tallystick
