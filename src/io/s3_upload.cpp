#include "io/s3_upload.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <random>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::size_t kFirstPartBytes = 8 << 20;
/// S3 takes 10,000 parts. With their size doubled after each so many, they reach its largest
/// object.
constexpr std::size_t kPartsOfOneSize = 1000;
/// Tells our write from another's, when the answer to it was lost.
constexpr const char* kMarkHeader = "x-amz-meta-tallystick-write";

/// A bucket with Object Lock takes no bytes without it.
std::pair<std::string, std::string> digest_header(std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::array<unsigned char, 2 * EVP_MAX_MD_SIZE> text{};
  unsigned size = 0;
  expect(EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, EVP_md5(), nullptr) == 1);
  const int length = EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(size));
  return {"content-md5", std::string(text.begin(), text.begin() + length)};
}

class Upload final : public WritableFile {
 public:
  Upload(S3Bucket& bucket, std::string path, bool must_be_new)
      : bucket_(bucket), path_(std::move(path)), must_be_new_(must_be_new) {
    std::random_device random;
    mark_ = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
  }
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload() override {
    if (id_.empty()) return;
    try {
      std::ignore =
          bucket_.ask(path_, {.method = "DELETE", .url = "?uploadId=" + id_, .cleans_up = true});
    } catch (const std::exception&) {
      return;  // Its parts stay unseen, until a rule of the bucket removes them.
    }
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const std::size_t full = kFirstPartBytes << (parts_ / kPartsOfOneSize);
      if (held_.size() == full) {
        send_part();
        continue;
      }
      const std::string_view piece = bytes.substr(0, full - held_.size());
      held_.append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  void commit() override {
    WebRequest request;
    if (parts_ > 0) {
      send_part();
      manifest_ = fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", manifest_);
      request = {.method = "POST", .url = "?uploadId=" + id_, .body = manifest_};
    } else {
      request = {.method = "PUT",
                 .headers = {{kMarkHeader, mark_}, digest_header(held())},
                 .body = held()};
    }
    if (must_be_new_) request.headers.emplace_back("if-none-match", "*");
    const WebReply reply = bucket_.ask(path_, request);
    if (!reply.is_ok()) settle(reply);
    id_.clear();
  }

 private:
  [[nodiscard]] std::string_view held() const { return {held_.data(), held_.size()}; }

  void send_part() {
    if (id_.empty()) {
      const WebReply reply = bucket_.require(
          "write", path_,
          {.method = "POST", .url = "?uploads=", .headers = {{kMarkHeader, mark_}}});
      id_ = escaped(XmlElement::parse(reply.body).text_of("UploadId"));
      if (id_.empty())
        fail(ErrorCode::kS3Error, "Cannot write {}: its host does not answer as S3 does.",
             printable(path_));
    }
    ++parts_;
    const WebReply reply =
        bucket_.require("write", path_,
                        {.method = "PUT",
                         .url = fmt::format("?partNumber={}&uploadId={}", parts_, id_),
                         .headers = {digest_header(held())},
                         .body = held()});
    manifest_ += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", parts_,
                             reply.header("etag"));
    held_.clear();
  }

  /// An earlier try may have succeeded unheard. Throws unless it has.
  void settle(const WebReply& failure) {
    const WebReply look = bucket_.ask(path_, {.method = "HEAD"});
    if (look.is_ok() && look.header(kMarkHeader) == mark_) return;
    if (failure.status == 412)
      fail(ErrorCode::kCannotWriteFile,
           "{} was made by someone else meanwhile. Nothing was written.", printable(path_));
    const bool is_unknown =
        failure.status == 0 && failure.was_sent && !look.is_ok() && look.status != 404;
    bucket_.refuse(is_unknown ? "tell whether S3 has taken" : "write", path_, failure);
  }

  S3Bucket& bucket_;
  std::string path_;
  bool must_be_new_;
  std::string mark_;
  Buffer<char> held_;
  std::string id_;  ///< Of an upload in parts that is not complete.
  std::size_t parts_ = 0;
  std::string manifest_;
};

}  // namespace

std::unique_ptr<WritableFile> start_upload(S3Bucket& bucket, std::string path, bool must_be_new) {
  return std::make_unique<Upload>(bucket, std::move(path), must_be_new);
}

}  // namespace tallystick
