#include "exec/partitioned_rows.h"

namespace tallystick {

std::unique_ptr<Operator> PartitionedRows::make_operator() {
  return make_sink([this, &part = parts_.emplace_back(workspace_, 0),
                    codec = std::make_shared<RowCodec>(types_, 0)](const Batch& batch) {
    part.scatter(batch, key_count_, *codec);
    return true;
  });
}

bool PartitionedRows::take(std::size_t partition, const BatchSink& sink) {
  RowCodec codec(types_, 0);
  bool wants_more = true;
  for (Partitions& part : parts_) {
    part.take(partition, [&](std::string_view rows) {
      check_cancelled();
      while (wants_more && !rows.empty()) wants_more = sink(codec.read(rows));
    });
  }
  return wants_more;
}

}  // namespace tallystick
