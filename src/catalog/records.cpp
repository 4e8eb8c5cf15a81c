#include "catalog/records.h"

#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include "base/hash.h"
#include "catalog/stream.h"

namespace tallystick {

using Json = nlohmann::json;

// A key that a record lacks gets its default, so a later release can add keys. One that an earlier
// release must not ignore or drop needs a new version of the format. So does a new number for an
// engine.
#define TALLYSTICK_RECORD NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

}  // namespace tallystick

/// The place of its kind in the variant, and then itself.
template <>
struct nlohmann::adl_serializer<tallystick::Value> {
  static void to_json(json& record, const tallystick::Value& value) {
    record = {value.index()};
    std::visit(
        [&]<typename T>(const T& held) {
          if constexpr (!std::is_same_v<T, std::monostate>) record.push_back(held);
        },
        value);
  }
  static void from_json(const json& record, tallystick::Value& value) {
    const int kind = record.at(0);
    value = std::monostate();
    if (kind == 1) value = record.at(1).get<std::uint64_t>();
    if (kind == 2) value = record.at(1).get<std::int64_t>();
    if (kind == 3) value = record.at(1).get<double>();
    if (kind == 4) value = record.at(1).get<std::string>();
  }
};

template <>
struct nlohmann::adl_serializer<std::optional<tallystick::Value>> {
  static void to_json(json& record, const std::optional<tallystick::Value>& value) {
    record = value ? json(*value) : json();
  }
  static void from_json(const json& record, std::optional<tallystick::Value>& value) {
    value = record.is_null() ? std::nullopt : std::optional(record.get<tallystick::Value>());
  }
};

template <>
struct nlohmann::adl_serializer<tallystick::DataType> {
  static void to_json(json& record, const tallystick::DataType& type) { record = type.name(); }
  static void from_json(const json& record, tallystick::DataType& type) {
    type = tallystick::DataType::parse(record.get<std::string>());
  }
};

namespace tallystick {

namespace sql {
TALLYSTICK_RECORD(TableName, database, name)
TALLYSTICK_RECORD(ColumnDefinition, name, type, default_text, comment, kind, codecs, id, filler)
TALLYSTICK_RECORD(Expiry, text, when, where, group_by, assignments)
TALLYSTICK_RECORD(Projection, name, query, id)
}  // namespace sql

TALLYSTICK_RECORD(Definition, columns, engine, engine_columns, partition_by, order_by, primary_keys,
                  expiries, projections, comment, query, target, id, name, time_zone,
                  join_use_nulls, database, key, last_id, index, source, outputs, cluster,
                  sharding_key, local, weights, settings)
TALLYSTICK_RECORD(TopicPartition, topic, number)
TALLYSTICK_RECORD(Bookmark, next, topic_id, holder, halt, shard, messages, dead_letters, epoch)
TALLYSTICK_RECORD(Gauge, earliest, end, messages_per_second)
TALLYSTICK_RECORD(ConsumerReport, gauges, error)
TALLYSTICK_RECORD(Member, renewed, shard, report)
TALLYSTICK_RECORD(Stream, is_stopped, bookmarks, members, sharding)
TALLYSTICK_RECORD(Bounds, least, greatest, nulls)
TALLYSTICK_RECORD(FileRecord, name, size, checksum, index_offset, index_size, index_checksum)
TALLYSTICK_RECORD(Part::StoredColumn, id, type, bounds)
TALLYSTICK_RECORD(Part, order, partition, rows, has_distinct_keys, columns, time, shard, obeys_key)
TALLYSTICK_RECORD(User, name, password_hash, grants)
TALLYSTICK_RECORD(Manifest::Entry, table, parts)
TALLYSTICK_RECORD(Manifest, version, databases, entries, base, files)

namespace {

std::string sealed(const Json& content) {
  std::string record;
  Json::to_cbor(content, record);
  const std::uint64_t checksum = stable_hash(record);
  return record.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
}

Json unsealed(std::string_view record, std::string_view place) {
  const std::string_view content = record.substr(0, record.size() - sizeof(std::uint64_t));
  if (record.size() < sizeof(std::uint64_t) ||
      load_unaligned<std::uint64_t>(content.end()) != stable_hash(content))
    fail(ErrorCode::kDamagedData, "{} is damaged: the checksum of a record is wrong.", place);
  return Json::from_cbor(content);
}

Json to_content(const Part& part) {
  Json content = part;
  content["file"] = part.file->record();
  if (part.deleted) content["deleted"] = part.deleted->bytes();
  for (const auto& [id, parts] : part.projections) {
    Json& list = content["projections"][std::to_string(id)] = Json::array();
    for (const PartPtr& one : parts) list.push_back(to_content(*one));
  }
  return content;
}

Part to_part(const Json& content, const FindFile& find_file) {
  auto part = content.get<Part>();
  part.file = find_file(content.at("file").get<FileRecord>());
  if (content.contains("deleted"))
    part.deleted = std::make_shared<const RowSet>(content["deleted"].get<std::string>());
  const Json projections = content.value("projections", Json::object());
  for (const auto& [id, list] : projections.items()) {
    Parts& parts = part.projections[std::stoul(id)];
    for (const Json& one : list)
      parts.push_back(std::make_shared<const Part>(to_part(one, find_file)));
  }
  return part;
}

}  // namespace

std::string table_record(const Table& table) {
  Json content = *table.about;
  content["drift"] = table.drift;
  content["has_expired_rows"] = table.has_expired_rows;
  if (table.stream) content["stream"] = *table.stream;
  return sealed(content);
}

std::uint32_t version_for(const Definition& table) {
  return table.is_kafka() || table.name == kDeadLetters ? 2 : 1;
}

std::string part_record(const Part& part) { return sealed(to_content(part)); }

Table read_table_record(std::string_view record, std::string_view place) {
  const Json content = unsealed(record, place);
  return {std::make_shared<const Definition>(content.get<Definition>()),
          {},
          content.at("drift"),
          content.at("has_expired_rows"),
          content.contains("stream")
              ? std::make_shared<const Stream>(content["stream"].get<Stream>())
              : nullptr};
}

Part read_part_record(std::string_view record, const FindFile& find_file, std::string_view place) {
  return to_part(unsealed(record, place), find_file);
}

std::string user_record(const User& user) { return sealed(user); }

User read_user_record(std::string_view record, std::string_view place) {
  return unsealed(record, place).get<User>();
}

std::string note_record(const std::string& text) { return sealed(text); }

std::string read_note_record(std::string_view record, std::string_view place) {
  return unsealed(record, place).get<std::string>();
}

std::string cluster_record(const Weights& weights) { return sealed(Json{{"weights", weights}}); }

Weights read_cluster_record(std::string_view record, std::string_view place) {
  return unsealed(record, place).at("weights").get<Weights>();
}

std::string Manifest::record() const { return sealed(*this); }

Manifest Manifest::read(std::string_view record, std::string_view place) {
  const Json content = unsealed(record, place);
  if (content.at("version") > kNewestVersion)
    fail(ErrorCode::kNotImplemented, "{} was written by a later release of Tallystick.", place);
  return content.get<Manifest>();
}

}  // namespace tallystick
