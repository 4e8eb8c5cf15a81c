#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/activity.h"
#include "base/shared_resources.h"
#include "catalog/catalog.h"
#include "engine/passwords.h"
#include "kafka/ingestion.h"
#include "plan/workers.h"
#include "storage/table_dictionary.h"
#include "tables/merger.h"

namespace tallystick {

/// What a server adds to a database.
struct Serving {
  SharedResources::Limits limits;
  /// The only folder that users' statements reach.
  std::string user_files;
  std::function<void(const Activity::Record&)> log;
};

/// The tables that sessions share, and the work on them in the background. Any thread may use it.
class Database {
 public:
  /// Opens it, or makes it.
  Database(FileSystem& files, const Location& location, const Settings& settings,
           const std::optional<Serving>& serving = {});
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() { merger_.finish(); }

  /// Throws unless the password is the user's. One who has none is let in only if `is_local`.
  void log_in(const std::string& user, std::string_view password, bool is_local);
  [[nodiscard]] bool has_any_password() const;

  /// Reads the Kafka tables while the result lives, which must not outlive this.
  [[nodiscard]] std::shared_ptr<void> consume_kafka(const Settings& settings, kafka::Log log);

  [[nodiscard]] Activity& activity() { return activity_; }
  /// The value of each of metrics().
  [[nodiscard]] std::vector<double> measure();

 private:
  friend class Session;

  FileSystem& files_;
  Catalog catalog_;
  std::string user_files_;
  std::unique_ptr<SharedResources> resources_;
  std::unique_ptr<TableDictionaries> dictionaries_;
  std::unique_ptr<Workers> workers_;
  PasswordChecker passwords_;
  Activity activity_;
  Merger merger_;
};

}  // namespace tallystick
