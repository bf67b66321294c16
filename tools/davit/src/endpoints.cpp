#include "endpoints.hpp"

#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/core/printable.hpp>
#include <davit/http/url.hpp>

#include "connections.hpp"

namespace davit::command {
namespace {

http::Response plain_reply(int status, std::string body) {
  http::Response response{.status = status, .body = std::move(body)};
  response.headers.set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return response;
}

http::Response access_refusal(const Error& error) {
  auto refusal = plain_reply(503, printable(error.message) + "\n");
  if (error.code == Code::permission_denied) refusal.status = 403;
  if (error.code == Code::throttled) refusal.status = 429;
  if (error.code == Code::unauthenticated) {
    refusal.status = 401;
    refusal.headers.set("WWW-Authenticate", "Bearer");
  }
  return refusal;
}

/// `name` is a path without its slash.
bool is_among(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    if (pattern.starts_with('/')) pattern.remove_prefix(1);
    if (!pattern.ends_with('*')) return name == pattern;
    return name.starts_with(pattern.substr(0, pattern.size() - 1));
  });
}

struct Routes {
  std::shared_ptr<Clock> clock;
  std::shared_ptr<PrometheusMetrics> metrics;
  std::function<Result<void>()> health;
  /// Until then, or until it has been healthy, a manager is only starting.
  TimePoint starting_until;
  /// Null if anyone may read the metrics.
  std::unique_ptr<AccessCheck> access;

  http::Response check(bool forgive_start) {
    const auto healthy = health();
    if (healthy) starting_until = TimePoint::min();
    if (healthy || (forgive_start && clock->now() < starting_until))
      return plain_reply(200, "ok\n");
    return plain_reply(503, printable(healthy.error().message) + "\n");
  }

  Task<http::Response> answer(http::Request request, std::string certificate_chain) {
    const auto url = http::Url::parse(request.url);
    const auto path = url && url->segments.size() == 1 ? url->segments[0] : "";
    if (request.method != "GET" && request.method != "HEAD") {
      auto refusal = plain_reply(405, "only GET is served\n");
      refusal.headers.set("Allow", "GET, HEAD");
      co_return refusal;
    }
    if (path == "livez") co_return plain_reply(200, "ok\n");
    if (path == "healthz" || path == "readyz") co_return check(path == "healthz");
    if (path != "metrics") {
      co_return plain_reply(404, "served here: /livez /healthz /readyz /metrics\n");
    }
    if (access) {
      const auto allowed =
          co_await access->check(std::move(request), "/metrics", std::move(certificate_chain));
      if (!allowed) co_return access_refusal(allowed.error());
    }
    co_return plain_reply(200, metrics->render());
  }
};

Result<kube::Client> reviewer(const Session& session, const kube::Client& own,
                              std::string_view flag, const std::string& kubeconfig) {
  if (kubeconfig.empty()) return own;
  auto client = KubeFlags{.kubeconfig = kubeconfig}.connect(session);
  if (!client) return fail(client.error().within(flag));
  return client;
}

Result<std::unique_ptr<AccessCheck>> make_access_check(const EndpointFlags& flags,
                                                       const Session& session,
                                                       const kube::Client& own) {
  const auto& open = flags.open_paths;
  if (!open.empty() &&
      !(is_among(open, "livez") && is_among(open, "healthz") && is_among(open, "readyz"))) {
    session.context.log->warning(
        "/livez, /healthz and /readyz stay open, although --authorization-always-allow-paths "
        "does not list them all");
  }
  if (is_among(open, "metrics")) return nullptr;
  DAVIT_TRY(const auto authenticator,
            reviewer(session, own, "--authentication-kubeconfig", flags.authentication_kubeconfig));
  DAVIT_TRY(const auto authorizer,
            reviewer(session, own, "--authorization-kubeconfig", flags.authorization_kubeconfig));
  auto access = std::make_unique<AccessCheck>(authenticator, authorizer, flags.access);
  DAVIT_CHECK(access->start());
  return access;
}

/// Anyone can connect, so a connection may hold little, and not for long.
http::ServerOptions bounded(http::ServerOptions options) {
  options.max_connections = 256;
  options.header_limit = std::size_t{32} << 10U;
  options.body_limit = 0;
  options.transfer_timeout = std::chrono::seconds(10);
  options.handler_timeout = std::chrono::seconds(30);
  return options;
}

}  // namespace

Endpoints::Endpoints(Context context, std::unique_ptr<http::Server> server,
                     ServingCertificates certificates)
    : context_(std::move(context)),
      server_(std::move(server)),
      certificates_(std::move(certificates)) {}

Task<void> Endpoints::run() { return run_first(server_->run(), follow_certificates()); }

Task<void> Endpoints::follow_certificates() {
  for (;;) {
    DAVIT_CO_CHECK(co_await context_.clock->sleep_for(std::chrono::minutes(1)));
    if (const auto read = certificates_.refresh(*server_); !read) {
      context_.log->warning("keeping the last certificate", {{"error", read.error().message}});
    }
  }
}

void EndpointFlags::declare(const Flags& flags) {
  constexpr std::size_t last_port = 65535;
  flags.text("--bind-address", "IP", address, "Where to listen");
  flags.count("--secure-port", port, "The HTTPS port; 0 for none", 0, last_port);
  tls.declare(flags);

  const auto readers = flags.under("Who may read the metrics");
  readers.list("--authorization-always-allow-paths", "LIST",
               "Paths that anyone may read, beside the probes",
               [this](const std::string& path) -> Result<void> {
                 if (path.find('*') < path.size() - 1) {
                   return fail(Code::invalid_argument, "expected '*' only at the end of a path");
                 }
                 open_paths.push_back(path);
                 return ok();
               });
  readers.text("--authentication-kubeconfig", "FILE", authentication_kubeconfig,
               "Where to ask whose a token is; by default as --kubeconfig");
  readers.text("--authorization-kubeconfig", "FILE", authorization_kubeconfig,
               "Where to ask who may read; by default as --kubeconfig");
  readers.text("--client-ca-file", "FILE", access.client_ca_file,
               "Who signs clients' certificates; by default the cluster's client CA");
  readers.boolean("--authentication-skip-lookup", access.skip_lookup,
                  "Do not look the cluster's client CA up");
  readers.duration("--authentication-token-webhook-cache-ttl", access.token_ttl,
                   "How long a token's review is kept", Duration::zero());
  readers.duration("--authorization-webhook-cache-authorized-ttl", access.allowed_ttl,
                   "How long a yes is kept", Duration::zero());
  readers.duration("--authorization-webhook-cache-unauthorized-ttl", access.denied_ttl,
                   "How long a no is kept", Duration::zero());
}

bool EndpointFlags::needs_review_rights() const {
  return port != 0 && !is_among(open_paths, "metrics") &&
         (authentication_kubeconfig.empty() || authorization_kubeconfig.empty());
}

Result<std::unique_ptr<Endpoints>> EndpointFlags::listen(
    const Session& session, const kube::Client& client, std::shared_ptr<PrometheusMetrics> metrics,
    std::function<Result<void>()> health) const {
  if (port == 0) return nullptr;
  const auto& context = session.context;
  auto options = bounded(tls.rules);
  options.address = address;
  options.port = static_cast<int>(port);
  DAVIT_TRY(auto certificates, ServingCertificates::open(tls, *context.log, options));
  DAVIT_TRY(auto access_check, make_access_check(*this, session, client));
  const auto routes = std::make_shared<Routes>(
      Routes{.clock = context.clock,
             .metrics = std::move(metrics),
             .health = std::move(health),
             .starting_until = context.clock->after(std::chrono::minutes(1)),
             .access = std::move(access_check)});
  auto server = http::Server::listen_with_certificates(
      context, std::move(options), [routes](http::Request request, std::string chain) {
        return routes->answer(std::move(request), std::move(chain));
      });
  if (!server) return fail(server.error().within("--bind-address, --secure-port and --tls-*"));
  return std::make_unique<Endpoints>(context, *std::move(server), std::move(certificates));
}

}  // namespace davit::command
