#include "server/log.h"

#include <fmt/chrono.h>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace tallystick {

void log_event(std::string_view level, std::string_view event,
               std::initializer_list<std::pair<const char*, Value>> fields) {
  using Json = nlohmann::ordered_json;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  Json line = {{"time", fmt::format("{:%FT%T}Z", now)}, {"level", level}, {"event", event}};
  for (const auto& [name, value] : fields) {
    std::visit(
        [&]<typename T>(const T& held) {
          if constexpr (!std::is_same_v<T, std::monostate>) line[name] = held;
        },
        value);
  }
  std::fputs((line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n').c_str(), stderr);
}

void log_refusal(const Request& request, const std::exception& error) {
  log_event("warning", "refused",
            {{"address", request.address},
             {"code", static_cast<std::uint64_t>(as_error(error).code())},
             {"error", error.what()}});
}

void log_kafka(const std::string& table, const Error& error) {
  log_event(error.code() == ErrorCode::kLogicalError ? "error" : "warning", "kafka",
            {{"table", table},
             {"code", static_cast<std::uint64_t>(error.code())},
             {"error", error.what()}});
}

void log_statement(const Activity::Record& record) {
  const auto& error = record.error;
  log_event(!error ? "info" : (error->code() == ErrorCode::kLogicalError ? "error" : "warning"),
            "query",
            {{"query_id", record.id},
             {"user", record.user},
             {"address", record.address},
             {"query", record.text},
             {"seconds", record.seconds},
             {"read_rows", record.amounts.rows_read},
             {"written_rows", record.amounts.rows_written},
             {"code", error ? Value(static_cast<std::uint64_t>(error->code())) : Value()},
             {"error", error ? Value(error->what()) : Value()}});
}

}  // namespace tallystick
