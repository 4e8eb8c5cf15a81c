#include "http/encodings.h"

#include <fmt/format.h>
#include <ranges>
#include "base/text.h"
#include "formats/compression.h"

namespace tallystick {
namespace {

struct Encoding {
  std::string_view name;
  std::string_view extension;  ///< Of a file that is compressed in this way.
};

/// The better ones first.
constexpr auto kEncodings =
    std::to_array<Encoding>({{"zstd", ".zst"}, {"lz4", ".lz4"}, {"gzip", ".gz"}, {"br", ".br"}});

bool accepts(const Request& request, std::string_view encoding) {
  return std::ranges::any_of(
      request.header("accept-encoding") | std::views::split(','), [&](const auto& part) {
        const std::string_view item = trim({part.begin(), part.end()});
        const std::size_t weight = item.find("q=");
        return equal_ignoring_case(trim(item.substr(0, item.find(';'))), encoding) &&
               (weight == std::string_view::npos ||
                item.find_first_of("123456789", weight) != std::string_view::npos);
      });
}

std::string_view extension_for(const std::string& encoding) {
  if (encoding.empty() || encoding == "identity") return "";
  // zlib tells the two apart by itself.
  const auto* found =
      std::ranges::find(kEncodings, encoding == "deflate" ? "gzip" : encoding, &Encoding::name);
  if (found == kEncodings.end())
    throw HttpError(
        415, ErrorCode::kNotImplemented,
        fmt::format("The Content-Encoding {} is not supported. Use zstd, lz4, gzip, deflate or br.",
                    excerpt(encoding)));
  return found->extension;
}

class Passing final : public WritableFile {
 public:
  explicit Passing(Output& next) : next_(next) {}
  void write(std::string_view bytes) override { next_.write(bytes); }
  void commit() override {}

 private:
  Output& next_;
};

}  // namespace

Input body_of(Exchange& exchange, const std::function<Input(Input)>& expand_further) {
  constexpr std::uint64_t kFreeBytes = 64 << 20;
  static constexpr std::uint64_t kGreatestRatio = 500;
  const auto sent = std::make_shared<std::uint64_t>(0);
  Input body = [&exchange, sent](std::span<char> out) {
    const std::size_t count = exchange.read(out);
    *sent += count;
    return count;
  };
  const auto guarded = [&](Input inner) -> Input {
    return [inner = std::move(inner), sent, most = exchange.limits().body_bytes,
            expanded = std::uint64_t{0}](std::span<char> out) mutable {
      const std::size_t count = inner(out);
      expanded += count;
      if (expanded > most)
        throw HttpError(413, ErrorCode::kTooManyBytes,
                        fmt::format("A request may have at most {}.",
                                    readable_size(static_cast<double>(most))));
      if (expanded > kFreeBytes + kGreatestRatio * *sent)
        throw HttpError(
            413, ErrorCode::kTooManyBytes,
            fmt::format(
                "The body expands to more than {} times its size. Send it without compression.",
                kGreatestRatio));
      return count;
    };
  };
  body = guarded(
      with_expansion(body, extension_for(to_lower(exchange.request.header("content-encoding"))),
                     "The request's body"));
  return expand_further ? guarded(expand_further(body)) : body;
}

std::unique_ptr<WritableFile> encoder_for(Exchange& exchange, bool may_compress) {
  auto plain = std::make_unique<Passing>(exchange);
  for (const auto& [name, extension] : kEncodings) {
    if (!may_compress || !accepts(exchange.request, name)) continue;
    exchange.add_header("Content-Encoding", name);
    return with_compression(std::move(plain), extension);
  }
  return plain;
}

}  // namespace tallystick
