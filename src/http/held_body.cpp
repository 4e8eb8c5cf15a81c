#include "http/held_body.h"

#include <algorithm>
#include <span>
#include "base/settings.h"
#include "base/text.h"

namespace tallystick {

HeldBody::HeldBody(Exchange& exchange, const Input& input, std::size_t most)
    : release_(nullptr, [this, &total = exchange.held_bytes](void*) { total -= counted_; }) {
  // Pages that are only reserved take no memory.
  if (std::uint64_t told = 0;
      parse_count(exchange.request.header("content-length"), told) && told < most)
    text_.reserve(told + 1);
  while (text_.size() == counted_) {
    const std::size_t size = counted_;
    if (size > most)
      fail(ErrorCode::kTooManyBytes, "This request's body may have at most {}.",
           readable_size(static_cast<double>(most)));
    const std::size_t room = text_.capacity() - size;
    const std::size_t more = std::min(
        {std::max<std::size_t>(size, 4096), most + 1 - size, room >= 4096 ? room : SIZE_MAX});
    counted_ += more;
    if (exchange.held_bytes.fetch_add(more) + more > kMostOfAll)
      fail(ErrorCode::kTooManyQueries, "The server holds too many requests. Try again later.");
    text_.resize(counted_);
    text_.resize(size + fill_from(input, std::span(text_).subspan(size)).size());
  }
}

}  // namespace tallystick
