#pragma once

#include <cstdint>
#include <string>
#include "base/settings.h"
#include "base/shared_resources.h"
#include "catalog/location.h"
#include "http/request.h"

namespace tallystick {

/// examples/tallystick.toml describes each.
struct Configuration {
  static constexpr std::uint64_t kNoPort = UINT64_MAX;

  /// Takes over what a TOML file gives. Throws if that has a key which is not known.
  void read(const std::string& file);

  Location location;
  std::string user_files;
  std::string listen_host = "127.0.0.1";
  std::uint64_t http_port = 8123;
  /// Unless it is given, 9200 if that is free.
  std::uint64_t es_port = kNoPort;
  std::string es_version = "8.19.0";
  std::string certificate;
  std::string key;
  bool logs_queries = false;
  bool consumes_kafka = true;
  std::uint64_t stop_seconds = 5;
  HttpLimits http;
  SharedResources::Limits queries;
  Settings settings{.output_format_write_statistics = true};
};

}  // namespace tallystick
