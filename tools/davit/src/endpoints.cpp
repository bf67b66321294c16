#include "endpoints.hpp"

#include <davit/core/file.hpp>
#include <davit/http/url.hpp>

namespace davit::command {
namespace {

http::Response plain_reply(int status, std::string body) {
  http::Response response{.status = status, .body = std::move(body)};
  response.headers.set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return response;
}

struct Routes {
  std::shared_ptr<Clock> clock;
  std::shared_ptr<PrometheusMetrics> metrics;
  std::function<Result<void>()> health;
  /// Until then, or until it has been healthy, a manager is only starting.
  TimePoint starting_until;

  http::Response check(bool forgive_start) {
    const auto healthy = health();
    if (healthy) starting_until = TimePoint::min();
    if (healthy || (forgive_start && clock->now() < starting_until))
      return plain_reply(200, "ok\n");
    return plain_reply(503, healthy.error().message + "\n");
  }

  Task<http::Response> answer(http::Request request) {
    const auto url = http::Url::parse(request.url);
    const auto path = url && url->segments.size() == 1 ? url->segments[0] : "";
    if (request.method != "GET" && request.method != "HEAD") {
      auto refusal = plain_reply(405, "only GET is served\n");
      refusal.headers.set("Allow", "GET, HEAD");
      co_return refusal;
    }
    if (path == "metrics") co_return plain_reply(200, metrics->render());
    if (path == "livez") co_return plain_reply(200, "ok\n");
    if (path == "healthz" || path == "readyz") co_return check(path == "healthz");
    co_return plain_reply(404, "served here: /livez /healthz /readyz /metrics\n");
  }
};

Result<http::ServerIdentity> identity_from(const EndpointFlags& flags) {
  if (flags.certificate_file.empty() != flags.key_file.empty()) {
    return fail(Code::invalid_argument, "--tls-cert-file and --tls-private-key-file go together");
  }
  if (flags.key_file.empty()) return http::ServerIdentity::self_signed();
  DAVIT_TRY(auto certificate, read_text_file(flags.certificate_file));
  DAVIT_TRY(auto key, read_text_file(flags.key_file));
  return http::ServerIdentity{.certificate = std::move(certificate), .key = Secret(std::move(key))};
}

}  // namespace

void EndpointFlags::declare(const Flags& flags) {
  constexpr std::size_t last_port = 65535;
  flags.text("--bind-address", "IP", address, "Where to listen");
  flags.count("--secure-port", port, "The HTTPS port; 0 for none", 0, last_port);
  flags.text("--tls-cert-file", "FILE", certificate_file, "By default, a self-signed one");
  flags.text("--tls-private-key-file", "FILE", key_file, "The certificate's key");
}

Result<std::unique_ptr<http::Server>> EndpointFlags::listen(
    const Context& context, std::shared_ptr<PrometheusMetrics> metrics,
    std::function<Result<void>()> health) const {
  if (port == 0) return nullptr;
  DAVIT_TRY(auto identity, identity_from(*this));
  const auto routes = std::make_shared<Routes>(
      Routes{.clock = context.clock,
             .metrics = std::move(metrics),
             .health = std::move(health),
             .starting_until = context.clock->after(std::chrono::minutes(1))});
  auto server = http::Server::listen(
      context, {.address = address, .port = static_cast<int>(port), .tls = std::move(identity)},
      [routes](http::Request request) { return routes->answer(std::move(request)); });
  if (!server) return fail(server.error().within("--bind-address and --secure-port"));
  return server;
}

}  // namespace davit::command
