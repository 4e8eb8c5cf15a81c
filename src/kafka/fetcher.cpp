#include "kafka/fetcher.h"

#include "base/text.h"

namespace tallystick::kafka {
namespace {

static_assert(Bookmark::kEarliest == RD_KAFKA_OFFSET_BEGINNING);
constexpr std::size_t kMostAtOnce = 1024;
constexpr int kWaitMilliseconds = 20;

std::string_view view_of(const void* bytes, std::size_t size) {
  return bytes != nullptr ? std::string_view(static_cast<const char*>(bytes), size) : "";
}

void add_element(std::string_view text, Bytes& array) {
  static const DataType kText = TypeId::kString;
  array += kOneMore;
  encode_value(kText, {Physical::kString, 1, &text}, 0, array);
}

void encode_headers(const rd_kafka_message_t& message, Bytes& names, Bytes& values) {
  names.clear();
  values.clear();
  if (rd_kafka_headers_t* headers = nullptr;
      rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const char* name = nullptr;
    const void* value = nullptr;
    for (std::size_t i = 0, size = 0;
         rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
         ++i) {
      add_element(name, names);
      add_element(view_of(value, size), values);
    }
  }
  names += kNoMore;
  values += kNoMore;
}

}  // namespace

Fetcher::Fetcher(const Options& options, ReadableFiles& files, std::span<const Claim> claims,
                 Offsets earliest)
    : client_(options, files, RD_KAFKA_CONSUMER,
              {
                  {"group.id", options.group},
                  {"enable.auto.commit", "false"},
                  {"enable.auto.offset.store", "false"},
                  {"auto.offset.reset", "error"},
                  {"isolation.level", "read_committed"},
                  {"enable.partition.eof", "true"},
                  {"check.crcs", "true"},
                  {"fetch.wait.max.ms", "100"},
                  {"queued.max.messages.kbytes", "32768"},
                  // With a full queue, it would otherwise fetch nothing for a second.
                  {"fetch.queue.backoff.ms", "5"},
              }),
      queue_(rd_kafka_queue_get_consumer(client_.handle())) {
  Offsets starts = std::move(earliest);
  for (const Claim& claim : claims) {
    starts.try_emplace(claim.partition, claim.next);
    claims_[claim.partition] = lanes_.size();
    lanes_.push_back({claim.partition, claim.next});
  }
  const PartitionList list = list_of(starts);
  for (rd_kafka_topic_partition_t& one : std::span(list->elems, list->cnt))
    rd_kafka_topic_partition_set_leader_epoch(&one,
                                              claims[claims_.at({one.topic, one.partition})].epoch);
  const rd_kafka_resp_err_t error = rd_kafka_assign(client_.handle(), list.get());
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    fail(ErrorCode::kRemoteError, "The partitions cannot be read: {}.", rd_kafka_err2str(error));
}

void Fetcher::poll(std::size_t most, std::size_t most_bytes) {
  if (fetched_.empty()) {
    // It tells only of connections, which librdkafka makes again, and the watcher reports.
    rd_kafka_poll(client_.handle(), 0);
    std::array<rd_kafka_message_t*, kMostAtOnce> room{};
    const ssize_t count = rd_kafka_consume_batch_queue(queue_.get(), kWaitMilliseconds, room.data(),
                                                       std::min(most - count_, room.size()));
    for (ssize_t i = 0; i < count; ++i) fetched_.emplace_back(room[i]);
  }
  // A topic's handle may be gone once its messages are.
  last_claim_ = {nullptr, 0, kNoClaim};
  for (; !fetched_.empty() && bytes_ < most_bytes; fetched_.pop_front()) {
    const rd_kafka_message_t* message = fetched_.front().get();
    const std::uint32_t claim = claim_of(*message);
    if (claim != kNoClaim && lanes_[claim].has_fault) continue;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      take_event(*message, claim);
    } else {
      expect(claim != kNoClaim);
      take(*message, claim);
    }
  }
}

std::uint32_t Fetcher::claim_of(const rd_kafka_message_t& message) {
  if (message.rkt == nullptr) return kNoClaim;
  auto& [topic, partition, claim] = last_claim_;
  if (topic != message.rkt || partition != message.partition) {
    const auto found = claims_.find({rd_kafka_topic_name(message.rkt), message.partition});
    last_claim_ = {message.rkt, message.partition,
                   found != claims_.end() ? found->second : kNoClaim};
  }
  return claim;
}

void Fetcher::take(const rd_kafka_message_t& message, std::uint32_t claim) {
  encode_headers(message, names_, values_);
  const std::array<std::string_view, 4> pieces = {view_of(message.payload, message.len),
                                                  view_of(message.key, message.key_len), names_,
                                                  values_};
  const auto size_of = [&](int piece) { return static_cast<std::uint32_t>(pieces[piece].size()); };
  const std::size_t size = pieces[0].size() + pieces[1].size() + names_.size() + values_.size();
  char* out = arena_.allocate(size);
  lanes_[claim].messages.push_back(
      {claim, false, message.offset, rd_kafka_message_timestamp(&message, nullptr), out, size_of(0),
       size_of(1), size_of(2), size_of(3), rd_kafka_message_leader_epoch(&message)});
  for (const std::string_view piece : pieces) {
    copy_short(piece, out);
    out += piece.size();
  }
  lanes_[claim].next = message.offset + 1;
  ++count_;
  bytes_ += size + sizeof(Message);
}

void Fetcher::take_event(const rd_kafka_message_t& event, std::uint32_t claim) {
  if (event.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    const std::string_view text = rd_kafka_message_errstr(&event);
    // It comes as a failed reset of the offset, and only the text tells it from the others.
    const bool is_truncation =
        text.find(rd_kafka_err2str(RD_KAFKA_RESP_ERR__LOG_TRUNCATION)) != std::string_view::npos;
    faults_.try_emplace(claim, printable(trim(text, ". ")),
                        event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET, is_truncation);
    if (claim != kNoClaim) lanes_[claim].has_fault = true;
    return;
  }
  has_met_end_ = true;
  if (claim == kNoClaim || event.offset <= lanes_[claim].next) return;
  lanes_[claim].messages.push_back({claim, true, event.offset - 1});
  lanes_[claim].next = event.offset;
  bytes_ += sizeof(Message);
}

bool Fetcher::is_behind() const {
  std::int64_t left = 0;
  return std::ranges::any_of(lanes_, [&](const Lane& lane) {
    std::int64_t low = 0;
    std::int64_t high = 0;
    if (!lane.messages.empty())
      rd_kafka_get_watermark_offsets(client_.handle(), lane.partition.topic.c_str(),
                                     lane.partition.number, &low, &high);
    left += std::max<std::int64_t>(high - lane.next, 0);
    return std::cmp_greater(left, count_ / 8);
  });
}

Fetcher::Haul Fetcher::cut() {
  cut_messages_.clear();
  for (Lane& lane : lanes_) {
    cut_messages_.insert(cut_messages_.end(), lane.messages.begin(), lane.messages.end());
    // Room is kept only while it is used, or each partition in turn could pin that of a batch.
    if (lane.messages.size() < lane.messages.capacity() / 4) lane.messages = std::vector<Message>();
    lane.messages.clear();
  }
  std::swap(arena_, cut_arena_);
  arena_.clear();
  count_ = bytes_ = 0;
  return {cut_messages_, faults_, has_met_end_};
}

}  // namespace tallystick::kafka
