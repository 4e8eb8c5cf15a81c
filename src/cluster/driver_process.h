#pragma once

#include <sys/types.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tallystick {

class Descriptor {
 public:
  /// Throws for the -1 of a call that has failed.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// The child that speaks to Ray: driver.py of the Python package. It ends when this one does.
class DriverProcess {
 public:
  explicit DriverProcess(const std::string& address);
  DriverProcess(const DriverProcess&) = delete;
  DriverProcess& operator=(const DriverProcess&) = delete;
  ~DriverProcess();

  [[nodiscard]] bool has_ended(int wait_milliseconds = 0) const;
  /// A socket for one job.
  [[nodiscard]] Descriptor connect() const;
  /// Throws what the child has said last.
  [[noreturn]] void fail_as_lost() const;

 private:
  DriverProcess(const std::string& address, std::pair<Descriptor, Descriptor> sockets);

  Descriptor control_;
  Descriptor messages_;
  pid_t id_ = 0;
};

/// A socket to the driver. It waits for as long as this thread's statement may.
class Channel {
 public:
  explicit Channel(std::shared_ptr<const DriverProcess> driver)
      : driver_(std::move(driver)), socket_(driver_->connect()) {}

  void send(std::string_view bytes) const;
  void receive(std::span<char> out) const;

 private:
  /// How many bytes a call has moved, after waiting for `event` if it could move none.
  [[nodiscard]] std::size_t moved(ssize_t result, short event) const;

  std::shared_ptr<const DriverProcess> driver_;
  Descriptor socket_;
};

}  // namespace tallystick
