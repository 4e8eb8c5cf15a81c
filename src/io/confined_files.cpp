#include "io/confined_files.h"

#include <algorithm>
#include <filesystem>
#include "base/error.h"
#include "base/text.h"

namespace tallystick {
namespace {

namespace fs = std::filesystem;

class ConfinedFiles final : public FileSystem {
 public:
  ConfinedFiles(std::string folder, FileSystem& files, std::function<void()> permit)
      : folder_(std::move(folder)), files_(files), permit_(std::move(permit)) {}

  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    return files_.open(inside(path));
  }
  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return files_.create(inside(path));
  }
  std::unique_ptr<WritableFile> replace(const std::string& path) override {
    return files_.replace(inside(path));
  }
  std::unique_ptr<WritableFile> append(const std::string& path) override {
    return files_.append(inside(path));
  }
  void remove(const std::string& path) override { files_.remove(inside(path)); }
  bool exists(const std::string& path) override { return files_.exists(inside(path)); }
  std::vector<FolderEntry> list(const std::string& folder) override {
    return files_.list(inside(folder));
  }
  std::string absolute(const std::string& path) override {
    return files_.absolute(fs::path(folder_) / path);
  }

 private:
  /// With no link left in it.
  std::string inside(const std::string& path) {
    permit_();
    std::error_code error;
    const fs::path root = fs::canonical(folder_, error);
    // Without its dots first, since the part after a missing folder is not followed.
    const fs::path real =
        error ? fs::path() : fs::weakly_canonical((root / path).lexically_normal(), error);
    const bool is_below = !error && std::ranges::mismatch(root, real).in1 == root.end();
    // A link that is left leads nowhere, but writing would make its target.
    if (!is_below || path.find('\0') != std::string::npos || fs::is_symlink(real, error))
      fail(ErrorCode::kPathDenied, "{} is not within the server's folder for users' files.",
           excerpt(path));
    return real;
  }

  std::string folder_;
  FileSystem& files_;
  std::function<void()> permit_;
};

}  // namespace

std::unique_ptr<FileSystem> confined_to(const std::string& folder, FileSystem& files,
                                        std::function<void()> permit) {
  return std::make_unique<ConfinedFiles>(folder, files, std::move(permit));
}

}  // namespace tallystick
