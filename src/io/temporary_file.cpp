#include "io/temporary_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace tallystick {
namespace {

/// Not /tmp, which often lies in memory.
std::string default_folder() {
  const char* given = std::getenv("TMPDIR");
  return given != nullptr && *given != '\0' ? given : "/var/tmp";
}

}  // namespace

TemporaryFile::TemporaryFile(const std::string& folder)
    : folder_(folder.empty() ? default_folder() : folder) {
  std::string path = folder_ + "/tallystick-XXXXXX";
  descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_to("create");
  ::unlink(path.c_str());
}

TemporaryFile::~TemporaryFile() { ::close(descriptor_); }

void TemporaryFile::fail_to(std::string_view verb) const {
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::kNotEnoughSpace,
       "Cannot {} a temporary file in {}: {}. Point tmp_path at a folder with room. A query that "
       "spills to disk needs less of it with a higher max_memory_usage.",
       verb, printable(folder_), reason);
}

TemporaryFile::Extent TemporaryFile::append(std::span<const char> bytes) {
  for (std::span<const char> rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail_to("write");
    if (written > 0) rest = rest.subspan(written);
  }
  return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

void TemporaryFile::read(Extent extent, char* out) const {
  for (std::uint64_t done = 0; done < extent.size;) {
    const ssize_t count = ::pread(descriptor_, out + done, extent.size - done,
                                  static_cast<off_t>(extent.offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) fail_to("read");
    if (count > 0) done += count;
  }
}

}  // namespace tallystick
