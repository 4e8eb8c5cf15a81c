#pragma once

#include <cstdint>
#include <string>
#include "base/settings.h"
#include "base/shared_resources.h"
#include "http/request.h"

namespace tallystick {

/// examples/tallystick.toml describes each.
struct Configuration {
  /// Takes over what a TOML file gives. Throws if that has a key which is not known.
  void read(const std::string& file);

  std::string path;
  std::string user_files;
  std::string listen_host = "127.0.0.1";
  std::uint64_t http_port = 8123;
  std::string certificate;
  std::string key;
  bool logs_queries = false;
  std::uint64_t stop_seconds = 5;
  HttpLimits http;
  SharedResources::Limits queries;
  Settings settings{.output_format_write_statistics = true};
};

}  // namespace tallystick
