#include "io/s3_bucket.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "base/error.h"
#include "base/percent_encoding.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::string_view kAws = ".amazonaws.com";
constexpr std::size_t kNowhere = std::string::npos;

/// The first that is set, or else an empty one.
std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_letter(c) || is_digit(c) || marks.find(c) != kNowhere;
  });
}

/// Where the bucket's name ends in "bucket.s3.region.amazonaws.com" and the like, if it is there.
std::size_t end_of_bucket(const std::string& host) {
  // In the hosts of PrivateLink, this is a fixed word.
  if (host.starts_with("bucket.vpce-")) return kNowhere;
  const std::size_t dotted = host.rfind(".s3.");
  return dotted != kNowhere ? dotted : host.rfind(".s3-");
}

}  // namespace

S3Bucket::S3Bucket(const S3Access& access, const Settings& settings)
    : RemoteHost(settings, 0, "AWS_CA_BUNDLE"),
      keys_(access.keys),
      headers_(access.headers),
      region_(variable({"AWS_REGION", "AWS_DEFAULT_REGION"})) {
  locate(UrlParts(access.url));
  if (!is_made_of(region_, "-")) region_ = "us-east-1";
  check_headers(headers_);
  // Looking again at each request would be slow where there is nothing to find.
  if (!keys_ && keys_of_machine().key.empty()) keys_.emplace();
  if (keys_) check_headers({{"access-key", keys_->key}, {"session-token", keys_->token}});
}

void S3Bucket::locate(UrlParts url) {
  if (!url.login.empty())
    fail(ErrorCode::kBadArguments, "Give the keys of S3 as arguments, and not in its URL.");
  if (url.rest.find("?versionId=") != kNowhere || url.rest.find("X-Amz-Signature=") != kNowhere)
    fail(ErrorCode::kNotImplemented,
         "s3() takes no version and no signed URL. Read such a URL with url().");
  if (url.scheme == "s3") {
    first_path_ = url.host + url.rest;
    const std::string endpoint = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    // AWS's certificate does not cover a bucket's name with dots.
    is_in_host_ = endpoint.empty() && url.host.find('.') == kNowhere;
    url = UrlParts(endpoint.empty() ? fmt::format("https://s3{}", kAws) : endpoint);
  } else {
    const std::size_t end = end_of_bucket(url.host);
    is_in_host_ = end != kNowhere;
    append_percent_decoded(is_in_host_ ? url.host.substr(0, end) + url.rest : url.rest.erase(0, 1),
                           first_path_);
    if (is_in_host_) url.host.erase(0, end + 1);
  }
  name_ = first_path_.substr(0, first_path_.find('/'));
  if ((url.scheme != "http" && url.scheme != "https") || !is_made_of(name_, ".-_") ||
      first_path_.size() <= name_.size() + 1)
    fail(ErrorCode::kBadArguments,
         "A URL of S3 must be like s3://bucket/key, https://bucket.s3.region.amazonaws.com/key or "
         "https://host/bucket/key, with no pattern in the bucket.");
  scheme_ = url.scheme;
  host_ = url.host;
  if (!host_.starts_with("s3") || !host_.ends_with(kAws) || host_.starts_with("s3-accelerate"))
    return;
  // As in s3.REGION, s3-REGION and s3.dualstack.REGION.
  const std::string middle = host_.substr(2, host_.size() - 2 - kAws.size());
  const std::size_t dot = middle.rfind('.');
  if (!middle.empty()) region_ = middle.substr(dot != kNowhere ? dot + 1 : 1);
  if (middle.empty() || middle == '.' + region_) host_.clear();
}

std::string S3Bucket::key_of(const std::string& path) const {
  if (!path.starts_with(name_ + '/'))
    fail(ErrorCode::kBadArguments, "{} is not in the bucket {}.", excerpt(path), name_);
  return path.substr(name_.size() + 1);
}

void S3Bucket::address(const std::string& path, WebRequest& request) {
  std::unique_lock lock(mutex_);
  const std::string region = region_;
  lock.unlock();
  const std::string host = host_.empty() ? fmt::format("s3.{}{}", region, kAws) : host_;
  std::string url = is_in_host_ ? fmt::format("{}://{}.{}", scheme_, name_, host)
                                : fmt::format("{}://{}/{}", scheme_, host, name_);
  const std::string key = key_of(path);
  if (const std::string whole = '/' + key + '/';
      whole.find("/./") != kNowhere || whole.find("/../") != kNowhere)
    fail(ErrorCode::kNotImplemented,
         "The key {} has . or .. between its slashes, which is not supported.", excerpt(key));
  for (const auto name : key | std::views::split('/'))
    url += '/' + escaped({name.begin(), name.end()});
  request.url = url + (key.empty() ? "/" : "") + request.url;
  request.headers.insert(request.headers.end(), headers_.begin(), headers_.end());
  if (request.method == "PUT" || request.method == "POST")
    request.headers.emplace_back("content-type", "application/octet-stream");
  const AwsKeys keys = keys_ ? *keys_ : keys_of_machine();
  if (keys.key.empty()) return;
  request.signer = Signer{region, keys.key, keys.secret};
  if (!keys.token.empty()) request.headers.emplace_back("x-amz-security-token", keys.token);
}

bool S3Bucket::learn_from(const WebRequest& request, WebReply& reply) {
  if (reply.is_ok() && request.method == "GET") return false;
  const XmlElement error = XmlElement::parse(reply.body);
  // S3 sends the 200 before it joins the parts of an upload. An error may follow, or nothing.
  const bool joins = request.method == "POST" && request.url.find("?uploadId=") != kNowhere;
  if (reply.is_ok() &&
      (joins ? error.name != "CompleteMultipartUploadResult" : error.name == "Error"))
    reply.status = 500;
  if (error.text_of("Code") == "RequestTimeout" ||
      error.text_of("Code") == "ConditionalRequestConflict")
    reply.status = 408;
  if (reply.status != 301 && reply.status != 307 && reply.status != 400) return false;
  std::string region = reply.header("x-amz-bucket-region");
  if (region.empty()) region = error.text_of("Region");
  if (!is_made_of(region, "-")) return false;
  const std::scoped_lock lock(mutex_);
  region_ = region;
  return true;
}

bool S3Bucket::is_absent(const WebReply& reply) const {
  return reply.status == 404 && XmlElement::parse(reply.body).text_of("Code") != "NoSuchBucket";
}

void S3Bucket::refuse(std::string_view verb, const std::string& path, const WebReply& reply) const {
  constexpr std::size_t kLongestMessage = 300;
  const std::string place = fmt::format("Cannot {} {}", verb, printable(path));
  if (reply.status == 0) fail(ErrorCode::kS3Error, "{}: {}.", place, reply.body);
  const XmlElement error = XmlElement::parse(reply.body);
  const std::string code = error.text_of("Code");
  if (code == "NoSuchBucket") fail(ErrorCode::kS3Error, "{}: there is no bucket {}.", place, name_);
  if (code == "NoSuchKey")
    fail(ErrorCode::kFileDoesNotExist, "{}: there is no such object.", place);
  const bool is_unsigned = keys_ && keys_->key.empty();
  fail(ErrorCode::kS3Error, "{}: S3 answers with the status {}{}{}.{}", place, reply.status,
       code.empty() ? "" : ", ",
       printable(code.empty() ? ""
                              : fmt::format("{}: {}", code, trim(error.text_of("Message"), ". "))
                                    .substr(0, kLongestMessage)),
       reply.status != 403 ? ""
                           : (is_unsigned ? " The request was not signed, so give it keys."
                                          : " Check the keys, and what they may do."));
}

}  // namespace tallystick
