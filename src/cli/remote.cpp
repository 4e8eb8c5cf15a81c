#include "cli/remote.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <charconv>
#include <nlohmann/json.hpp>
#include "base/percent_encoding.h"
#include "base/text.h"
#include "io/authorities.h"
#include "io/web_client.h"

namespace tallystick {
namespace {

/// From the text of a WireError.
[[noreturn]] void throw_server_error(std::string_view text, Output& output) {
  constexpr std::string_view kStart = "Code: ";
  constexpr std::string_view kKind = "DB::Exception: ";
  int code = 0;
  if (text.starts_with(kStart)) std::from_chars(text.begin() + kStart.size(), text.end(), code);
  const std::size_t kind = text.find(kKind);
  const std::size_t version = text.find(") (version ");
  if (code == 0 || kind == std::string_view::npos || version == std::string_view::npos)
    fail(ErrorCode::kNetworkError, "The server has answered {}.", excerpt(text));
  // The rows of a CHECK that has failed follow it.
  output.write(text.substr(std::min(text.find('\n', version), text.size() - 1) + 1));
  const std::size_t start = kind + kKind.size();
  throw Error(static_cast<ErrorCode>(code),
              std::string(text.substr(start, text.rfind(" (", version) - start)));
}

/// What libcurl calls back during one request.
class Transfer {
 public:
  Transfer(Input body, Output& output, QueryMonitor& monitor)
      : body_(std::move(body)), output_(output), monitor_(monitor) {}

  /// Errors must not pass through libcurl, so they wait for finish().
  template <std::size_t (Transfer::*kStep)(std::span<char>), std::size_t kOnError>
  static std::size_t call(char* bytes, std::size_t, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      return (transfer.*kStep)({bytes, size});
    } catch (...) {
      transfer.error_ = std::current_exception();
      return kOnError;
    }
  }

  std::size_t send(std::span<char> out) { return body_(out); }

  std::size_t take_header(std::span<char> bytes) {
    const std::string_view line(bytes.data(), bytes.size());
    const std::size_t colon = std::min(line.find(':'), line.size());
    const std::string name = to_lower(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon), ": \r\n");
    if (line.starts_with("HTTP/")) is_error_ = line.substr(line.find(' ') + 1, 1) > "2";
    if (name == "x-clickhouse-exception-code") is_error_ = true;
    if (name == "x-clickhouse-exception-tag")
      marker_ = fmt::format("\r\n__exception__\r\n{}\r\n", value);
    if (name == "x-clickhouse-progress" || name == "x-clickhouse-summary")
      take_progress(nlohmann::json::parse(value));
    if (std::string warning; name == "x-tallystick-warning") {
      append_percent_decoded(value, warning);
      monitor_.warn(printable(warning));
    }
    return bytes.size();
  }

  /// Passes on all that cannot be the start of an error.
  std::size_t take_body(std::span<char> bytes) {
    held_.append(bytes.data(), bytes.size());
    if (is_error_) return bytes.size();
    const std::size_t marker = marker_.empty() ? std::string::npos : held_.find(marker_);
    is_error_ = marker != std::string::npos;
    const std::size_t sure =
        is_error_ ? marker : held_.size() - std::min(held_.size(), marker_.size());
    output_.write(std::string_view(held_).substr(0, sure));
    held_.erase(0, sure + (is_error_ ? marker_.size() : 0));
    if (is_error_) is_cut_ = true;
    return bytes.size();
  }

  /// `failure` is empty if libcurl has had none.
  void finish(const std::string& failure) {
    if (error_) std::rethrow_exception(error_);
    if (is_cut_) held_.resize(std::min(held_.size(), held_.find("))\n")));
    if (is_error_ && !held_.empty()) throw_server_error(held_, output_);
    check_cancelled();
    if (!failure.empty() || is_error_)
      throw Error(ErrorCode::kNetworkError,
                  failure.empty() ? "The server has refused the request." : failure);
    output_.write(held_);
  }

 private:
  void take_progress(const nlohmann::json& progress) {
    const auto number = [&](const char* name) { return std::stoull(progress.value(name, "0")); };
    monitor_.splits_done = monitor_.rows_read = number("read_rows");
    monitor_.splits_total = std::max(number("total_rows_to_read"), number("read_rows"));
    if (number("total_rows_to_read") == 0) monitor_.splits_done = 0;
    monitor_.bytes_read = number("read_bytes");
    monitor_.peak_memory = number("memory_usage");
  }

  Input body_;
  Output& output_;
  QueryMonitor& monitor_;
  std::exception_ptr error_;
  std::string marker_;
  std::string held_;
  bool is_error_ = false;
  bool is_cut_ = false;
};

int is_cancelled(void* monitor, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<int>(static_cast<QueryMonitor*>(monitor)->cancelled);
}

}  // namespace

Remote::Remote(ServerAddress address)
    : address_(std::move(address)), handle_(curl_easy_init(), curl_easy_cleanup) {
  if (!handle_) throw std::bad_alloc();
  CURL* curl = handle_.get();
  curl_easy_setopt(curl, CURLOPT_USERNAME, address_.user.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, address_.password.c_str());
  curl_easy_setopt(curl, CURLOPT_CAINFO, authorities_or(address_.ca_file));
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
  curl_easy_setopt(curl, CURLOPT_POST, 1L);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
  curl_easy_setopt(curl, CURLOPT_READFUNCTION,
                   (Transfer::call<&Transfer::send, CURL_READFUNC_ABORT>));
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION,
                   (Transfer::call<&Transfer::take_header, CURL_WRITEFUNC_ERROR>));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION,
                   (Transfer::call<&Transfer::take_body, CURL_WRITEFUNC_ERROR>));
}

void Remote::post(const Fields& parameters, std::string_view text, const Input& rows,
                  Output& output, QueryMonitor& monitor) {
  const std::string& host = address_.host;
  const std::string server =
      fmt::format("{}://{}:{}", address_.is_secure ? "https" : "http",
                  host.find(':') == std::string::npos ? host : '[' + host + ']', address_.port);
  std::string url = server + "/?";
  for (const auto& [name, value] : parameters)
    url += escaped(name) + '=' + (value.empty() ? "" : escaped(value)) + '&';
  Transfer transfer(input_after(
                        text, rows ? rows : [](std::span<char>) { return std::size_t{0}; }),
                    output, monitor);
  CURL* curl = handle_.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                   rows ? curl_off_t{-1} : static_cast<curl_off_t>(text.size()));
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &monitor);
  for (const CURLoption option : {CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
    curl_easy_setopt(curl, option, &transfer);
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  const char* advice =
      result == CURLE_PEER_FAILED_VERIFICATION
          ? " Give a --host that the certificate names, and its authority as --ca-file."
      : result == CURLE_SSL_CONNECT_ERROR
          ? " If the server has no TLS, leave out --secure and --ca-file."
          : "";
  transfer.finish(result == CURLE_OK
                      ? ""
                      : fmt::format("The request to {} has failed: {}.{}", printable(server),
                                    cause[0] != 0 ? cause.data() : curl_easy_strerror(result),
                                    advice));
}

}  // namespace tallystick
