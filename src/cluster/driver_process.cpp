#include "cluster/driver_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "base/query_context.h"
#include "base/text.h"
#include "cluster/python.h"

namespace tallystick {
namespace {

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool await(const Descriptor& socket, short event, int milliseconds) {
  pollfd wanted{socket.number(), event, 0};
  return poll(&wanted, 1, milliseconds) > 0;
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0)
    fail(ErrorCode::kNetworkError, "Cannot reach the driver for Ray: {}.",
         std::generic_category().message(errno));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

DriverProcess::DriverProcess(const std::string& address) : DriverProcess(address, socket_pair()) {}

DriverProcess::DriverProcess(const std::string& address, std::pair<Descriptor, Descriptor> sockets)
    : control_(std::move(sockets.first)), messages_(memfd_create("ray driver", MFD_CLOEXEC)) {
  std::vector<std::string> command = python_command("driver");
  command.push_back(address);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, sockets.second.number(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, messages_.number(), STDERR_FILENO);
  // Ctrl-C at the terminal is for the statement, and a server blocks the signals that stop it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&id_, command[0].c_str(), &actions, &attributes,
                                 pointers_to(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_for_python(command[0], error);
}

DriverProcess::~DriverProcess() {
  // Ray ends the workers of a driver that is gone.
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

bool DriverProcess::has_ended(int wait_milliseconds) const {
  return await(control_, POLLIN, wait_milliseconds);
}

Descriptor DriverProcess::connect() const {
  auto [own, other] = socket_pair();
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{.msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = room.data(),
                 .msg_controllen = room.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = other.number();
  std::memcpy(CMSG_DATA(rights), &number, sizeof(number));
  while (sendmsg(control_.number(), &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
    if (errno != EAGAIN && errno != EINTR) fail_as_lost();
    await(control_, POLLOUT, 50);
    check_cancelled();
  }
  return std::move(own);
}

void DriverProcess::fail_as_lost() const {
  constexpr off_t kLastBytes = 2000;
  std::ignore = has_ended(1000);
  const off_t size = lseek(messages_.number(), 0, SEEK_END);
  std::string text(kLastBytes, '\0');
  const ssize_t count =
      pread(messages_.number(), text.data(), text.size(), std::max(size, kLastBytes) - kLastBytes);
  text.resize(std::max<ssize_t>(count, 0));
  const std::string_view all = trim(text, " \r\n");
  fail(ErrorCode::kNetworkError, "There is no connection to the Ray cluster. {}",
       all.empty() ? "Its driver has ended." : printable(all.substr(all.rfind('\n') + 1)));
}

void Channel::send(std::string_view bytes) const {
  while (!bytes.empty())
    bytes.remove_prefix(
        moved(::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT),
              POLLOUT));
}

void Channel::receive(std::span<char> out) const {
  while (!out.empty())
    out = out.subspan(moved(recv(socket_.number(), out.data(), out.size(), MSG_DONTWAIT), POLLIN));
}

std::size_t Channel::moved(ssize_t result, short event) const {
  if (result > 0) return result;
  if (result == 0 || (errno != EAGAIN && errno != EINTR)) driver_->fail_as_lost();
  await(socket_, event, 50);
  check_cancelled();
  return 0;
}

}  // namespace tallystick
