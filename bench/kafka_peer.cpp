// The two ends of the Kafka benchmark that are not Tallystick. In Python, they would be its limit.
//
//   kafka_peer send BROKER TOPIC PARTITIONS COUNT RATE < lines
//   kafka_peer drop BROKER TOPIC PARTITIONS COUNT

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Job {
  std::string broker;
  std::string topic;
  int partitions;
  long count;
};

void require(bool holds, const char* reason) {
  if (holds) return;
  std::cerr << reason << '\n';
  std::_Exit(1);
}

rd_kafka_t* connect(const Job& job, rd_kafka_type_t type,
                    std::map<std::string, std::string> properties) {
  std::array<char, 512> reason{};
  rd_kafka_conf_t* configuration = rd_kafka_conf_new();
  properties["bootstrap.servers"] = job.broker;
  for (const auto& [name, value] : properties)
    require(rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), reason.data(),
                              reason.size()) == RD_KAFKA_CONF_OK,
            reason.data());
  rd_kafka_t* client = rd_kafka_new(type, configuration, reason.data(), reason.size());
  require(client != nullptr, reason.data());
  return client;
}

/// The line i goes to the partition i % partitions, and is due i / rate seconds after the time that
/// it prints first. It shares the cores with what is measured, so it does little meanwhile.
void send(const Job& job, double rate) {
  rd_kafka_t* client = connect(job, RD_KAFKA_PRODUCER,
                               {{"enable.idempotence", "true"},
                                {"linger.ms", "20"},
                                {"queue.buffering.max.messages", "0"},
                                {"queue.buffering.max.kbytes", "2000000"}});
  rd_kafka_topic_t* topic = rd_kafka_topic_new(client, job.topic.c_str(), nullptr);
  std::vector<std::string> lines;
  for (std::string line; std::ssize(lines) < job.count && std::getline(std::cin, line);)
    lines.push_back(line);
  // It takes a moment to find the broker and to get an id.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const Clock::time_point start = Clock::now();
  std::cout << std::fixed << Seconds(start.time_since_epoch()).count() << '\n' << std::flush;
  const long step = 500L * job.partitions;
  std::vector<rd_kafka_message_t> some;
  for (long first = 0; first < std::ssize(lines); first += step) {
    const long end = std::min(first + step, std::ssize(lines));
    std::this_thread::sleep_until(start + Seconds(static_cast<double>(end) / rate));
    for (int partition = 0; partition < job.partitions; ++partition) {
      some.clear();
      for (long i = first + partition; i < end; i += job.partitions)
        some.push_back({.payload = lines[i].data(), .len = lines[i].size()});
      const auto count = static_cast<int>(some.size());
      require(rd_kafka_produce_batch(topic, partition, 0, some.data(), count) == count,
              "A message is refused.");
    }
  }
  require(rd_kafka_flush(client, 120'000) == RD_KAFKA_RESP_ERR_NO_ERROR, "Not all are sent.");
}

/// Prints the seconds that it takes. It fetches in batches, and checks as much as Tallystick does.
void drop(const Job& job) {
  const Clock::time_point start = Clock::now();
  rd_kafka_t* client = connect(job, RD_KAFKA_CONSUMER,
                               {{"group.id", "peer"},
                                {"enable.auto.commit", "false"},
                                {"enable.auto.offset.store", "false"},
                                {"check.crcs", "true"},
                                {"fetch.queue.backoff.ms", "5"}});
  rd_kafka_topic_partition_list_t* all = rd_kafka_topic_partition_list_new(job.partitions);
  for (int i = 0; i < job.partitions; ++i)
    rd_kafka_topic_partition_list_add(all, job.topic.c_str(), i)->offset = 0;
  require(rd_kafka_assign(client, all) == RD_KAFKA_RESP_ERR_NO_ERROR, "Nothing is assigned.");
  rd_kafka_queue_t* queue = rd_kafka_queue_get_consumer(client);
  std::array<rd_kafka_message_t*, 1024> room{};
  for (long seen = 0; seen < job.count;) {
    const ssize_t count = rd_kafka_consume_batch_queue(queue, 20, room.data(), room.size());
    require(count >= 0, "A fetch has failed.");
    for (rd_kafka_message_t* message : std::span(room).first(count)) {
      require(message->err == RD_KAFKA_RESP_ERR_NO_ERROR, "A fetch has failed.");
      rd_kafka_message_destroy(message);
    }
    seen += count;
  }
  std::cout << Seconds(Clock::now() - start).count() << '\n';
}

}  // namespace

int main(int count, char** words) try {
  std::ios::sync_with_stdio(false);
  require(count == 6 || count == 7, "The first lines of kafka_peer.cpp say how to call it.");
  const Job job{words[2], words[3], std::stoi(words[4]), std::stol(words[5])};
  std::string(words[1]) == "send" && count == 7 ? send(job, std::stod(words[6])) : drop(job);
  std::cout.flush();
  // librdkafka's threads are still running.
  std::_Exit(0);
} catch (const std::exception& error) {
  require(false, error.what());
}
