#include "kafka/options.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace tallystick::kafka {
namespace {

using Words = std::initializer_list<std::string_view>;

/// These tune ClickHouse's consumers, or say what holds here anyway.
constexpr auto kIgnored = std::to_array<std::string_view>(
    {"kafka_commit_every_batch", "kafka_commit_on_select", "kafka_max_rows_per_message",
     "kafka_consumer_reschedule_ms", "kafka_keeper_path", "kafka_poll_max_batch_size",
     "kafka_poll_timeout_ms", "kafka_replica_name", "kafka_skip_broken_messages",
     "kafka_thread_per_consumer"});

/// Hands out a table's settings, and knows which nobody has asked for.
class Given {
 public:
  explicit Given(const Definition& table) : left_(table.settings) {}

  /// Empty if it is not given.
  std::string text(const char* name) {
    known_.emplace_back(name);
    const auto found = left_.extract(name);
    if (found && found.mapped().find('\0') != std::string::npos)
      fail(ErrorCode::kBadArguments, "{} cannot hold a zero byte.", name);
    return found ? found.mapped() : "";
  }

  /// The first of `choices` if it is not given.
  std::string choice(const char* name, Words choices) {
    const std::string value = text(name);
    for (const std::string_view one : choices) {
      if (value.empty() || equal_ignoring_case(one, value)) return std::string(one);
    }
    fail(ErrorCode::kNotImplemented, "{} cannot be {}. There are {}.", name, excerpt(value),
         fmt::join(std::span(choices), ", "));
  }

  /// As in ClickHouse, 0 stands for the default.
  void count(const char* name, std::uint64_t& number, std::uint64_t greatest) {
    const std::string value = text(name);
    if (!value.empty() && value != "0" &&
        (!parse_count(value, number) || number < 1 || number > greatest))
      fail(ErrorCode::kBadArguments, "{} must be a whole number from 1 to {}.", name, greatest);
  }

  /// All that are left must say how messages are parsed, or else change nothing.
  [[nodiscard]] Settings rest() const {
    Settings settings;
    for (const auto& [name, value] : left_) {
      if (std::ranges::count(kIgnored, name) > 0) continue;
      if (name.starts_with("kafka_"))
        fail(ErrorCode::kUnknownSetting, "The setting {} is unknown or not supported.{}",
             excerpt(name), suggestion(name, known_));
      const Settings before = settings;
      settings.set(name, value);
      const bool is_of_format = name.starts_with("input_format_") || name.starts_with("format_") ||
                                name == "strict_values";
      if (settings != before && (!is_of_format || settings.input_format_allow_errors_num > 0))
        fail(ErrorCode::kUnknownSetting, "A Kafka table cannot have the setting {}.",
             excerpt(name));
    }
    return settings;
  }

 private:
  std::map<std::string, std::string> left_;
  std::vector<std::string_view> known_;
};

std::set<std::string> topics_in(std::string_view list) {
  constexpr std::size_t kLongestName = 249;
  const auto is_allowed = [](char c) {
    return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-';
  };
  std::set<std::string> topics;
  for (const auto item : list | std::views::split(',')) {
    const std::string_view name = trim({item.begin(), item.end()});
    if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_allowed))
      fail(ErrorCode::kBadArguments, "{} is not the name of a topic. Patterns are not supported.",
           excerpt(name));
    topics.emplace(name);
  }
  return topics;
}

/// librdkafka would cut one down to 16 bits.
bool has_sound_ports(std::string_view brokers) {
  return std::ranges::all_of(brokers | std::views::split(','), [](const auto& item) {
    const std::string_view address = trim({item.begin(), item.end()});
    const std::size_t colon = address.rfind(':');
    std::uint64_t port = 0;
    return colon == std::string_view::npos || address.ends_with(']') ||
           (parse_count(address.substr(colon + 1), port) && port > 0 && port <= UINT16_MAX);
  });
}

void take_security(Given& given, Options& options) {
  const std::string protocol =
      given.choice("kafka_security_protocol", {"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"});
  options.properties["security.protocol"] = protocol;
  // A password or a certificate that is not used would leave its owner with a false sense of
  // safety.
  const auto take = [&](const char* name, std::string_view layer, auto& place,
                        const char* property) {
    const std::string value = given.text(name);
    if (value.empty()) return false;
    if (protocol.find(layer) == std::string::npos)
      fail(ErrorCode::kBadArguments,
           "{} needs a kafka_security_protocol with {}, such as 'sasl_ssl'.", name, layer);
    place[property] = value;
    return true;
  };
  const bool has_user = take("kafka_sasl_username", "sasl", options.properties, "sasl.username");
  const bool has_password =
      take("kafka_sasl_password", "sasl", options.properties, "sasl.password");
  // Kerberos would run a command, with the server's own identity.
  const std::string mechanism =
      given.choice("kafka_sasl_mechanism", {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"});
  if (protocol.starts_with("sasl")) {
    if (!has_user || !has_password)
      fail(ErrorCode::kBadArguments, "SASL needs kafka_sasl_username and kafka_sasl_password.");
    options.properties["sasl.mechanism"] = mechanism;
  }
  // The places that OpenSSL was built with are not this machine's.
  if (!take("kafka_ssl_ca_location", "ssl", options.files, "ssl.ca.pem") &&
      protocol.ends_with("ssl"))
    options.properties["ssl.ca.location"] = "probe";
  const bool has_certificate =
      take("kafka_ssl_certificate_location", "ssl", options.files, "ssl.certificate.pem");
  if (take("kafka_ssl_key_location", "ssl", options.files, "ssl.key.pem") != has_certificate)
    fail(ErrorCode::kBadArguments,
         "kafka_ssl_certificate_location and kafka_ssl_key_location go together.");
  take("kafka_ssl_key_password", "ssl", options.properties, "ssl.key.password");
}

}  // namespace

Options::Options(const Definition& table) {
  Given given(table);
  brokers = given.text("kafka_broker_list");
  const std::string topic_list = given.text("kafka_topic_list");
  group = given.text("kafka_group_name");
  const std::string format_name = given.text("kafka_format");
  given.count("kafka_num_consumers", consumers, 64);
  given.count("kafka_max_block_size", block_messages, 1'000'000'000);
  given.count("kafka_flush_interval_ms", flush_milliseconds, 3'600'000);
  std::ignore = given.choice("kafka_handle_error_mode", {"dead_letter_queue", "default"});
  std::ignore = given.choice("kafka_row_delimiter", {"\n"});
  std::ignore = given.choice("kafka_schema", {""});
  const std::string client = given.text("kafka_client_id");
  properties = {{"bootstrap.servers", brokers},
                {"client.id", client.empty() ? "tallystick" : client}};
  take_security(given, *this);
  parsing = given.rest();
  parsing.session_timezone = table.time_zone;

  if (trim(brokers, " ,").empty() || topic_list.empty() || group.empty() || format_name.empty())
    fail(ErrorCode::kWrongArgumentCount,
         "A Kafka table needs kafka_broker_list, kafka_topic_list, kafka_group_name and "
         "kafka_format.");
  if (brokers.find_first_of("@/") != std::string::npos || !has_sound_ports(brokers))
    fail(ErrorCode::kBadArguments, "kafka_broker_list must be like 'host:9092,other:9092'.");
  topics = topics_in(topic_list);
  format = &find_format(format_name);
  if (format->family == FormatFamily::kOutputOnly)
    fail(ErrorCode::kNotImplemented, "Reading {} is not supported.", format->name);
}

}  // namespace tallystick::kafka
