#include "io/held_data.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/query_context.h"
#include "io/temporary_file.h"

namespace tallystick {

namespace {

class HeldData final : public ReadableFiles, public ReadableFile {
 public:
  using Read = std::function<void(std::uint64_t offset, std::span<char> out)>;

  HeldData(std::uint64_t size, Read read) : size_(size), read_(std::move(read)) {}

  std::unique_ptr<ReadableFile> open(const std::string&) override {
    return std::make_unique<HeldData>(*this);
  }
  std::string absolute(const std::string& path) override { return path; }

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] std::uint64_t version() const override { return 0; }
  void read(std::uint64_t offset, std::span<char> out) const override {
    if (offset > size_ || out.size() > size_ - offset)
      fail(ErrorCode::kIncorrectData, "The data is cut short at byte {}.", size_);
    read_(offset, out);
  }

 private:
  std::uint64_t size_;
  Read read_;
};

}  // namespace

std::unique_ptr<ReadableFiles> hold_text(std::string text) {
  const auto held = std::make_shared<const std::string>(std::move(text));
  return std::make_unique<HeldData>(held->size(),
                                    [held](std::uint64_t offset, std::span<char> out) {
                                      std::copy_n(held->data() + offset, out.size(), out.begin());
                                    });
}

std::unique_ptr<ReadableFiles> hold_input(const Input& input, const std::string& folder) {
  const auto file = std::make_shared<TemporaryFile>(folder);
  std::uint64_t size = 0;
  Buffer<char> piece(1 << 18);
  while (const std::size_t count = input(piece)) {
    check_cancelled();
    size += file->append({piece.data(), count}).size;
  }
  return std::make_unique<HeldData>(size, [file](std::uint64_t offset, std::span<char> out) {
    file->read({offset, out.size()}, out.data());
  });
}

}  // namespace tallystick
