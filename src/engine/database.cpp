#include "engine/database.h"

#include "base/text.h"
#include "cluster/ray_workers.h"
#include "io/confined_files.h"
#include "plan/metrics.h"

namespace tallystick {

Database::Database(FileSystem& files, const Location& location, const Settings& settings,
                   const std::optional<Serving>& serving)
    : files_(files),
      catalog_(files, location, settings),
      workers_(location.ray.empty() ? nullptr : make_ray_workers(location, catalog_.folder().path)),
      activity_(serving ? serving->log : nullptr),
      merger_(catalog_, files, settings) {
  if (!serving) return;
  user_files_ = serving->user_files;
  make_folder(user_files_);
  resources_ = std::make_unique<SharedResources>(serving->limits);
  dictionaries_ = std::make_unique<TableDictionaries>(serving->limits.memory / 8);
  merger_.wake();
}

void Database::log_in(const std::string& user, std::string_view password, bool is_local) {
  const SnapshotPtr snapshot = catalog_.newest();
  const auto found = snapshot->users->find(user);
  const User* known = found != snapshot->users->end() ? &found->second : nullptr;
  if (known != nullptr && known->password_hash.empty() && password.empty()) {
    if (is_local) return;
    fail(ErrorCode::kAuthenticationFailed,
         "Authentication failed: {} has no password, and is let in only from the server's own "
         "machine, as localhost.",
         excerpt(user));
  }
  if (!passwords_.fits(password, known))
    fail(ErrorCode::kAuthenticationFailed,
         "Authentication failed: the password is wrong, or there is no user {}.", excerpt(user));
}

std::shared_ptr<void> Database::consume_kafka(const Settings& settings, kafka::Log log) {
  return kafka::start_ingestion(
      {catalog_, merger_, confined_to(user_files_, files_, [] {}), settings, std::move(log)});
}

bool Database::has_any_password() const {
  const SnapshotPtr snapshot = catalog_.snapshot();
  return std::ranges::any_of(*snapshot->users,
                             [](const auto& user) { return !user.second.password_hash.empty(); });
}

std::vector<double> Database::measure() { return measure_metrics(activity_, catalog_); }

}  // namespace tallystick
