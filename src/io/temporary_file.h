#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tallystick {

/// Room on disk for one thread to write and any to read. It has no name, so nothing is left
/// behind however the process ends.
class TemporaryFile {
 public:
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  /// In `folder`, or if that is empty in TMPDIR or /var/tmp.
  explicit TemporaryFile(const std::string& folder);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] Extent append(std::span<const char> bytes);
  void read(Extent extent, char* out) const;

 private:
  [[noreturn]] void fail_to(std::string_view verb) const;

  std::string folder_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace tallystick
