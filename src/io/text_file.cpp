#include "io/text_file.h"

#include <simdutf.h>

#include <algorithm>
#include <array>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

namespace tallystick {
namespace {

class FileAfterMark final : public ReadableFile {
 public:
  FileAfterMark(std::unique_ptr<ReadableFile> file, std::size_t mark)
      : file_(std::move(file)), mark_(mark) {}

  [[nodiscard]] std::uint64_t size() const override { return file_->size() - mark_; }
  [[nodiscard]] std::uint64_t version() const override { return file_->version(); }
  void read(std::uint64_t offset, std::span<char> out) const override {
    file_->read(offset + mark_, out);
  }

 private:
  std::unique_ptr<ReadableFile> file_;
  std::size_t mark_;
};

class Utf16File final : public ReadableFile {
 public:
  Utf16File(const ReadableFile& file, bool is_big_endian, const std::string& path)
      : version_(file.version()) {
    Buffer<char16_t> units(file.size() / 2);
    file.read(0, {reinterpret_cast<char*>(units.data()), units.size() * 2});
    if (is_big_endian) simdutf::change_endianness_utf16(units.data(), units.size(), units.data());
    const simdutf::result check = simdutf::validate_utf16le_with_errors(units.data(), units.size());
    if (check.error != simdutf::SUCCESS || file.size() % 2 != 0) {
      fail(ErrorCode::kIncorrectData, "{}, byte {}: the UTF-16 text is damaged or cut short.",
           printable(path), 2 + check.count * 2);
    }
    text_.resize(simdutf::utf8_length_from_utf16le(units.data(), units.size()));
    text_.resize(simdutf::convert_valid_utf16le_to_utf8(units.data(), units.size(), text_.data()));
  }

  [[nodiscard]] std::uint64_t size() const override { return text_.size(); }
  [[nodiscard]] std::uint64_t version() const override { return version_; }
  void read(std::uint64_t offset, std::span<char> out) const override {
    expect(offset + out.size() <= text_.size());
    std::copy_n(text_.data() + offset, out.size(), out.data());
  }

 private:
  std::uint64_t version_;
  Buffer<char> text_;
};

}  // namespace

std::unique_ptr<ReadableFile> open_text(ReadableFiles& files, const std::string& path) {
  std::unique_ptr<ReadableFile> file = files.open(path);
  std::array<char, 4> start{};
  const std::size_t length = std::min<std::uint64_t>(start.size(), file->size());
  file->read(0, {start.data(), length});
  const simdutf::encoding_type encoding = simdutf::BOM::check_bom(start.data(), length);
  file = std::make_unique<FileAfterMark>(std::move(file), simdutf::BOM::bom_byte_size(encoding));
  if (encoding != simdutf::UTF16_LE && encoding != simdutf::UTF16_BE) return file;
  return std::make_unique<Utf16File>(*file, encoding == simdutf::UTF16_BE, path);
}

bool is_converted(const ReadableFile& text) {
  return dynamic_cast<const Utf16File*>(&text) != nullptr;
}

}  // namespace tallystick
