#include "kafka/client.h"

#include "base/text.h"

namespace tallystick::kafka {
namespace {

std::string pem_in(const std::string& path, ReadableFiles& files) {
  constexpr std::uint64_t kMostBytes = 4 << 20;
  const std::unique_ptr<ReadableFile> file = files.open(path);
  std::string text(file->size() <= kMostBytes ? file->size() : 0, '\0');
  file->read(0, text);
  if (text.find("-----BEGIN") == std::string::npos)
    fail(ErrorCode::kBadArguments, "{} has no certificate or key in PEM.", excerpt(path));
  return text;
}

void note_trouble(rd_kafka_t*, int code, const char* reason, void* opaque) {
  // It only sums up the others, which say more.
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
  Client& client = *static_cast<Client*>(opaque);
  // The times at its end would make each repetition look like a new error.
  const std::string_view text = reason;
  client.trouble = printable(text.substr(0, text.find(" (after ")));
  client.is_login_refused = code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
}

}  // namespace

PartitionList list_of(const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)
        ->offset = offset;
  return list;
}

Client::Client(const Options& options, ReadableFiles& files, rd_kafka_type_t type,
               Properties more) {
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> configuration(rd_kafka_conf_new());
  std::array<char, 512> reason{};
  const auto set = [&](const std::string& name, const std::string& value) {
    // Its own reason may quote the value.
    if (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), reason.data(),
                          reason.size()) != RD_KAFKA_CONF_OK)
      fail(ErrorCode::kBadArguments, "librdkafka refuses the value for {}.", name);
  };
  set("enable.metrics.push", "false");
  set("allow.auto.create.topics", "false");
  set("socket.keepalive.enable", "true");
  set("reconnect.backoff.max.ms", "2000");
  for (const auto& [name, value] : options.properties) set(name, value);
  for (const auto& [name, path] : options.files) set(name, pem_in(path, files));
  for (const auto& [name, value] : more) set(name, value);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), note_trouble);
  // All that matters comes as an error too, and the server's log is JSON.
  rd_kafka_conf_set_log_cb(configuration.get(),
                           [](const rd_kafka_t*, int, const char*, const char*) {});

  rd_kafka_conf_t* given = configuration.release();
  handle_ = rd_kafka_new(type, given, reason.data(), reason.size());
  if (handle_ != nullptr) return;
  configuration.reset(given);
  fail(ErrorCode::kBadArguments, "No Kafka client can be made with these settings: {}.",
       printable(reason.data()));
}

// It has joined no group, so there is nothing to close, which would wait for a broker.
Client::~Client() { rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

}  // namespace tallystick::kafka
