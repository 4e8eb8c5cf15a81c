#include "kafka/statements.h"

#include "base/text.h"
#include "functions/cast.h"
#include "kafka/bookmarks.h"
#include "kafka/dead_letters.h"
#include "kafka/parsers.h"
#include "kafka/rows.h"
#include "plan/expression_binder.h"
#include "plan/stored_texts.h"
#include "tables/create_and_drop.h"
#include "tables/definitions.h"
#include "tables/views.h"

namespace tallystick::kafka {
namespace {

using Kind = sql::Steer::Kind;

Definition describe(const sql::Create& create, BindContext& context) {
  if (create.select) fail(ErrorCode::kNotImplemented, "A Kafka table takes no AS SELECT.");
  const Settings& settings = context.settings();
  Definition table{create.definition};
  table.name = {create.table.database.empty() ? settings.database : create.table.database,
                create.table.name};
  table.time_zone = zone_of(settings);
  table.database = settings.database;
  for (const ColumnDefinition& column : table.columns) {
    if (!column.default_text.empty())
      fail(ErrorCode::kNotImplemented,
           "The column {} of a Kafka table can have no default. Make it Nullable, and give it one "
           "in the view.",
           excerpt(column.name));
  }
  if (create.like) {
    for (const ColumnDefinition& column : context.get_table(*create.like)->about->columns) {
      if (column.kind == ColumnKind::kOrdinary) table.columns.push_back({column.name, column.type});
    }
  }
  complete_definition(table, context);
  add_virtual_columns(table);
  return table;
}

/// A table that replaces another of its group goes on where that was.
std::shared_ptr<const Stream> stream_after(const TablePtr& old, const Options& options) {
  if (!old || !old->stream || old->about->settings.at("kafka_group_name") != options.group)
    return std::make_shared<const Stream>();
  auto stream = std::make_shared<Stream>(*old->stream);
  std::erase_if(stream->bookmarks,
                [&](const auto& entry) { return !options.topics.contains(entry.first.topic); });
  return stream;
}

/// Of what may surprise someone who replaces a table that has views.
void warn_of_replacing(const Definition& old, const Definition& table, QueryMonitor& monitor) {
  if (old.is_kafka() &&
      old.settings.at("kafka_group_name") != table.settings.at("kafka_group_name"))
    monitor.warn("With another group, the views get the topics again from their start.");
  if (std::ranges::any_of(table.columns, [&](const ColumnDefinition& column) {
        return old.position_of(column.name) == old.columns.size();
      }))
    monitor.warn(
        "The views keep the columns that they have, also with *. Replace them to use the new "
        "ones.");
}

std::set<TopicPartition> partitions_named(const sql::Steer& seek, const Topics& topics,
                                          BindContext& context) {
  if (!seek.topic.empty() && !topics.contains(seek.topic))
    fail(ErrorCode::kBadArguments, "The table does not read the topic {}.", excerpt(seek.topic));
  const std::uint64_t only =
      seek.partition ? ExpressionBinder(nullptr, context).bind_count(*seek.partition, "PARTITION")
                     : 0;
  if (seek.partition && seek.topic.empty() && topics.size() > 1)
    fail(ErrorCode::kBadArguments,
         "The table reads several topics, so PARTITION needs TOPIC before it.");
  std::set<TopicPartition> partitions;
  for (const auto& [name, topic] : topics) {
    if (!seek.topic.empty() && name != seek.topic) continue;
    if (!topic.error.empty()) throw Error(ErrorCode::kRemoteError, topic.error);
    if (std::cmp_greater_equal(only, topic.partitions))
      fail(ErrorCode::kBadArguments, "The topic {} has only the partitions 0 to {}.", excerpt(name),
           topic.partitions - 1);
    for (std::int32_t number = 0; number < topic.partitions; ++number) {
      if (!seek.partition || std::cmp_equal(number, only)) partitions.insert({name, number});
    }
  }
  return partitions;
}

std::int64_t milliseconds_of(const sql::Expression& time, BindContext& context) {
  const ExpressionPtr given = ExpressionBinder(nullptr, context).bind_constant(time, "TIME");
  // A number could be seconds or milliseconds.
  if (is_null(given->value) || (!given->type.is_temporal() && !given->type.is_string()))
    context.fail_at(time.position, ErrorCode::kTypeMismatch,
                    "TIME must be a date, a time, or the text of one.");
  const ExpressionPtr value =
      make_data_cast(given, DataType::parse("DateTime64(3)"), context.settings());
  return std::max<std::int64_t>(std::get<std::int64_t>(value->value), 0);
}

Offsets offsets_sought(const sql::Steer& seek, const std::set<TopicPartition>& partitions,
                       Brokers& brokers, BindContext& context) {
  // First, so that no message that comes meanwhile is passed over.
  Offsets offsets = brokers.offsets(partitions, Brokers::kEnd);
  if (seek.kind == Kind::kToEarliest) {
    for (auto& [partition, offset] : offsets) offset = Bookmark::kEarliest;
  } else if (seek.kind == Kind::kToTime) {
    for (const auto& [partition, offset] :
         brokers.offsets(partitions, milliseconds_of(seek.place, context))) {
      if (offset >= 0) offsets[partition] = offset;
    }
  } else if (seek.kind == Kind::kToOffset) {
    const std::uint64_t wanted =
        ExpressionBinder(nullptr, context).bind_count(seek.place, "OFFSET");
    for (const auto& [partition, earliest] : brokers.offsets(partitions, Brokers::kEarliest)) {
      if (std::cmp_less(wanted, earliest) || std::cmp_greater(wanted, offsets[partition]))
        fail(ErrorCode::kBadArguments, "The offset in the {} must be from {} to {}.",
             text_of(partition), earliest, offsets[partition]);
      offsets[partition] = static_cast<std::int64_t>(wanted);
    }
  }
  return offsets;
}

void seek(const sql::Steer& seek, const Definition& table, BindContext& context) {
  const Options options(table);
  Brokers brokers(options, context.files);
  const Topics topics = brokers.topics();
  const Offsets offsets =
      offsets_sought(seek, partitions_named(seek, topics, context), brokers, context);
  commit_stream(context.tables.shared_catalog(), table, [&](Stream& stream, Draft&) {
    note_topics(topics, stream);
    for (const auto& [partition, offset] : offsets) {
      Bookmark& bookmark = stream.bookmarks[partition];
      bookmark.next = offset;
      bookmark.epoch = -1;
      bookmark.topic_id = topics.at(partition.topic).id;
      bookmark.halt.clear();
      bookmark.shard = 0;
    }
    // A topic that has been made again may have fewer partitions.
    std::erase_if(stream.bookmarks, [&](const auto& entry) {
      const std::string& topic = entry.first.topic;
      return !seek.partition && offsets.contains({topic, 0}) &&
             entry.second.topic_id != topics.at(topic).id;
    });
    return true;
  });
}

}  // namespace

void create_table(const sql::Create& create, BindContext& context) {
  Definition table = describe(create, context);
  const auto make_room = [&](Draft& draft) {
    if (draft.find(table.name) && create.if_not_exists) return false;
    if (!create.replaces) require_free(draft, table.name);
    draft.require_database(table.name.database);
    draft.unsettle(table.name, "has been replaced");
    return true;
  };
  if (Draft trial{context.tables.shared()}; !make_room(trial)) return;

  // What would keep it from ever reading is refused now.
  const Options options(table);
  std::ignore = make_parser(*options.format, own_columns(table), context.query);
  const Client client(options, context.files, RD_KAFKA_PRODUCER, {{"bootstrap.servers", ""}});
  for (const TablePtr& view : context.tables.shared().views_of(table.name)) {
    try {
      if (const TablePtr target = context.find_table(view->about->target))
        check_view_fits(*view->about, std::make_shared<const Definition>(table), *target->about,
                        context);
    } catch (const Error& error) {
      fail(error.code(), "The view {} would fail with this table. {}",
           printable(view->about->name.text()), error.what());
    }
  }

  if (const TablePtr old = context.tables.shared().find(table.name);
      old && !context.tables.shared().views_of(table.name).empty())
    warn_of_replacing(*old->about, table, context.query.monitor());

  provide_dead_letters(context);
  context.tables.shared_catalog().commit([&](Draft& draft) {
    if (!make_room(draft)) return false;
    table.id = ++draft.last_number;
    draft.put({.about = std::make_shared<const Definition>(table),
               .stream = stream_after(draft.find(table.name), options)});
    return true;
  });
}

void steer(const sql::Steer& steer, BindContext& context) {
  const DefinitionPtr table = context.get_table(steer.table)->about;
  if (!table->is_kafka())
    fail(ErrorCode::kBadArguments, "{} is not a Kafka table.", excerpt(steer.table.name));
  if (steer.kind > Kind::kStart) return seek(steer, *table, context);
  commit_stream(context.tables.shared_catalog(), *table, [&](Stream& stream, Draft&) {
    stream.is_stopped = steer.kind == Kind::kStop;
    return true;
  });
}

}  // namespace tallystick::kafka
