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

std::string_view fill_from(const Input& input, std::span<char> out) {
  std::size_t filled = 0;
  for (std::size_t count = 1; count > 0 && filled < out.size(); filled += count)
    count = input(out.subspan(filled));
  return {out.data(), filled};
}

Input input_from(const ReadableFile& file) {
  return [&file, offset = std::uint64_t{0}](std::span<char> out) mutable {
    out = out.first(std::min<std::uint64_t>(out.size(), file.size() - offset));
    file.read(std::exchange(offset, offset + out.size()), out);
    return out.size();
  };
}

Input input_after(std::string_view start, Input rest) {
  return [start, rest = std::move(rest)](std::span<char> out) mutable {
    if (start.empty()) return rest(out);
    const std::size_t count = start.copy(out.data(), out.size());
    start.remove_prefix(count);
    return count;
  };
}

std::unique_ptr<ReadableFiles> hold_text(std::string text) {
  const auto held = std::make_shared<const std::string>(std::move(text));
  return std::make_unique<HeldData>(held->size(),
                                    [held](std::uint64_t offset, std::span<char> out) {
                                      std::copy_n(held->data() + offset, out.size(), out.begin());
                                    });
}

std::unique_ptr<ReadableFiles> hold_input(const Input& input, const std::string& folder) {
  Buffer<char> piece(1 << 18);
  const std::string_view start = fill_from(input, piece);
  if (start.size() < piece.size()) return hold_text(std::string(start));
  const auto file = std::make_shared<TemporaryFile>(folder);
  std::uint64_t size = file->append(start).size;
  while (const std::size_t count = input(piece)) {
    check_cancelled();
    size += file->append({piece.data(), count}).size;
  }
  return std::make_unique<HeldData>(size, [file](std::uint64_t offset, std::span<char> out) {
    file->read({offset, out.size()}, out.data());
  });
}

}  // namespace tallystick
