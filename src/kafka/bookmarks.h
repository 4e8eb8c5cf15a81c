#pragma once

#include "catalog/catalog.h"
#include "kafka/brokers.h"
#include "kafka/message.h"

namespace tallystick::kafka {

/// A commit that changes a copy of a Kafka table's stream, and maybe more, unless `change` returns
/// false.
bool commit_stream(Catalog& catalog, const Definition& table,
                   const std::function<bool(Stream&, Draft&)>& change);

/// Whether `member` may go on from there. It is what makes a stale consumer's commit fail.
[[nodiscard]] bool holds(const Stream& stream, const Claim& claim, const std::string& member);

/// Gives new partitions a bookmark, and halts those whose topic has been replaced. Returns whether
/// it has changed anything.
bool note_topics(const Topics& topics, Stream& stream);

/// "partition 3 of 'clicks'"
[[nodiscard]] std::string text_of(const TopicPartition& partition);

}  // namespace tallystick::kafka
