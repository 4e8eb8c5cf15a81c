#include "clickhouse/answer.h"

#include <fmt/format.h>
#include "base/activity.h"
#include "base/text.h"
#include "clickhouse/errors.h"
#include "clickhouse/frames.h"
#include "http/encodings.h"
#include "plan/stored_texts.h"

namespace tallystick {
namespace {

constexpr std::size_t kHeldBytes = 1 << 20;
constexpr std::string_view kPlainText = "text/plain; charset=UTF-8";

std::string_view content_type_of(const Format& format) {
  using enum FormatFamily;
  switch (format.family) {
    case kCsv:
      return "text/csv; charset=UTF-8";
    case kTabSeparated:
      return "text/tab-separated-values; charset=UTF-8";
    case kJsonRows:
      return format.is_document ? "application/json; charset=UTF-8"
                                : "application/x-ndjson; charset=UTF-8";
    case kWholeLines:
    case kValues:
    case kOutputOnly:
      return kPlainText;
    default:
      return "application/octet-stream";
  }
}

}  // namespace

bool is_on(const Request& request, std::string_view name) {
  return request.parameter(name) == "1" || equal_ignoring_case(request.parameter(name), "true");
}

Answer::Answer(Exchange& exchange, QueryMonitor& monitor, const std::string& query_id)
    : exchange_(exchange), monitor_(monitor), tag_(new_query_id()) {
  constexpr std::size_t kTagLength = 16;
  std::erase(tag_, '-');
  tag_.resize(kTagLength);
  exchange.add_header("X-ClickHouse-Server-Display-Name", "Tallystick");
  exchange.add_header("X-ClickHouse-Query-Id", query_id);
  exchange.add_header("X-ClickHouse-Exception-Tag", tag_);
  monitor.tick = [this] { tick(); };
  monitor.warn = [this](std::string_view message) {
    // Clients take only so many bytes of headers.
    constexpr std::size_t kMostWarnings = 10;
    constexpr std::size_t kLongestWarning = 400;
    const std::scoped_lock lock(mutex_);
    if (are_headers_closed_ || warnings_ > kMostWarnings) return;
    exchange_.add_header("X-Tallystick-Warning", warnings_++ < kMostWarnings
                                                     ? message.substr(0, kLongestWarning)
                                                     : "There are more warnings.");
  };
}

void Answer::prepare(const Settings& settings, const Format& format) {
  constexpr std::uint64_t kLongestInterval = 1'000'000'000;
  content_type_ = content_type_of(format);
  tmp_path_ = settings.tmp_path;
  may_compress_ = settings.enable_http_compression;
  if (settings.send_progress_in_http_headers)
    progress_interval_.emplace(
        std::min(settings.http_headers_progress_interval_ms, kLongestInterval));
  exchange_.add_header("X-ClickHouse-Format", format.name);
  exchange_.add_header("X-ClickHouse-Timezone", zone_of(settings));
}

std::string Answer::progress() const {
  const Amounts done = monitor_.amounts();
  return fmt::format(
      R"({{"read_rows":"{}","read_bytes":"{}","written_rows":"{}","written_bytes":"{}","total_rows_to_read":"{}","result_rows":"{}","memory_usage":"{}","elapsed_ns":"{}"}})",
      done.rows_read, done.bytes_read, done.rows_written, done.bytes_written, done.rows_to_read(),
      done.result_rows, done.peak_memory, std::chrono::nanoseconds(Clock::now() - start_).count());
}

void Answer::tick() {
  // Until then, the end of the connection is the business of whoever reads it.
  if (!exchange_.is_request_whole()) return;
  if (exchange_.has_client_left())
    fail(ErrorCode::kCancelled, "The query was cancelled, since its client has gone.");
  if (!progress_interval_ || are_headers_closed_) return;
  // The pauses grow, so that a day's headers stay within what libcurl takes.
  const Clock::time_point now = Clock::now();
  if (now - latest_progress_ < std::max<Clock::duration>(*progress_interval_, (now - start_) / 100))
    return;
  latest_progress_ = now;
  const std::scoped_lock lock(mutex_);
  if (are_headers_closed_) return;
  exchange_.add_header("X-ClickHouse-Progress", progress());
  exchange_.send_headers();
}

void Answer::close_headers() {
  const std::scoped_lock lock(mutex_);
  are_headers_closed_ = true;
  exchange_.add_header("X-ClickHouse-Summary", progress());
}

void Answer::begin_body() {
  close_headers();
  exchange_.add_header("Content-Type", content_type_);
  body_ = encoder_for(exchange_, may_compress_ && (!held_.empty() || spool_));
  if (is_on(exchange_.request, "compress")) body_ = with_frames(std::move(body_));
  for (std::uint64_t offset = 0; offset < spooled_bytes_; offset += kHeldBytes) {
    std::string piece(std::min<std::uint64_t>(kHeldBytes, spooled_bytes_ - offset), 0);
    spool_->read({offset, piece.size()}, piece.data());
    body_->write(piece);
  }
  body_->write(std::exchange(held_, {}));
}

void Answer::write(std::string_view bytes) {
  if (body_) return body_->write(bytes);
  if (held_.append(bytes).size() <= kHeldBytes) return;
  if (!is_on(exchange_.request, "wait_end_of_query")) return begin_body();
  if (!spool_) spool_ = std::make_unique<TemporaryFile>(tmp_path_);
  spooled_bytes_ += spool_->append(std::exchange(held_, {})).size;
  if (const std::uint64_t most = exchange_.limits().body_bytes; spooled_bytes_ > most)
    fail(ErrorCode::kResultTooLarge, "With wait_end_of_query, a result may have at most {}.",
         readable_size(static_cast<double>(most)));
}

void Answer::finish() {
  if (!body_) begin_body();
  body_->commit();
  exchange_.commit();
}

void Answer::fail_with(const std::exception& thrown) {
  const WireError error(thrown);
  if (!body_) {
    close_headers();
    exchange_.add_header("X-ClickHouse-Exception-Code", std::to_string(error.code));
    // What is held is then the rows with which a CHECK says why it has failed.
    return exchange_.respond(error.status, kPlainText, error.text + (spool_ ? "" : held_));
  }
  // Clients look for it in the last chunk.
  exchange_.flush();
  body_->write(error.trailer(tag_));
  body_->commit();
  exchange_.flush();
}

}  // namespace tallystick
