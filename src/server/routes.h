#pragma once

#include "clickhouse/sessions.h"
#include "http/listener.h"

namespace tallystick {

/// All that the HTTP port serves: queries, /ping, /metrics and the console.
class Routes final : public Front {
 public:
  Routes(Database& database, Sessions& sessions, const Listener& listener)
      : database_(database), sessions_(sessions), listener_(listener) {}

  void answer(Exchange& exchange) override;
  void refuse(Exchange& exchange, const std::exception& error) override;

 private:
  [[nodiscard]] std::string metrics_text() const;

  Database& database_;
  Sessions& sessions_;
  const Listener& listener_;
};

}  // namespace tallystick
