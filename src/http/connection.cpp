#include "http/connection.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <array>
#include <cstring>
#include "base/error.h"
#include "base/query_context.h"
#include "base/text.h"

namespace tallystick {
namespace {

int milliseconds_until(Connection::Clock::time_point deadline) {
  return static_cast<int>(std::max<std::int64_t>(
      0,
      std::chrono::ceil<std::chrono::milliseconds>(deadline - Connection::Clock::now()).count()));
}

/// Why OpenSSL's last call has failed.
const char* tls_fault() {
  const unsigned long code = ERR_peek_error();
  const char* reason =
      ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
  return reason != nullptr ? reason : "no reason is given";
}

void require_loaded(int result, const std::string& path, std::string_view wanted) {
  if (result != 1)
    fail(ErrorCode::kCannotOpenFile, "Cannot use {} for TLS ({}). It must be {}.", printable(path),
         tls_fault(), wanted);
}

[[noreturn]] void fail_as_broken() {
  fail(ErrorCode::kNetworkError, "The connection to the client has broken.");
}

}  // namespace

TlsIdentity::TlsIdentity(const std::string& certificate_path, const std::string& key_path)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  if (!context_) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  // HTTP says by itself where a request ends.
  SSL_CTX_set_options(context_.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  require_loaded(SSL_CTX_use_certificate_chain_file(context_.get(), certificate_path.c_str()),
                 certificate_path, "a certificate in the format PEM");
  const std::string key = fmt::format(
      "the key of {}, in the format PEM. Its passphrase, if it has one, is asked for at the "
      "terminal",
      printable(certificate_path));
  require_loaded(SSL_CTX_use_PrivateKey_file(context_.get(), key_path.c_str(), SSL_FILETYPE_PEM),
                 key_path, key);
  require_loaded(SSL_CTX_check_private_key(context_.get()), key_path, key);
}

Connection::Connection(int socket, const TlsIdentity* identity) : socket_(socket) {
  if (identity == nullptr) return;
  tls_ = {SSL_new(identity->context_.get()), SSL_free};
  if (!tls_ || SSL_set_fd(tls_.get(), socket) != 1) {
    close(socket);
    throw std::bad_alloc();
  }
  SSL_set_accept_state(tls_.get());
}

Connection::~Connection() { close(socket_); }

bool Connection::awaits_bytes(Clock::time_point deadline, int stop) const {
  if (tls_ && SSL_has_pending(tls_.get()) == 1) return true;
  std::array<pollfd, 2> sources = {{{socket_, POLLIN, 0}, {stop, POLLIN, 0}}};
  poll(sources.data(), sources.size(), milliseconds_until(deadline));
  return sources[0].revents != 0;
}

void Connection::wait(long result, short events, Clock::time_point deadline) {
  is_broken_ = errno != EAGAIN && errno != EINTR;
  if (tls_) {
    const int need = SSL_get_error(tls_.get(), static_cast<int>(result));
    is_broken_ = need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE;
    events = need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    const bool is_plain = ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST;
    const char* fault = tls_fault();
    ERR_clear_error();
    if (need == SSL_ERROR_SSL && is_plain) {
      tls_.reset();  // So that the client can read this refusal.
      fail(ErrorCode::kBadArguments, "This port speaks only TLS. Use https://, or --secure.");
    }
    if (need == SSL_ERROR_SSL)
      fail(ErrorCode::kNetworkError, "TLS with the client has failed: {}.", fault);
  }
  if (is_broken_) fail_as_broken();
  constexpr int kLongestPoll = 100;
  pollfd own{socket_, events, 0};
  do {
    if (Clock::now() >= deadline)
      fail(ErrorCode::kSocketTimeout, "The client has stalled for too long.");
    check_cancelled();
  } while (poll(&own, 1, std::min(kLongestPoll, milliseconds_until(deadline))) <= 0);
}

std::size_t Connection::read(std::span<char> out, Clock::time_point deadline) {
  if (is_broken_) fail_as_broken();
  out = out.first(std::min<std::size_t>(out.size(), INT_MAX));
  while (true) {
    const long result = tls_ ? SSL_read(tls_.get(), out.data(), static_cast<int>(out.size()))
                             : recv(socket_, out.data(), out.size(), 0);
    if (result > 0) return result;
    if (tls_ ? SSL_get_error(tls_.get(), static_cast<int>(result)) == SSL_ERROR_ZERO_RETURN
             : result == 0)
      return 0;
    wait(result, POLLIN, deadline);
  }
}

void Connection::write(std::string_view bytes, Clock::duration patience) {
  if (is_broken_ && tls_) fail_as_broken();
  for (Clock::time_point deadline = Clock::now() + patience; !bytes.empty();) {
    const int size = static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
    const long result = tls_ ? SSL_write(tls_.get(), bytes.data(), size)
                             : send(socket_, bytes.data(), size, MSG_NOSIGNAL);
    if (result <= 0) {
      wait(result, POLLOUT, deadline);
      continue;
    }
    bytes.remove_prefix(result);
    deadline = Clock::now() + patience;
  }
}

bool Connection::has_peer_left() const {
  pollfd own{socket_, POLLRDHUP, 0};
  return poll(&own, 1, 0) > 0;
}

void Connection::hang_up() {
  if (tls_ && !is_broken_) {
    SSL_shutdown(tls_.get());
    ERR_clear_error();
  }
  shutdown(socket_, SHUT_WR);
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  std::array<char, 1 << 16> unused;
  for (pollfd own{socket_, POLLIN, 0}; Clock::now() < deadline &&
                                       poll(&own, 1, milliseconds_until(deadline)) > 0 &&
                                       recv(socket_, unused.data(), unused.size(), 0) > 0;) {
  }
}

}  // namespace tallystick
