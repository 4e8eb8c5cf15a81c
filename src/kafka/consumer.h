#pragma once

#include "kafka/worker.h"

namespace tallystick::kafka {

/// Moves the messages of some of this server's partitions into the views, a batch at a time, until
/// it is asked to stop. After any failure it forgets all, and starts again from the bookmarks.
void consume(Worker& worker);

}  // namespace tallystick::kafka
