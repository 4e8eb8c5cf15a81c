#include "io/remote_objects.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <exception>
#include <optional>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/query_context.h"
#include "base/text.h"
#include "io/temporary_file.h"

namespace tallystick {
namespace {

/// A smaller request would be no faster. It is also what Arrow reads of a file's end for its
/// footer.
constexpr std::uint64_t kLeastWindow = 64 << 10;
constexpr std::size_t kLargestWindow = 8 << 20;
constexpr std::size_t kMostKeptBytes = 128 << 20;
/// Enough for a byte order mark or a format's, which are read at each opening.
constexpr std::size_t kStartBytes = 8;

Headers range_header(ByteRange range) {
  return {{"range", fmt::format("bytes={}-{}", range.offset, range.offset + range.size - 1)}};
}

/// The number after the last of `mark`, as in "bytes 0-9/1234".
std::optional<std::uint64_t> number_after(char mark, const std::string& text) {
  std::uint64_t number = 0;
  const std::size_t at = text.rfind(mark);
  if (at == std::string::npos ||
      std::from_chars(text.data() + at + 1, text.data() + text.size(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

std::string tag_of(const WebReply& reply) {
  const std::string tag = reply.header("etag");
  return tag.empty() ? reply.header("last-modified") : std::string(trim(tag, "\""));
}

}  // namespace

struct RemoteObjects::Piece {
  [[nodiscard]] std::uint64_t end() const { return offset + bytes.size(); }

  std::uint64_t offset = 0;
  Buffer<char> bytes;
};

struct RemoteObjects::Object {
  std::string path;
  std::mutex mutex;
  // These do not change once it is known.
  bool is_known = false;
  std::uint64_t size = 0;
  std::string tag;
  /// From a host that serves no ranges, all of the file is in one of these two.
  std::shared_ptr<const Piece> whole;
  std::unique_ptr<TemporaryFile> copy;

  std::string start;
  std::vector<std::weak_ptr<const Piece>> pieces;
  /// Of a download whose tries are used up, so that the next does not wait for the same.
  std::exception_ptr failure;
};

class RemoteObjects::File final : public ReadableFile {
 public:
  File(RemoteObjects& owner, std::shared_ptr<Object> object)
      : owner_(owner), object_(std::move(object)) {}

  [[nodiscard]] std::uint64_t size() const override { return object_->size; }
  [[nodiscard]] std::uint64_t version() const override { return stable_hash(object_->tag, size()); }

  void read(std::uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset)
      fail(ErrorCode::kIncorrectData, "The file is cut short at byte {}.", size());
    if (object_->copy) return object_->copy->read({offset, out.size()}, out.data());
    if (const std::scoped_lock lock(object_->mutex); offset + out.size() <= object_->start.size()) {
      object_->start.copy(out.data(), out.size(), offset);
      return;
    }
    while (!out.empty()) {
      std::shared_ptr<const Piece> piece = piece_at(offset);
      if (!piece) {
        const auto start = std::chrono::steady_clock::now();
        piece = download(window_for({offset, out.size()}), {});
        owner_.keep(piece);
        count_read_wait(std::chrono::steady_clock::now() - start);
      }
      const std::size_t count = std::min<std::uint64_t>(out.size(), piece->end() - offset);
      std::copy_n(&piece->bytes[offset - piece->offset], count, out.begin());
      offset += count;
      out = out.subspan(count);
    }
  }

  [[nodiscard]] std::shared_ptr<const void> hold(ByteRange range,
                                                 const std::stop_token& stop) const override {
    if (object_->copy || range.offset >= size() || range.size == 0) return nullptr;
    range.size = std::min(range.size, size() - range.offset);
    std::shared_ptr<const Piece> piece = piece_at(range.offset);
    return piece && piece->end() >= range.offset + range.size ? piece : download(range, stop);
  }

  /// Asks for its start, unless its size is known. Returns the reply if that has failed.
  [[nodiscard]] std::optional<WebReply> inspect() const {
    Object& object = *object_;
    const std::scoped_lock lock(object.mutex);
    if (object.is_known) return std::nullopt;
    const auto piece = std::make_shared<Piece>();
    std::uint64_t received = 0;
    const auto take = [&](int, std::uint64_t offset, std::string_view bytes) {
      if (offset == 0) {
        piece->bytes.clear();
        object.copy.reset();
      }
      received = offset + bytes.size();
      if (received <= kLeastWindow) return piece->bytes.append(bytes);
      if (!object.copy) {
        object.copy = std::make_unique<TemporaryFile>(current_query().settings().tmp_path);
        std::ignore = object.copy->append(piece->bytes);
      }
      std::ignore = object.copy->append(bytes);
    };
    WebReply reply =
        owner_.host_.ask(object.path, {.headers = range_header({0, kLeastWindow}), .take = take});
    // An empty file has no such range.
    if (!reply.is_ok() && reply.status != 416) return reply;
    if (reply.status == 206) {
      const std::optional<std::uint64_t> total = number_after('/', reply.header("content-range"));
      if (!total || received != std::min(*total, kLeastWindow)) fail_range();
      object.size = *total;
      owner_.keep(piece);
    } else {
      object.size = reply.is_ok() ? received : 0;
      object.whole = piece;
    }
    object.tag = tag_of(reply);
    object.is_known = true;
    add(piece);
    return std::nullopt;
  }

 private:
  /// The one that reaches furthest, if several have this byte.
  [[nodiscard]] std::shared_ptr<const Piece> piece_at(std::uint64_t offset) const {
    std::shared_ptr<const Piece> best;
    const std::scoped_lock lock(object_->mutex);
    for (const std::weak_ptr<const Piece>& one : object_->pieces) {
      std::shared_ptr<const Piece> piece = one.lock();
      if (piece && piece->offset <= offset && piece->end() > (best ? best->end() : offset))
        best = std::move(piece);
    }
    return best;
  }

  /// It grows while a reader goes straight on.
  [[nodiscard]] ByteRange window_for(ByteRange wanted) const {
    const std::shared_ptr<const Piece> before =
        wanted.offset > 0 ? piece_at(wanted.offset - 1) : nullptr;
    const std::uint64_t bytes = std::clamp<std::uint64_t>(
        std::max<std::uint64_t>(wanted.size, before ? 4 * before->bytes.size() : 0), kLeastWindow,
        owner_.largest_window_);
    const std::uint64_t first = std::min(wanted.offset, size() - std::min(size(), kLeastWindow));
    return {first, std::min(bytes, size() - first)};
  }

  [[nodiscard]] std::shared_ptr<const Piece> download(ByteRange range,
                                                      const std::stop_token& stop) const {
    Object& object = *object_;
    if (const std::scoped_lock lock(object.mutex); object.failure)
      std::rethrow_exception(object.failure);
    const auto piece = std::make_shared<Piece>(range.offset);
    piece->bytes.reserve(range.size);
    const auto take = [&](int, std::uint64_t offset, std::string_view bytes) {
      if (offset + bytes.size() > range.size) fail_range();
      piece->bytes.resize(offset);
      piece->bytes.append(bytes);
    };
    const WebReply reply =
        owner_.host_.ask(object.path, {.headers = range_header(range), .take = take, .stop = stop});
    const std::scoped_lock lock(object.mutex);
    try {
      check(reply, *piece, range);
    } catch (const Error&) {
      object.failure = std::current_exception();
      throw;
    }
    add(piece);
    return piece;
  }

  void check(const WebReply& reply, const Piece& piece, ByteRange range) const {
    if (!reply.is_ok() && reply.status != 416) owner_.host_.refuse("read", object_->path, reply);
    const bool is_part = reply.status == 206;
    const std::string extent = reply.header("content-range");
    if (reply.status == 416 || tag_of(reply) != object_->tag ||
        (is_part ? number_after('/', extent) : piece.bytes.size()) != size())
      fail(ErrorCode::kCannotReadFile, "{} changed while the query was reading it.",
           printable(object_->path));
    if (piece.bytes.size() != range.size || (is_part && number_after(' ', extent) != range.offset))
      fail_range();
  }

  [[noreturn]] void fail_range() const {
    fail(ErrorCode::kCannotReadFile, "The host of {} gave other bytes than it was asked for.",
         printable(object_->path));
  }

  /// Under the object's lock.
  void add(const std::shared_ptr<const Piece>& piece) const {
    std::erase_if(object_->pieces, [](const auto& one) { return one.expired(); });
    object_->pieces.push_back(piece);
    if (piece->offset == 0 && piece->bytes.size() >= kStartBytes)
      object_->start.assign(piece->bytes.data(), kStartBytes);
  }

  RemoteObjects& owner_;
  std::shared_ptr<Object> object_;
};

RemoteObjects::RemoteObjects(RemoteHost& host)
    : host_(host),
      room_(std::min(kMostKeptBytes, current_query().fair_memory() / 16)),
      largest_window_(std::clamp<std::size_t>(room_ / 4 / current_query().thread_count(),
                                              kLeastWindow, kLargestWindow)) {}

std::unique_ptr<ReadableFile> RemoteObjects::find(const std::string& path) {
  auto file = std::make_unique<File>(*this, object_at(path));
  const std::optional<WebReply> failure = file->inspect();
  if (!failure) return file;
  if (!host_.is_absent(*failure)) host_.refuse("open", path, *failure);
  return nullptr;
}

std::unique_ptr<ReadableFile> RemoteObjects::open(const std::string& path) {
  auto file = std::make_unique<File>(*this, object_at(path));
  if (const std::optional<WebReply> failure = file->inspect()) host_.refuse("open", path, *failure);
  return file;
}

void RemoteObjects::note(const std::string& path, std::uint64_t size, const std::string& tag) {
  const std::shared_ptr<Object> object = object_at(path);
  const std::scoped_lock lock(object->mutex);
  if (std::exchange(object->is_known, true)) return;
  object->size = size;
  object->tag = trim(tag, "\"");
}

void RemoteObjects::forget(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  objects_.erase(path);
}

std::shared_ptr<RemoteObjects::Object> RemoteObjects::object_at(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Object>& object = objects_[path];
  if (!object) object = std::make_shared<Object>(path);
  return object;
}

void RemoteObjects::keep(const std::shared_ptr<const Piece>& piece) {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(piece);
  kept_bytes_ += piece->bytes.size();
  for (; kept_bytes_ > room_; kept_.pop_front()) kept_bytes_ -= kept_.front()->bytes.size();
}

}  // namespace tallystick
