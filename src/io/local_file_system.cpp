#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "base/error.h"
#include "base/hash.h"
#include "base/query_context.h"
#include "base/text.h"
#include "io/file_system.h"

namespace tallystick {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_call(ErrorCode code, std::string_view verb, std::string_view path) {
  const std::string reason = std::generic_category().message(errno);
  fail(code, "Cannot {} {}: {}.", verb, printable(path), reason);
}

class Descriptor {
 public:
  /// Errors are about `name`, the path that the user knows.
  Descriptor(const std::string& path, int flags, const std::string& name)
      : number_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
    if (number_ < 0) {
      fail_call(errno == ENOENT ? ErrorCode::kFileDoesNotExist : ErrorCode::kCannotOpenFile, "open",
                name);
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number_); }

  [[nodiscard]] int number() const { return number_; }

  [[nodiscard]] struct stat regular_file_status(const std::string& name) const {
    struct stat status{};
    if (::fstat(number_, &status) != 0) fail_call(ErrorCode::kCannotOpenFile, "inspect", name);
    if (S_ISDIR(status.st_mode)) {
      fail(ErrorCode::kCannotOpenFile, "{0} is a folder. Name its files, as in '{0}/*.parquet'.",
           printable(name.ends_with('/') ? name.substr(0, name.size() - 1) : name));
    }
    if (!S_ISREG(status.st_mode)) {
      fail(ErrorCode::kCannotOpenFile,
           "{} is not a regular file. Save it to one first. Only INSERT ... FORMAT reads a pipe, "
           "on standard input.",
           printable(name));
    }
    return status;
  }

 private:
  int number_;
};

/// Makes the entry of `path` in its folder last.
void sync_name(const std::string& path) {
  const Descriptor folder(fs::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY, path);
  if (::fsync(folder.number()) != 0 && errno != EINVAL)
    fail_call(ErrorCode::kCannotWriteFile, "write", path);
}

/// It reads with pread, because a mapped file kills the process when someone truncates it.
class LocalReadableFile final : public ReadableFile {
 public:
  explicit LocalReadableFile(const std::string& path)
      : path_(path),
        descriptor_(path, O_RDONLY, path),
        status_(descriptor_.regular_file_status(path)) {}

  [[nodiscard]] std::uint64_t size() const override { return status_.st_size; }

  [[nodiscard]] std::uint64_t version() const override {
    return stable_hash(fmt::format("{}.{} {} {}", status_.st_mtim.tv_sec, status_.st_mtim.tv_nsec,
                                   size(), status_.st_ino));
  }

  void read(std::uint64_t offset, std::span<char> out) const override {
    while (!out.empty()) {
      const auto start = std::chrono::steady_clock::now();
      const ssize_t got =
          ::pread(descriptor_.number(), out.data(), out.size(), static_cast<off_t>(offset));
      count_read_wait(std::chrono::steady_clock::now() - start);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) fail_call(ErrorCode::kCannotReadFile, "read", path_);
      if (got == 0) {
        fail(ErrorCode::kCannotReadFile, "{} ends at byte {}: it was cut short while being read.",
             printable(path_), offset);
      }
      offset += got;
      out = out.subspan(got);
    }
  }

 private:
  std::string path_;
  Descriptor descriptor_;
  struct stat status_;
};

/// Writes a hidden file beside the target, and renames it.
class ReplacingFile final : public WritableFile {
 public:
  ReplacingFile(const std::string& path, bool must_be_new)
      : path_(path),
        must_be_new_(must_be_new),
        temporary_(fs::path(path).replace_filename(
            fmt::format(".tallystick-{}-{:x}.part", ::getpid(), std::random_device()()))),
        descriptor_(temporary_, O_WRONLY | O_CREAT | O_EXCL, path) {}
  ~ReplacingFile() override { ::unlink(temporary_.c_str()); }

  void write(std::string_view bytes) override { write_fully(descriptor_.number(), bytes, path_); }

  void commit() override {
    struct stat old{};
    if (::stat(path_.c_str(), &old) == 0) ::fchmod(descriptor_.number(), old.st_mode & 0777);
    if (::fsync(descriptor_.number()) != 0) fail_call(ErrorCode::kCannotWriteFile, "write", path_);
    // Making a link fails if the name is taken. Where there are no links, renaming has to do.
    if (!must_be_new_ || ::link(temporary_.c_str(), path_.c_str()) != 0) {
      if (must_be_new_ && errno == EEXIST) {
        fail(ErrorCode::kCannotWriteFile,
             "{} was made by someone else meanwhile. Nothing was written.", printable(path_));
      }
      if (::rename(temporary_.c_str(), path_.c_str()) != 0)
        fail_call(ErrorCode::kCannotWriteFile, "write", path_);
    }
    try {
      sync_name(path_);
    } catch (const Error&) {
      if (must_be_new_) ::unlink(path_.c_str());
      throw;
    }
  }

 private:
  std::string path_;
  bool must_be_new_;
  std::string temporary_;
  Descriptor descriptor_;
};

class AppendingFile final : public WritableFile {
 public:
  explicit AppendingFile(const std::string& path)
      : path_(path), descriptor_(path, O_WRONLY | O_APPEND | O_CREAT, path) {
    // Taking back our rows would take another writer's too.
    if (::flock(descriptor_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      fail(ErrorCode::kCannotWriteFile, "Another query is appending to {}.", printable(path));
    }
    kept_size_ = descriptor_.regular_file_status(path).st_size;
  }
  ~AppendingFile() override {
    if (committed_) return;
    [[maybe_unused]] const int nothing_more_to_try = ::ftruncate(descriptor_.number(), kept_size_);
  }

  void write(std::string_view bytes) override { write_fully(descriptor_.number(), bytes, path_); }

  void commit() override {
    if (::fsync(descriptor_.number()) != 0) fail_call(ErrorCode::kCannotWriteFile, "write", path_);
    committed_ = true;
  }

 private:
  std::string path_;
  Descriptor descriptor_;
  off_t kept_size_ = 0;
  bool committed_ = false;
};

/// Where writing to `path` lands, links followed. It makes the folders above.
std::string prepare_target(const std::string& path) {
  std::error_code ignored;  // Opening the file reports it.
  make_folder(fs::path(path).parent_path());
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    fail(ErrorCode::kCannotWriteFile, "{} is not a regular file.", printable(path));
  }
  return fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored).string() : path;
}

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    return std::make_unique<LocalReadableFile>(path);
  }
  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return std::make_unique<ReplacingFile>(prepare_target(path), true);
  }
  std::unique_ptr<WritableFile> replace(const std::string& path) override {
    return std::make_unique<ReplacingFile>(prepare_target(path), false);
  }
  std::unique_ptr<WritableFile> append(const std::string& path) override {
    return std::make_unique<AppendingFile>(prepare_target(path));
  }
  void remove(const std::string& path) override { ::unlink(path.c_str()); }

  bool exists(const std::string& path) override {
    std::error_code error;
    return fs::exists(path, error) || error == std::errc::permission_denied;
  }

  std::vector<FolderEntry> list(const std::string& folder) override {
    std::vector<FolderEntry> entries;
    std::error_code error;
    for (fs::directory_iterator at(folder.empty() ? "." : folder, error), end; at != end;
         at.increment(error)) {
      std::error_code broken_link;  // It then counts as a file, and opening it reports it.
      entries.push_back(
          {at->path().filename(), at->is_directory(broken_link), at->is_symlink(broken_link)});
    }
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory) {
      fail(ErrorCode::kCannotOpenFile, "Cannot list {}: {}.", printable(folder), error.message());
    }
    return entries;
  }

  std::string absolute(const std::string& path) override {
    return fs::absolute(path).lexically_normal();
  }
};

}  // namespace

std::unique_ptr<FileSystem> make_local_file_system() { return std::make_unique<LocalFileSystem>(); }

void make_folder(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || fs::is_directory(path, ignored)) return;
  const fs::path folder =
      fs::path(path).has_filename() ? fs::path(path) : fs::path(path).parent_path();
  make_folder(folder.parent_path());
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST)
    fail_call(ErrorCode::kCannotOpenFile, "make the folder", path);
  sync_name(folder);
}

std::shared_ptr<void> lock_folder(const std::string& path) {
  auto folder = std::make_shared<Descriptor>(path, O_RDONLY | O_DIRECTORY, path);
  if (::flock(folder->number(), LOCK_EX | LOCK_NB) == 0) return folder;
  if (errno != EWOULDBLOCK) fail_call(ErrorCode::kCannotOpenFile, "lock", path);
  return nullptr;
}

void write_fully(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0)
      fail_call(errno == ENOSPC ? ErrorCode::kNotEnoughSpace : ErrorCode::kCannotWriteFile, "write",
                name);
    bytes.remove_prefix(written);
  }
}

}  // namespace tallystick
