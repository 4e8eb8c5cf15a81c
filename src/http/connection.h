#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace tallystick {

/// A certificate chain and its key, from PEM files. Any thread may use it.
class TlsIdentity {
 public:
  TlsIdentity(const std::string& certificate_path, const std::string& key_path);

 private:
  friend class Connection;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// One client's socket, with or without TLS. One thread at a time reads or writes. While it waits,
/// it throws if that thread's statement is cancelled.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// It owns `socket`, which must not block. `identity` is null without TLS.
  Connection(int socket, const TlsIdentity* identity);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Whether there is something to read by `deadline`, and before `stop` has.
  [[nodiscard]] bool awaits_bytes(Clock::time_point deadline, int stop) const;
  /// 0 at the end. Throws if nothing has come by `deadline`.
  [[nodiscard]] std::size_t read(std::span<char> out, Clock::time_point deadline);
  /// Throws if the client takes nothing for as long as `patience`.
  void write(std::string_view bytes, Clock::duration patience);
  /// Any thread may ask.
  [[nodiscard]] bool has_peer_left() const;

  /// Says that no more will be written, and passes over what the client still sends, for a moment.
  /// Closing a socket with unread bytes could keep the client from seeing the answer.
  void hang_up();

 private:
  /// For what the call that has given `result` needs before it can be made again.
  void wait(long result, short events, Clock::time_point deadline);

  int socket_;
  std::shared_ptr<ssl_st> tls_;
  bool is_broken_ = false;  ///< OpenSSL takes no call after one that has failed.
};

}  // namespace tallystick
