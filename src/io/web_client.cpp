#include "io/web_client.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "base/query_context.h"
#include "base/text.h"
#include "io/authorities.h"

namespace tallystick {
namespace {

constexpr long kConnectSeconds = 10;
/// What a parser of JSON adds to a body.
constexpr std::size_t kPaddingBytes = 64;

/// What libcurl's callbacks work with. No exception may pass through that library.
struct Transfer {
  CURL* curl;
  const WebRequest& request;
  std::size_t largest_body;
  WebReply reply;
  std::uint64_t taken = 0;
  std::exception_ptr error;

  [[nodiscard]] int status() const {
    long number = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &number);
    return static_cast<int>(number);
  }

  static std::size_t take_body(char* bytes, std::size_t, std::size_t size, void* own) {
    auto& transfer = *static_cast<Transfer*>(own);
    try {
      if (transfer.request.take && transfer.status() / 100 == 2) {
        transfer.request.take(transfer.status(), transfer.taken, {bytes, size});
        transfer.taken += size;
        return size;
      }
      if (curl_off_t whole = 0; transfer.reply.body.empty() &&
                                curl_easy_getinfo(transfer.curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T,
                                                  &whole) == CURLE_OK &&
                                whole > 0)
        transfer.reply.body.reserve(std::min<std::size_t>(whole, transfer.largest_body) +
                                    kPaddingBytes);
      if (transfer.reply.body.append(bytes, size).size() <= transfer.largest_body) return size;
    } catch (...) {
      transfer.error = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  static int should_end(void* own, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& transfer = *static_cast<Transfer*>(own);
    try {
      if (!transfer.request.cleans_up) check_cancelled();
    } catch (...) {
      transfer.error = std::current_exception();
    }
    return transfer.error || transfer.request.stop.stop_requested() ? 1 : 0;
  }
};

std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_list(const Headers& headers) {
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const auto& [name, value] : headers)
    list = curl_slist_append(
        list, (value.empty() ? name + ';' : fmt::format("{}: {}", name, value)).c_str());
  return {list, curl_slist_free_all};
}

void set_options(CURL* curl, const WebClient::Options& options) {
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");

  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, options.whole_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, options.silent_seconds != 0 ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, options.silent_seconds);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, options.redirects != 0 ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, options.redirects);
  if (!options.heeds_proxy_variables) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_CAINFO, authorities_or(options.ca_file));
}

void set_request(CURL* curl, const WebRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS,
                   request.signer ? 0L : 1L);  // libcurl takes only one of the two.
  if (request.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  } else if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (!request.signer) return;
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                   fmt::format("aws:amz:{}:s3", request.signer->region).c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, request.signer->key.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, request.signer->secret.c_str());
}

}  // namespace

std::string WebReply::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Headers::value_type::first);
  return found != headers.end() ? found->second : "";
}

WebReply WebClient::send(const WebRequest& request) {
  Handle handle(nullptr, curl_easy_cleanup);
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    handle = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!handle) handle.reset(curl_easy_init());
  if (!handle) throw std::bad_alloc();
  CURL* curl = handle.get();
  Transfer transfer{curl, request, options_.largest_body};
  const auto headers = header_list(request.headers);
  curl_easy_reset(curl);
  set_options(curl, options_);
  set_request(curl, request);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Transfer::should_end);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);

  const CURLcode result = curl_easy_perform(curl);
  if (transfer.error) std::rethrow_exception(transfer.error);
  if (result != CURLE_OK) {
    long sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    return {.body = result == CURLE_WRITE_ERROR
                        ? "the answer has more than " +
                              readable_size(static_cast<double>(options_.largest_body))
                        : curl_easy_strerror(result),
            .was_sent = sent > 0};
  }
  transfer.reply.status = transfer.status();
  for (curl_header* one = nullptr;
       (one = curl_easy_nextheader(curl, CURLH_HEADER, -1, one)) != nullptr;)
    transfer.reply.headers.emplace_back(to_lower(one->name), one->value);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
  return std::move(transfer.reply);
}

std::string escaped(std::string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, void (*)(void*)> result(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!result) throw std::bad_alloc();
  return result.get();
}

void check_headers(const Headers& headers) {
  for (const auto& [name, value] : headers) {
    const auto is_in_name = [](char c) {
      return is_letter(c) || is_digit(c) || c == '-' || c == '_';
    };
    if (name.empty() || !std::ranges::all_of(name, is_in_name))
      fail(ErrorCode::kBadArguments, "A header's name may have only letters, digits, - and _.");
    if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' && c != '\t'; }))
      fail(ErrorCode::kBadArguments, "The header {} has a line break or another control character.",
           name);
    for (const char* own :
         {"host", "range", "content-length", "transfer-encoding", "accept-encoding"}) {
      if (equal_ignoring_case(name, own))
        fail(ErrorCode::kBadArguments, "The header {} cannot be set.", name);
    }
  }
}

}  // namespace tallystick
