#include "server/routes.h"

#include <fmt/format.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include "base/text.h"
#include "clickhouse/queries.h"
#include "http/login.h"
#include "plan/metrics.h"
#include "server/console.h"
#include "server/log.h"

namespace tallystick {

void Routes::answer(Exchange& exchange) {
  const Request& request = exchange.request;
  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  if (!only_reads && request.method != "POST") {
    exchange.add_header("Allow", "GET, HEAD, POST");
    throw HttpError(405, ErrorCode::kNotImplemented,
                    fmt::format("The method {} is not supported.", excerpt(request.method)));
  }
  if (request.path == "/ping" || (only_reads && request.path == "/" && request.parameters.empty()))
    return exchange.respond(200, "text/plain; charset=UTF-8", "Ok.\n");
  if (only_reads && serve_console(exchange)) return;
  if (request.path != "/" && request.path != "/metrics")
    throw HttpError(404, ErrorCode::kBadArguments,
                    fmt::format("There is no page {}. Queries go to /, and there are /ping, /play, "
                                "/dashboard and /metrics.",
                                excerpt(request.path)));
  refuse_other_origins(request);
  const std::string user = log_in(request, database_);
  if (request.path == "/metrics")
    return exchange.respond(200, "text/plain; version=0.0.4; charset=UTF-8", metrics_text());
  answer_query(exchange, user, sessions_);
}

void Routes::refuse(Exchange& exchange, const std::exception& error) {
  log_refusal(exchange.request, error);
  answer_error(exchange, error);
}

std::string Routes::metrics_text() const {
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&](std::string_view name, std::string_view description, double value) {
    prometheus::ClientMetric sample;
    sample.counter.value = sample.gauge.value = value;
    families.push_back(
        {fmt::format("tallystick_{}", name),
         std::string(description),
         name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
         {sample}});
  };
  for (const double value : database_.measure())
    add(metrics()[families.size()].name, metrics()[families.size()].description, value);
  add("http_connections", "Connections that are open.",
      static_cast<double>(listener_.connection_count()));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tallystick
