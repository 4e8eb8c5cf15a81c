#include "elastic/front.h"

#include "base/text.h"
#include "elastic/filter_path.h"
#include "elastic/routes.h"
#include "engine/session.h"
#include "http/encodings.h"
#include "http/held_body.h"
#include "http/login.h"

namespace tallystick::elastic {

namespace {

constexpr std::size_t kMostBytesOfIds = 512 << 20;

void add_product(Exchange& exchange) { exchange.add_header("X-Elastic-Product", "Elasticsearch"); }

void answer_error(Exchange& exchange, const std::exception& error) {
  const Refusal refusal = Refusal::of(error);
  add_product(exchange);
  if (refusal.status() == 401)
    exchange.add_header("WWW-Authenticate", R"(Basic realm="Tallystick", charset="UTF-8")");
  exchange.respond(refusal.status(), Reply().content_type, refusal.body());
}

/// Sends a reply as it grows.
class Sender {
 public:
  Sender(Exchange& exchange, const Reply& reply) : exchange_(exchange), reply_(reply) {}

  [[nodiscard]] bool has_begun() const { return body_ != nullptr; }

  void send(std::string_view text) {
    constexpr std::size_t kWorthCompressing = 4096;
    if (!body_) {
      exchange_.set_status(reply_.status);
      add_product(exchange_);
      exchange_.add_header("Content-Type", reply_.content_type);
      body_ = encoder_for(exchange_, text.size() >= kWorthCompressing);
    }
    body_->write(text);
  }

  void finish() {
    send(reply_.text);
    body_->commit();
    exchange_.commit();
  }

 private:
  Exchange& exchange_;
  const Reply& reply_;
  std::unique_ptr<WritableFile> body_;
};

void run(const Route& route, Call& call, Sender& sender) {
  /// JSON takes about this many times its text's room once it is parsed.
  constexpr std::size_t kGrowth = 8;
  const std::string paths = call.parameter("filter_path");
  const bool is_pretty = call.flag("pretty");
  const bool is_reshaped = is_pretty || !paths.empty();
  // A bad one must fail before anything is changed.
  std::ignore = filtered({}, paths);
  Reservation room(call.body.size());
  std::size_t counted = 0;
  call.out.send = [&](std::string& text) {
    if (is_reshaped)
      return room.grow(kGrowth * (text.size() - std::exchange(counted, text.size())));
    sender.send(std::string_view(text).substr(0, text.size() - 1));
    text.erase(0, text.size() - 1);
  };
  route.handler(call);
  // A handler that has applied the filter itself takes it away.
  if ((is_pretty || (is_reshaped && call.parameters.contains("filter_path"))) &&
      call.out.content_type == Reply().content_type)
    call.out.text = dump(filtered(parse_json(call.out.text, 4 * kDeepestJson), paths), is_pretty) +
                    (is_pretty ? "\n" : "");
}

}  // namespace

Front::Front(Database& database, Settings settings, std::string version,
             std::function<void(const Request&, const std::exception&)> on_refusal)
    : database_(database),
      settings_(std::move(settings)),
      on_refusal_(std::move(on_refusal)),
      shared_(new Shared{.version = std::move(version), .ids = IdIndex(kMostBytesOfIds)}) {}

Front::~Front() = default;

void Front::answer(Exchange& exchange) {
  const Request& request = exchange.request;
  refuse_other_origins(request);
  Settings settings = settings_;
  settings.user = log_in(request, database_);
  Json parts;
  const Route& route = find_route(request, parts);
  Json parameters = Json::object();
  for (const auto& [name, value] : request.parameters)
    parameters[name] = value.empty() ? Json() : Json(value);
  const bool has_documents = route.kind == "Insert";
  const HeldBody body(exchange, body_of(exchange), has_documents ? 100 << 20 : 16 << 20);

  std::atomic deadline = Call::Clock::time_point::max();
  QueryMonitor monitor;
  monitor.tick = [&] {
    if (exchange.has_client_left())
      fail(ErrorCode::kCancelled, "The request was cancelled, since its client has gone.");
    if (Call::Clock::now() > deadline.load())
      fail(ErrorCode::kTimeoutExceeded, "The search has run past its [timeout].");
  };
  std::string text =
      fmt::format("{} {} {}", request.method, request.path,
                  has_documents ? "" : body.text().substr(0, Activity::kLongestText));
  Reply reply;
  Sender sender(exchange, reply);
  try {
    Session(database_, std::move(settings), {})
        .perform(route.kind, std::move(text), monitor, {.address = request.address},
                 [&](BindContext& context) {
                   Call call{request, parts,    parameters, body.text(),
                             context, *shared_, reply,      deadline};
                   run(route, call, sender);
                 });
  } catch (const std::exception& error) {
    // Without a commit the connection is cut, which is all that can still tell the client.
    if (!sender.has_begun()) answer_error(exchange, error);
    return;
  }
  sender.finish();
}

void Front::refuse(Exchange& exchange, const std::exception& error) {
  on_refusal_(exchange.request, error);
  answer_error(exchange, error);
}

void Front::sweep() { shared_->cursors.sweep(); }

}  // namespace tallystick::elastic
