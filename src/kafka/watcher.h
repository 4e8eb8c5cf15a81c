#pragma once

#include "kafka/worker.h"

namespace tallystick::kafka {

/// Each second, until it is asked to stop: notices new partitions and replaced topics, measures
/// the lag of this server's partitions, and tells their offsets to the consumer group.
void watch(Worker& worker);

}  // namespace tallystick::kafka
