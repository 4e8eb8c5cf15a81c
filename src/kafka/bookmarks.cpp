#include "kafka/bookmarks.h"

#include "base/text.h"

namespace tallystick::kafka {

bool commit_stream(Catalog& catalog, const Definition& table,
                   const std::function<bool(Stream&, Draft&)>& change) {
  return catalog.commit([&](Draft& draft) {
    const TablePtr present = draft.get(table);
    const auto stream = std::make_shared<Stream>(*present->stream);
    if (!change(*stream, draft)) return false;
    draft.edit(present->about->name).stream = stream;
    return true;
  });
}

bool holds(const Stream& stream, const Claim& claim, const std::string& member) {
  const auto found = stream.bookmarks.find(claim.partition);
  if (stream.is_stopped || found == stream.bookmarks.end()) return false;
  const Bookmark& bookmark = found->second;
  return bookmark.holder == member && bookmark.halt.empty() && bookmark.next == claim.next &&
         bookmark.topic_id == claim.topic_id;
}

bool note_topics(const Topics& topics, Stream& stream) {
  const std::map<TopicPartition, Bookmark> before = stream.bookmarks;
  for (const auto& [name, topic] : topics) {
    if (!topic.error.empty()) continue;
    bool has_begun = false;
    bool is_new = false;
    for (auto& [partition, bookmark] : stream.bookmarks) {
      if (partition.topic != name) continue;
      const bool is_untouched = bookmark.next == Bookmark::kEarliest && bookmark.messages == 0;
      has_begun = has_begun || !is_untouched;
      // Brokers before 2.8 give an id of zeros, and a real one once they are upgraded.
      const bool had_no_id = bookmark.topic_id.find_first_not_of("A=") == std::string::npos;
      if ((is_untouched || had_no_id) && partition.number < topic.partitions)
        bookmark.topic_id = topic.id;
      if (bookmark.topic_id == topic.id) continue;
      is_new = true;
      bookmark.halt = fmt::format(
          "The topic {} has been deleted and made again, so the offsets of the old one mean "
          "nothing. SYSTEM SEEK says where to go on.",
          excerpt(name));
    }
    // The SEEK that starts the new topic would repeat what had been read of it by then.
    if (is_new) continue;
    // One that is added later must be read from its very first message, or say that it cannot be.
    for (std::int32_t number = 0; number < topic.partitions; ++number)
      stream.bookmarks.try_emplace({name, number}, has_begun ? 0 : Bookmark::kEarliest, topic.id);
  }
  return stream.bookmarks != before;
}

std::string text_of(const TopicPartition& partition) {
  return fmt::format("partition {} of {}", partition.number, excerpt(partition.topic));
}

}  // namespace tallystick::kafka
