#pragma once

#include <string>
#include "catalog/catalog.h"
#include "tables/merger.h"

namespace tallystick {

/// The tables that sessions share, and the work on them in the background. Any thread may use it.
class Database {
 public:
  /// Opens or makes the one in the folder `path`. If that is empty, nothing is kept.
  Database(FileSystem& files, const std::string& path, const Settings& settings)
      : files_(files), catalog_(files, path), merger_(catalog_, files, settings) {}
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() { merger_.finish(); }

 private:
  friend class Session;

  FileSystem& files_;
  Catalog catalog_;
  Merger merger_;
};

}  // namespace tallystick
