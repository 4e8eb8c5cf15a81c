#include "server/configuration.h"

#include <fmt/format.h>
#include <toml++/toml.h>
#include <filesystem>
#include "base/text.h"
#include "engine/session.h"

namespace tallystick {
namespace {

struct Path {
  std::string* text;
};

struct Count {
  std::uint64_t* number;
  std::uint64_t least = 1;
  std::uint64_t greatest = 1'000'000;
};

using Place = std::variant<std::string*, Path, bool*, Count>;

std::map<std::string_view, Place> places_in(Configuration& own) {
  constexpr std::uint64_t kAny = std::uint64_t{1} << 60;
  return {
      {"path", Path{&own.location.path}},
      {"catalog", &own.location.catalog},
      {"parts", Path{&own.location.parts}},
      {"parts_cache", Count{&own.location.cache_bytes, 0, kAny}},
      {"shard", Count{&own.location.shard, 1, 256}},
      {"ray", &own.location.ray},
      {"user_files", Path{&own.user_files}},
      {"listen_host", &own.listen_host},
      {"http_port", Count{&own.http_port, 0, UINT16_MAX}},
      {"es_port", Count{&own.es_port, 0, UINT16_MAX}},
      {"es_version", &own.es_version},
      {"log_queries", &own.logs_queries},
      {"consume_kafka", &own.consumes_kafka},
      {"tls.certificate", Path{&own.certificate}},
      {"tls.key", Path{&own.key}},
      {"limits.memory", Count{&own.queries.memory, 64 << 20, kAny}},
      {"limits.running_queries", Count{&own.queries.running}},
      {"limits.waiting_queries", Count{&own.queries.waiting, 0}},
      {"limits.wait_seconds", Count{&own.queries.wait_seconds}},
      {"limits.connections", Count{&own.http.connections}},
      {"limits.body_bytes", Count{&own.http.body_bytes, 1, kAny}},
      {"limits.head_seconds", Count{&own.http.head_seconds}},
      {"limits.stall_seconds", Count{&own.http.stall_seconds}},
      {"limits.idle_seconds", Count{&own.http.idle_seconds}},
      {"limits.stop_seconds", Count{&own.stop_seconds, 0}},
  };
}

std::string text_of(const toml::node& node) {
  if (!node.is_string() && !node.is_number() && !node.is_boolean())
    fail(ErrorCode::kBadArguments, "It must be a string, a number, true or false.");
  if (node.is_string()) return node.as_string()->get();
  if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
  return node.is_integer() ? fmt::to_string(node.as_integer()->get())
                           : fmt::to_string(node.as_floating_point()->get());
}

struct Reader {
  const toml::node& node;
  const std::filesystem::path& folder;

  void operator()(std::string* text) const {
    if (!node.is_string()) fail(ErrorCode::kBadArguments, "It must be a string in quotes.");
    *text = text_of(node);
  }
  void operator()(Path path) const {
    (*this)(path.text);
    if (!path.text->empty() && path.text->find("://") == std::string::npos)
      *path.text = folder / *path.text;
  }
  void operator()(bool* flag) const {
    if (!node.is_boolean()) fail(ErrorCode::kBadArguments, "It must be true or false.");
    *flag = node.as_boolean()->get();
  }
  void operator()(Count count) const {
    if (!parse_count(text_of(node), *count.number) || *count.number < count.least ||
        *count.number > count.greatest)
      fail(ErrorCode::kBadArguments, "It must be a whole number from {} to {}.", count.least,
           count.greatest);
  }
};

void read_value(const std::string& name, const toml::node& node,
                const std::filesystem::path& folder, Configuration& configuration) {
  constexpr std::string_view kSettings = "settings.";
  if (Parameters none; name.starts_with(kSettings))
    return assign(name.substr(kSettings.size()), text_of(node), configuration.settings, none);
  const std::map<std::string_view, Place> places = places_in(configuration);
  const auto found = places.find(name);
  if (found != places.end()) return std::visit(Reader{node, folder}, found->second);
  std::vector<std::string_view> names;
  names.reserve(places.size());
  for (const auto& [known, place] : places) names.push_back(known);
  fail(ErrorCode::kUnknownSetting, "There is no such key.{}", suggestion(name, names));
}

void read_table(const toml::table& table, const std::string& prefix, const std::string& file,
                Configuration& configuration) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (node.is_table()) {
      read_table(*node.as_table(), name + '.', file, configuration);
      continue;
    }
    try {
      read_value(name, node, std::filesystem::path(file).parent_path(), configuration);
    } catch (const Error& error) {
      fail(error.code(), "{}, line {}, {}: {}", printable(file), node.source().begin.line,
           printable(name), error.what());
    }
  }
}

}  // namespace

void Configuration::read(const std::string& file) {
  const std::unique_ptr<ReadableFile> source = make_local_file_system()->open(file);
  std::string text(source->size(), 0);
  source->read(0, text);
  try {
    read_table(toml::parse(text), "", file, *this);
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::kCannotParseText, "{}, line {}: {}.", printable(file),
         error.source().begin.line, printable(error.description()));
  }
  if (certificate.empty() != key.empty())
    fail(ErrorCode::kBadArguments, "{}: TLS needs both a certificate and a key.", printable(file));
}

}  // namespace tallystick
