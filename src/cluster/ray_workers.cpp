// The coordinator's side of what wire.py describes in the Python package.

#include "cluster/ray_workers.h"

#include <mutex>

#include "cluster/driver_process.h"
#include "cluster/worker.h"
#include "column/message.h"

namespace tallystick {
namespace {

struct Request {
  static constexpr std::uint64_t kCount = 3;  ///< In place of a flow.

  std::uint64_t flow = 0;
  std::uint64_t writes = 0;
  std::uint64_t job_bytes = 0;
  std::uint64_t pieces = 0;
};

struct Reply {
  enum class Kind : std::uint64_t { kProgress, kResult, kEnd, kError, kMisfit };

  Kind kind = Kind::kEnd;
  std::array<std::uint64_t, 3> numbers{};
  std::uint64_t size = 0;
};

class RayResults final : public Workers::Results {
 public:
  explicit RayResults(Channel channel) : channel_(std::move(channel)) {}

  [[nodiscard]] std::optional<Bytes> next() override {
    using enum Reply::Kind;
    while (true) {
      Reply reply;
      channel_.receive({reinterpret_cast<char*>(&reply), sizeof(reply)});
      Bytes bytes(reply.size, '\0');
      channel_.receive(bytes);
      if (reply.kind == kResult) return bytes;
      if (reply.kind == kEnd) return std::nullopt;
      const auto [one, two, three] = reply.numbers;
      if (reply.kind != kProgress) {
        const Error error(static_cast<ErrorCode>(one), std::string(bytes));
        if (reply.kind == kMisfit) throw Workers::Misfit(error, two, three);
        throw Error(error);
      }
      QueryMonitor& monitor = current_query().monitor();
      monitor.rows_read += one;
      monitor.bytes_read += two;
      monitor.splits_done += three;
    }
  }

 private:
  Channel channel_;
};

class RayWorkers final : public Workers {
 public:
  RayWorkers(Location location, std::string folder)
      : location_(std::move(location)),
        folder_(std::move(folder)),
        driver_(std::make_shared<DriverProcess>(location_.ray)) {}

  [[nodiscard]] std::size_t count() override {
    Channel channel = connect();
    channel.send(packed(Request{Request::kCount}));
    return std::stoul(std::string(RayResults(std::move(channel)).next().value_or("0")));
  }

  [[nodiscard]] std::unique_ptr<Results> start(const Job& job) override {
    const std::string heading = job_heading(location_, folder_);
    Packer pieces;
    for (const Division::Piece& piece : job.pieces)
      pack(pieces, piece.rows, piece.place, std::uint64_t{piece.bytes.size()});
    for (const Division::Piece& piece : job.pieces) pieces.add(piece.bytes);

    Channel channel = connect();
    channel.send(packed(Request{static_cast<std::uint64_t>(job.flow), job.writes,
                                heading.size() + job.work.size(), job.pieces.size()}) +
                 heading);
    channel.send(job.work);
    channel.send(pieces.bytes());
    current_query().monitor().splits_total += job.pieces.size();
    return std::make_unique<RayResults>(std::move(channel));
  }

 private:
  Channel connect() {
    std::unique_lock lock(mutex_);
    if (driver_->has_ended()) driver_ = std::make_shared<DriverProcess>(location_.ray);
    std::shared_ptr<const DriverProcess> driver = driver_;
    lock.unlock();
    return Channel(std::move(driver));
  }

  Location location_;
  std::string folder_;
  std::mutex mutex_;
  std::shared_ptr<const DriverProcess> driver_;
};

}  // namespace

std::unique_ptr<Workers> make_ray_workers(const Location& location,
                                          const std::string& parts_folder) {
  return std::make_unique<RayWorkers>(location, parts_folder);
}

}  // namespace tallystick
