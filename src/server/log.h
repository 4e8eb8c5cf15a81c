#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include "base/activity.h"
#include "column/vector.h"
#include "http/request.h"

namespace tallystick {

/// Writes one line of JSON to standard error, with the time. Any thread may call it.
void log_event(std::string_view level, std::string_view event,
               std::initializer_list<std::pair<const char*, Value>> fields = {});

void log_refusal(const Request& request, const std::exception& error);
void log_statement(const Activity::Record& record);
void log_kafka(const std::string& table, const Error& error);

}  // namespace tallystick
