#include "kafka/rows.h"

#include "base/text.h"
#include "formats/range_scan.h"
#include "kafka/parsers.h"

namespace tallystick::kafka {
namespace {

struct VirtualColumn {
  std::string_view name;
  std::string_view type;
  void (*add)(const Message& message, const TopicPartition& partition, Column& out);
};

template <std::string_view (Message::*kText)() const>
void add_text(const Message& message, const TopicPartition&, Column& out) {
  out.push((message.*kText)());
}

void add_seconds(const Message& message, const TopicPartition&, Column& out) {
  const std::int64_t seconds = message.milliseconds / 1000;
  message.milliseconds >= 0 && seconds <= UINT32_MAX ? out.push(static_cast<std::uint32_t>(seconds))
                                                     : out.append(Value());
}

void add_milliseconds(const Message& message, const TopicPartition&, Column& out) {
  constexpr std::int64_t kYear2300 = 10'413'792'000'000;
  message.milliseconds >= 0 && message.milliseconds < kYear2300 ? out.push(message.milliseconds)
                                                                : out.append(Value());
}

constexpr auto kVirtualColumns = std::to_array<VirtualColumn>({
    {"_topic", "LowCardinality(String)",
     [](const Message&, const TopicPartition& partition, Column& out) {
       out.push(std::string_view(partition.topic));
     }},
    {"_partition", "UInt64",
     [](const Message&, const TopicPartition& partition, Column& out) {
       out.push(static_cast<std::uint64_t>(partition.number));
     }},
    {"_offset", "UInt64",
     [](const Message& message, const TopicPartition&, Column& out) {
       out.push(static_cast<std::uint64_t>(message.offset));
     }},
    {"_key", "String", add_text<&Message::key>},
    {"_timestamp", "Nullable(DateTime)", add_seconds},
    {"_timestamp_ms", "Nullable(DateTime64(3))", add_milliseconds},
    {"_headers.name", "Array(String)", add_text<&Message::header_names>},
    {"_headers.value", "Array(String)", add_text<&Message::header_values>},
});

/// Each block is a split.
class BlockSource final : public Source {
 public:
  BlockSource(const Definition& table, std::vector<const Block*> blocks,
              std::span<const Claim> claims)
      : blocks_(std::move(blocks)), claims_(claims) {
    for (const ColumnDefinition& column : table.columns)
      columns_.push_back({column.name, column.type});
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override {
    std::size_t rows = 0;
    for (const Block* block : blocks_) rows += block->origins.size();
    return static_cast<double>(rows);
  }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_scan(blocks_.size(),
                     [this, wanted = request.columns](std::size_t split, const BatchSink& sink) {
                       return read(*blocks_[split], wanted, sink);
                     });
  }

 private:
  [[nodiscard]] bool read(const Block& block, std::span<const std::size_t> wanted,
                          const BatchSink& sink) const {
    std::vector<Column> rooms(wanted.size());
    Batch batch;
    for (std::size_t first = 0; first < block.origins.size(); first += batch.rows) {
      batch.rows = std::min(kBatchRows, block.origins.size() - first);
      batch.columns.clear();
      for (const std::size_t position : wanted) {
        if (position < block.columns.size()) {
          batch.columns.push_back(block.columns[position].view().slice(first, batch.rows));
          continue;
        }
        const SourceColumn& column = columns_[position];
        const auto add = std::ranges::find(kVirtualColumns, column.name, &VirtualColumn::name)->add;
        Column& room = rooms[batch.columns.size()];
        room.reset(column.type.physical());
        for (const Message* message : std::span(&block.origins[first], batch.rows))
          add(*message, claims_[block.claim].partition, room);
        batch.columns.push_back(room.view());
      }
      if (!sink(batch)) return false;
    }
    return true;
  }

  std::vector<const Block*> blocks_;
  std::span<const Claim> claims_;
  std::vector<SourceColumn> columns_;
};

Block parse_block(Messages messages, std::span<const DataType> types, MessageParser& parser) {
  Block block{messages[0].claim, columns_for(types)};
  // A bad message leaves the columns ragged, so they are filled apart and only whole rows kept.
  std::vector<Column> fresh = columns_for(types);
  std::size_t kept = 0;
  const auto keep = [&] {
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      for (std::size_t first = 0, rows = block.origins.size() - kept; first < rows;
           first += kBatchRows)
        block.columns[i].append(fresh[i].view().slice(first, std::min(kBatchRows, rows - first)));
      fresh[i].clear();
    }
    kept = block.origins.size();
  };
  for (const Message& message : messages) {
    if (constexpr int kAhead = 8; messages.data() + messages.size() - &message > kAhead) {
      const std::string_view later = (&message)[kAhead].value();
      for (const std::size_t at : {0, 64, 128})
        __builtin_prefetch(later.begin() + std::min(at, later.size()));
    }
    if (message.value_size == 0) continue;
    try {
      block.origins.resize(block.origins.size() + parser.parse(message.value(), fresh), &message);
    } catch (const std::exception& thrown) {
      const Error error = as_error(thrown);
      if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kMemoryLimitExceeded)
        throw;
      block.unreadable.push_back({message, error.what()});
      keep();
    }
  }
  block.unreadable.empty() ? block.columns.swap(fresh) : keep();
  return block;
}

}  // namespace

void add_virtual_columns(Definition& table) {
  for (const VirtualColumn& column : kVirtualColumns) {
    if (table.position_of(column.name) < table.columns.size())
      fail(ErrorCode::kDuplicateColumn,
           "A Kafka table has the column {} by itself, so do not declare it.", column.name);
    table.columns.push_back({.name = std::string(column.name),
                             .type = DataType::parse(column.type),
                             .kind = ColumnKind::kHidden,
                             .id = ++table.last_id});
  }
}

Schema own_columns(const Definition& table) {
  Schema schema;
  for (const ColumnDefinition& column : table.columns) {
    if (column.kind != ColumnKind::kHidden) schema.push_back({column.name, column.type});
  }
  return schema;
}

std::vector<Block> parse_messages(Messages messages, const Definition& table, const Format& format,
                                  QueryContext& context) {
  std::vector<Messages> runs;
  for (; !messages.empty(); messages = messages.subspan(runs.back().size())) {
    const Messages most = messages.first(std::min(kBatchRows, messages.size()));
    runs.emplace_back(most.begin(),
                      std::ranges::upper_bound(most, most[0].claim, {}, &Message::claim));
  }
  const Schema schema = own_columns(table);
  const std::vector<DataType> types = types_of(schema);
  std::vector<std::unique_ptr<MessageParser>> parsers(context.thread_count());
  std::vector<Block> blocks(runs.size());
  context.run_tasks(runs.size(), [&](std::size_t worker, std::size_t run) {
    if (!parsers[worker]) parsers[worker] = make_parser(format, schema, context);
    blocks[run] = parse_block(runs[run], types, *parsers[worker]);
    return true;
  });
  return blocks;
}

TablePtr with_rows(const DefinitionPtr& table, std::vector<const Block*> blocks,
                   std::span<const Claim> claims) {
  return std::make_shared<const Table>(
      Table{.about = table,
            .arrivals = std::make_shared<BlockSource>(*table, std::move(blocks), claims)});
}

}  // namespace tallystick::kafka
