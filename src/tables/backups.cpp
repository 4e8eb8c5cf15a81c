#include "tables/backups.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include "base/text.h"
#include "catalog/records.h"
#include "catalog/stream.h"
#include "plan/file_functions.h"
#include "tables/create_and_drop.h"
#include "tables/inserts.h"
#include "tables/new_parts.h"
#include "tables/views.h"

namespace tallystick {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestChain = 10'000;

std::string manifest_in(const std::string& folder) { return folder + "/manifest"; }
std::string file_in(const std::string& folder, const std::string& name) {
  return folder + "/parts/" + fs::path(name).filename().string() + ".parquet";
}

/// The folders that a statement names.
struct Site {
  Site(const sql::Backup& backup, BindContext& context)
      : files(&context.files), folder(backup.place.path), base(backup.base.path) {
    const std::vector<std::string>& place = backup.place.s3;
    const std::vector<std::string>& older = backup.base.s3;
    if (!base.empty() && place.empty() != older.empty())
      fail(ErrorCode::kBadArguments,
           "A backup and its base must both be files, or lie in one bucket.");
    if (place.empty()) return;
    const auto reach = [&](const std::vector<std::string>& arguments, std::string& path) {
      const RemotePlace found = reach_s3(
          {arguments[0], arguments.size() > 1 ? std::optional(AwsKeys{arguments[1], arguments[2]})
                                              : std::nullopt},
          context);
      path = trim(found.path, "/");
      return found.files;
    };
    if (!base.empty()) reach(older, base);
    remote = reach(place, folder);
    files = remote.get();
  }

  std::shared_ptr<FileSystem> remote;
  FileSystem* files;
  std::string folder;
  std::string base;  ///< Empty for none.
};

Manifest read_manifest(const std::string& folder, FileSystem& files) {
  if (!files.exists(manifest_in(folder)))
    fail(ErrorCode::kBackupNotFound, "There is no backup in {}, or it was never finished.",
         printable(folder));
  const std::unique_ptr<ReadableFile> file = files.open(manifest_in(folder));
  std::string record(file->size(), '\0');
  file->read(0, record);
  return Manifest::read(record, "The backup " + printable(folder));
}

/// The paths of the files in a backup and in those that it adds to, by their names. `base` may take
/// the place of its own.
std::map<std::string, std::string> files_from(std::string folder, std::string base,
                                              FileSystem& files) {
  std::map<std::string, std::string> paths;
  for (std::size_t depth = 0; !folder.empty(); ++depth) {
    if (depth == kLongestChain)
      fail(ErrorCode::kQueryTooDeep, "A backup may add to at most {} others in turn.",
           kLongestChain);
    if (depth > 0 && !files.exists(manifest_in(folder)))
      fail(ErrorCode::kBackupNotFound,
           "There is no backup in {}, which this one adds to. If it has moved, say where with the "
           "setting base_backup.",
           printable(folder));
    const Manifest manifest = read_manifest(folder, files);
    for (const std::string& name : manifest.files) paths.emplace(name, file_in(folder, name));
    folder = !base.empty() || manifest.base.empty()
                 ? std::exchange(base, "")
                 : (fs::path(files.absolute(folder)) / manifest.base).lexically_normal().string();
  }
  return paths;
}

/// With the views that it feeds, and their targets.
std::vector<DefinitionPtr> tables_of(const TableName& item, const Snapshot& snapshot) {
  std::vector<DefinitionPtr> tables;
  if (item.name.empty()) {
    snapshot.require_database(item.database);
    for (const auto& [name, table] : snapshot.tables) {
      if (name.database == item.database) tables.push_back(table->about);
    }
    return tables;
  }
  const DefinitionPtr table = snapshot.get(item)->about;
  tables = chain_of(snapshot, snapshot.get(table->holder())->about);
  tables.push_back(table);
  std::erase(tables, nullptr);
  return tables;
}

bool is_unused(const Table& table) {
  const auto has_been_read = [](const auto& entry) { return entry.second.messages > 0; };
  return table.parts.empty() &&
         (!table.stream || std::ranges::none_of(table.stream->bookmarks, has_been_read));
}

/// The targets of its views may be newer than its offsets, and its group may be in use elsewhere.
void stop_reading(Table& table, const BindContext& context) {
  const auto stream = std::make_shared<Stream>(*table.stream);
  stream->is_stopped = true;
  stream->members.clear();
  table.stream = stream;
  context.query.monitor().warn(printable(fmt::format(
      "A restored Kafka table reads nothing until SYSTEM START {}.", table.about->name.text())));
}

class Restoration {
 public:
  Restoration(const sql::Backup& backup, BindContext& context)
      : backup_(backup),
        context_(context),
        site_(backup, context),
        manifest_(read_manifest(site_.folder, *site_.files)),
        place_("The backup " + printable(site_.folder)) {
    stored_.databases.insert(manifest_.databases.begin(), manifest_.databases.end());
    for (const Manifest::Entry& entry : manifest_.entries) {
      const Table table = read_table_record(entry.table, place_);
      stored_.databases.insert(table.about->name.database);
      stored_.put(table);
      entries_[table.about->id] = &entry;
    }
  }

  void run() {
    for (const sql::Backup::Item& item : backup_.items)
      choose(in_database(item.name, context_), item.new_name);
    Draft trial{context_.tables.shared()};
    put_all(trial);
    paths_ = files_from(site_.folder, site_.base, *site_.files);
    for (auto& [name, table] : chosen_) {
      copy_parts(table);
      if (table.stream) stop_reading(table, context_);
    }
    check_cancelled();
    context_.tables.shared_catalog().commit([&](Draft& draft) {
      put_all(draft);
      return true;
    });
  }

 private:
  void choose(const TableName& item, const std::optional<TableName>& new_name) {
    const bool is_database = item.name.empty();
    if (is_database ? std::ranges::count(manifest_.databases, item.database) == 0
                    : !stored_.find(item))
      fail(ErrorCode::kBackupNotFound, "{} has no {} {}.", place_,
           is_database ? "database" : "table", excerpt(is_database ? item.database : item.text()));
    if (is_database) databases_.insert(new_name.value_or(item).database);
    if (new_name && !is_database)
      return choose_alone(*stored_.get(item), in_database(*new_name, context_));
    const std::vector<DefinitionPtr> tables = tables_of(item, stored_);
    for (const DefinitionPtr& about : tables) {
      Table table = *stored_.get(*about);
      if (new_name) move_to(new_name->database, item.database, tables, table);
      // The views that have outlived their table stay as they are. But offsets go with their rows.
      const bool has_offsets = std::ranges::any_of(tables, &Definition::is_kafka);
      const auto is_there = [&](const TableName& name) {
        return context_.tables.shared().find(name) != nullptr;
      };
      if (!is_database && !has_offsets && about->name != item && is_there(about->name)) continue;
      databases_.insert(table.about->name.database);
      chosen_.emplace(table.about->name, table);
    }
  }

  void choose_alone(const Table& table, const TableName& name) {
    if (table.about->holder() != table.about->name)
      fail(ErrorCode::kBadArguments, "{} holds no rows. Restore {} instead.",
           excerpt(table.about->name.name), excerpt(table.about->holder().name));
    const auto alone = std::make_shared<Definition>(*table.about);
    if (alone->is_materialized()) alone->query.clear();
    alone->name = name;
    alone->source = alone->target = {};
    alone->outputs.clear();
    context_.tables.shared().require_database(name.database);
    chosen_[name] = {alone, {}, "", table.has_expired_rows, table.stream};
  }

  static void move_to(const std::string& database, const std::string& old,
                      std::span<const DefinitionPtr> neighbours, Table& table) {
    auto about = std::make_shared<Definition>(*table.about);
    for (const DefinitionPtr& other : neighbours) {
      if (auto renamed = with_renamed(*about, other->name, {database, other->name.name}))
        about = renamed;
    }
    if (about->database == old) about->database = database;
    table.about = about;
  }

  void copy_parts(Table& table) {
    const std::vector<std::string>& records = entries_.at(table.about->id)->parts;
    const std::size_t largest_blob =
        table.about->engine == Engine::kMemory ? PartFileMaker::kAlwaysBlob : kLargestLastingBlob;
    const FindFile copy = [&](const FileRecord& record) {
      const auto path = paths_.find(record.name);
      if (path == paths_.end())
        fail(ErrorCode::kDamagedData, "{} needs the part {}, which its base backup does not have.",
             place_, printable(record.name));
      PartFileMaker maker(context_.tables.shared_catalog().folder(), largest_blob,
                          context_.settings().tmp_path);
      if (!copy_checked(*site_.files->open(path->second), record, maker))
        fail(ErrorCode::kDamagedData,
             "{} is damaged: its size or checksum is wrong. Nothing is restored.",
             printable(path->second));
      return maker.finish(record);
    };
    table.parts.resize(records.size());
    context_.query.run_tasks(records.size(), [&](std::size_t, std::size_t i) {
      table.parts[i] = std::make_shared<const Part>(read_part_record(records[i], copy, place_));
      return true;
    });
  }

  void put_all(Draft& draft) const {
    for (const std::string& database : databases_) {
      if (database == "system") draft.require_database(database);
      draft.databases.insert(database);
    }
    for (const auto& [name, table] : chosen_) {
      // One that is defined alike and has no rows can make way.
      const TablePtr old = draft.find(name);
      if (old && is_unused(*old) && old->about->text() == table.about->text())
        draft.tables.erase(name);
      if (old && draft.find(name))
        fail(ErrorCode::kTableExists,
             "The table {} exists already. It {}, so drop it first, or restore AS another name.",
             excerpt(name.name),
             is_unused(*old) ? "is defined otherwise than in the backup" : "is in use");
      require_free(draft, name);
      draft.unsettle(name, "has been restored");
      if (!table.about->weights.empty())
        draft.clusters.emplace(table.about->cluster, table.about->weights);
      if (!table.parts.empty())
        draft.last_number = std::max(draft.last_number, table.parts.back()->order);
    }
    for (auto [name, table] : chosen_) {
      const auto about = std::make_shared<Definition>(*table.about);
      about->id = ++draft.last_number;
      table.about = about;
      if (about->is_materialized() && table.drift.empty() &&
          !(chosen_.contains(about->source) && chosen_.contains(about->target)))
        table.drift = "it was restored without its source or its target";
      draft.put(table);
    }
    for (const auto& [name, table] : chosen_) std::ignore = chain_of(draft, table.about);
  }

  const sql::Backup& backup_;
  BindContext& context_;
  Site site_;
  Manifest manifest_;
  std::string place_;
  Snapshot stored_;  ///< Without parts.
  std::map<std::uint64_t, const Manifest::Entry*> entries_;
  std::map<std::string, std::string> paths_;
  std::set<std::string> databases_;
  std::map<TableName, Table> chosen_;
};

}  // namespace

void back_up(const sql::Backup& backup, BindContext& context) {
  const Site site(backup, context);
  FileSystem& files = *site.files;
  if (files.exists(manifest_in(site.folder)))
    fail(ErrorCode::kBackupExists, "There is a backup in {} already.", printable(site.folder));
  const Snapshot& snapshot = context.tables.shared();
  const std::map<std::string, std::string> in_base = files_from(site.base, "", files);
  Manifest manifest;
  if (!site.base.empty())
    manifest.base =
        fs::path(files.absolute(site.base)).lexically_relative(files.absolute(site.folder));

  std::set<DefinitionPtr> tables;
  for (const sql::Backup::Item& item : backup.items) {
    if (item.name.name.empty()) manifest.databases.push_back(item.name.database);
    std::ranges::copy(tables_of(in_database(item.name, context), snapshot),
                      std::inserter(tables, tables.end()));
  }
  std::vector<std::shared_ptr<PartFile>> to_copy;
  for (const DefinitionPtr& about : tables) {
    const TablePtr table = snapshot.get(*about);
    manifest.version = std::max(manifest.version, version_for(*about));
    Manifest::Entry& entry = manifest.entries.emplace_back(table_record(*table));
    for (const PartPtr& part : table->parts) {
      entry.parts.push_back(part_record(*part));
      for (const auto& file : part->files()) {
        const auto older = in_base.find(file->record().name);
        if (older != in_base.end() && files.exists(older->second)) continue;
        manifest.files.insert(to_copy.emplace_back(file)->record().name);
      }
    }
  }
  try {
    context.query.run_tasks(to_copy.size(), [&](std::size_t, std::size_t i) {
      const std::unique_ptr<WritableFile> copy =
          files.replace(file_in(site.folder, to_copy[i]->record().name));
      to_copy[i]->copy_to(*copy);
      copy->commit();
      return true;
    });
    const std::unique_ptr<WritableFile> last = files.create(manifest_in(site.folder));
    last->write(manifest.record());
    last->commit();
  } catch (const Error&) {
    // Another backup may have finished there meanwhile, with the same files.
    for (const std::string& name :
         files.exists(manifest_in(site.folder)) ? std::set<std::string>() : manifest.files)
      files.remove(file_in(site.folder, name));
    throw;
  }
}

void restore(const sql::Backup& backup, BindContext& context) {
  Restoration(backup, context).run();
}

}  // namespace tallystick
