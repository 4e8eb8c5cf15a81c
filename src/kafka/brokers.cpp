#include "kafka/brokers.h"

#include "base/query_context.h"
#include "base/text.h"

namespace tallystick::kafka {
namespace {

constexpr int kPatienceMilliseconds = 5000;

Topic topic_of(const rd_kafka_TopicDescription_t* description) {
  if (const rd_kafka_error_t* error = rd_kafka_TopicDescription_error(description);
      error != nullptr && rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return {.error = fmt::format("The topic {} cannot be read: {}.",
                                 excerpt(rd_kafka_TopicDescription_name(description)),
                                 rd_kafka_err2str(rd_kafka_error_code(error)))};
  std::size_t count = 0;
  rd_kafka_TopicDescription_partitions(description, &count);
  return {rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(description)),
          static_cast<std::int32_t>(count)};
}

void require_success(const rd_kafka_topic_partition_t& result, std::string_view what) {
  if (result.err != RD_KAFKA_RESP_ERR_NO_ERROR)
    fail(ErrorCode::kRemoteError, "The brokers do not {} for the partition {} of {}: {}.", what,
         result.partition, excerpt(result.topic), rd_kafka_err2str(result.err));
}

}  // namespace

Brokers::Answer Brokers::ask(rd_kafka_admin_op_t kind, std::string_view what, const Send& send) {
  std::unique_ptr<Client> client =
      client_ ? std::move(client_) : std::make_unique<Client>(options_, files_, RD_KAFKA_PRODUCER);
  const Queue queue(rd_kafka_queue_new(client->handle()));
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> terms(
      rd_kafka_AdminOptions_new(client->handle(), kind));
  rd_kafka_AdminOptions_set_request_timeout(terms.get(), kPatienceMilliseconds, nullptr, 0);
  send(client->handle(), terms.get(), queue.get());
  Answer answer;
  while (!answer) {
    check_cancelled();
    answer.reset(rd_kafka_queue_poll(queue.get(), 50));
    rd_kafka_poll(client->handle(), 0);
    if (!answer && client->is_login_refused)
      fail(ErrorCode::kRemoteError, "The brokers refuse the login: {}.",
           trim(client->trouble, ". "));
  }
  if (const rd_kafka_resp_err_t error = rd_kafka_event_error(answer.get());
      error != RD_KAFKA_RESP_ERR_NO_ERROR)
    fail(ErrorCode::kNetworkError, "The brokers {} do not {}: {}.", excerpt(options_.brokers), what,
         trim(client->trouble.empty() ? rd_kafka_err2str(error) : client->trouble.c_str(), ". "));
  client->trouble.clear();
  client->is_login_refused = false;
  client_ = std::move(client);
  return answer;
}

Topics Brokers::topics() {
  std::vector<const char*> names;
  for (const std::string& name : options_.topics) names.push_back(name.c_str());
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> asked(
      rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()));
  const Answer answer =
      ask(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, "answer", [&](auto* handle, auto* terms, auto* queue) {
        rd_kafka_DescribeTopics(handle, asked.get(), terms, queue);
      });
  std::size_t count = 0;
  const auto* found = rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(answer.get()), &count);
  Topics topics;
  for (const std::string& name : options_.topics)
    topics[name].error = fmt::format("The brokers say nothing of the topic {}.", excerpt(name));
  for (const rd_kafka_TopicDescription_t* one : std::span(found, count)) {
    const auto topic = topics.find(rd_kafka_TopicDescription_name(one));
    if (topic != topics.end()) topic->second = topic_of(one);
  }
  return topics;
}

Offsets Brokers::offsets(const std::set<TopicPartition>& partitions, std::int64_t sought,
                         bool counts_open) {
  constexpr std::string_view kWhat = "list the offsets";
  if (partitions.empty()) return {};
  Offsets asked;
  for (const TopicPartition& partition : partitions) asked[partition] = sought;
  const Answer answer =
      ask(RD_KAFKA_ADMIN_OP_LISTOFFSETS, kWhat, [&](auto* handle, auto* terms, auto* queue) {
        const rd_kafka_error_t* error = rd_kafka_AdminOptions_set_isolation_level(
            terms, counts_open ? RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED
                               : RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED);
        expect(error == nullptr);
        rd_kafka_ListOffsets(handle, list_of(asked).get(), terms, queue);
      });
  std::size_t count = 0;
  const auto* found =
      rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(answer.get()), &count);
  Offsets offsets;
  for (const rd_kafka_ListOffsetsResultInfo_t* one : std::span(found, count)) {
    const rd_kafka_topic_partition_t& result = *rd_kafka_ListOffsetsResultInfo_topic_partition(one);
    require_success(result, kWhat);
    offsets[{result.topic, result.partition}] = result.offset;
  }
  if (!std::ranges::equal(std::views::keys(offsets), partitions))
    fail(ErrorCode::kRemoteError, "The brokers do not {} of all partitions.", kWhat);
  return offsets;
}

void Brokers::tell_group(const Offsets& offsets) {
  constexpr std::string_view kWhat = "take the offsets of the consumer group";
  if (offsets.empty()) return;
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy>
      change(
          rd_kafka_AlterConsumerGroupOffsets_new(options_.group.c_str(), list_of(offsets).get()));
  const Answer answer = ask(RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS, kWhat,
                            [&](auto* handle, auto* terms, auto* queue) {
                              std::array changes = {change.get()};
                              rd_kafka_AlterConsumerGroupOffsets(handle, changes.data(),
                                                                 changes.size(), terms, queue);
                            });
  std::size_t count = 0;
  const auto* groups = rd_kafka_AlterConsumerGroupOffsets_result_groups(
      rd_kafka_event_AlterConsumerGroupOffsets_result(answer.get()), &count);
  for (const rd_kafka_group_result_t* group : std::span(groups, count)) {
    if (const rd_kafka_error_t* error = rd_kafka_group_result_error(group))
      fail(ErrorCode::kRemoteError, "The brokers do not {}: {}.", kWhat,
           rd_kafka_error_string(error));
    const rd_kafka_topic_partition_list_t* results = rd_kafka_group_result_partitions(group);
    for (int i = 0; results != nullptr && i < results->cnt; ++i)
      require_success(results->elems[i], kWhat);
  }
}

}  // namespace tallystick::kafka
