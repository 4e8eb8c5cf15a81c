// Preloaded into the program, it counts the calls on the files below a folder, and spoils one.
//
//   FAULT_FOLDER  that folder, as an absolute path
//   FAULT_AT      the number of the call. The file FAULT_NOTES/struck says that it was reached
//   FAULT_KIND    "error": it fails. "full": it and all later writes fail. "power": the process
//   ends FAULT_NOTES   for "power", gets what has been synced: a copy of each file under its
//   inode's number,
//                 and for each folder a list of its names

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>

namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value != nullptr ? value : "";
}

thread_local bool is_noting = false;

std::string path_of(int descriptor) {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool is_watched(const std::string& path) {
  static const std::string kFolder = variable("FAULT_FOLDER");
  return !is_noting && !kFolder.empty() && !path.empty() &&
         fs::absolute(path).string().starts_with(kFolder);
}

/// A link keeps the number from being used again.
std::string pinned(const fs::path& file) {
  struct stat status{};
  if (lstat(file.c_str(), &status) != 0) return "";
  const std::string number = std::to_string(status.st_ino);
  std::error_code ignored;
  fs::create_hard_link(file, variable("FAULT_NOTES") + "/pin-" + number, ignored);
  return number;
}

/// The process must not end in the middle of a note.
std::mutex notes_mutex;

void note_synced(const fs::path& path) {
  const std::scoped_lock lock(notes_mutex);
  is_noting = true;
  const std::string note = variable("FAULT_NOTES") + '/' + pinned(path);
  std::error_code ignored;
  if (fs::is_directory(path)) {
    std::ofstream list(note);
    for (const fs::directory_entry& entry : fs::directory_iterator(path))
      list << (entry.is_directory(ignored) ? "folder " : "file ") << pinned(entry) << ' '
           << entry.path().filename().string() << '\n';
  } else {
    fs::copy_file(path, note, fs::copy_options::overwrite_existing, ignored);
  }
  is_noting = false;
}

bool loses_power() { return variable("FAULT_KIND") == "power"; }

/// Sets errno if so.
bool fails(const std::string& path, bool needs_room = false) {
  static std::atomic<long> calls = 0;
  static const bool kIsFull = variable("FAULT_KIND") == "full";
  if (!is_watched(path) || (kIsFull && !needs_room)) return false;
  static const long kAt = std::stol(variable("FAULT_AT"));
  const long number = ++calls;
  if (number < kAt || (number > kAt && !kIsFull)) return false;
  const std::scoped_lock lock(notes_mutex);
  syscall(SYS_close, syscall(SYS_openat, AT_FDCWD, (variable("FAULT_NOTES") + "/struck").c_str(),
                             O_CREAT | O_WRONLY, 0666));
  if (loses_power()) _exit(9);
  errno = kIsFull ? ENOSPC : EIO;
  return true;
}

int sync_file(int descriptor) {
  const std::string path = path_of(descriptor);
  if (fails(path)) return -1;
  if (is_watched(path) && loses_power()) note_synced(path);
  return 0;
}

int open_file(const char* path, int flags, va_list rest) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
  return fails(path) ? -1 : static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

/// A failed read changes nothing on the disk, so a loss of power there is one at the next call.
bool read_fails(int descriptor) { return !loses_power() && fails(path_of(descriptor)); }

[[gnu::constructor]] void note_start() {
  if (!loses_power()) return;
  note_synced(variable("FAULT_FOLDER"));
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(variable("FAULT_FOLDER")))
    note_synced(entry);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_file(path, flags, rest);
  va_end(rest);
  return descriptor;
}
[[gnu::alias("open")]] int open64(const char* path, int flags, ...);

ssize_t pread(int file, void* bytes, size_t size, off_t at) {
  return read_fails(file) ? -1 : syscall(SYS_pread64, file, bytes, size, at);
}
ssize_t pread64(int file, void* bytes, size_t size, off_t at) {
  return pread(file, bytes, size, at);
}
ssize_t write(int file, const void* bytes, size_t size) {
  return fails(path_of(file), true) ? -1 : syscall(SYS_write, file, bytes, size);
}
ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  return fails(path_of(file), true) ? -1 : syscall(SYS_pwrite64, file, bytes, size, at);
}
ssize_t pwrite64(int file, const void* bytes, size_t size, off_t at) {
  return pwrite(file, bytes, size, at);
}
int fsync(int file) { return sync_file(file); }
int fdatasync(int file) { return sync_file(file); }
int ftruncate(int file, off_t size) {
  return fails(path_of(file)) ? -1 : static_cast<int>(syscall(SYS_ftruncate, file, size));
}
int ftruncate64(int file, off_t size) { return ftruncate(file, size); }
int link(const char* from, const char* to) {
  return fails(to) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
int rename(const char* from, const char* to) {
  return fails(to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
int unlink(const char* path) { return fails(path) ? -1 : unlinkat(AT_FDCWD, path, 0); }
int mkdir(const char* path, mode_t mode) {
  return fails(path, true) ? -1 : mkdirat(AT_FDCWD, path, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
