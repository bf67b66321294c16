#include "session.hpp"

#include <algorithm>

#include "refusal.hpp"

namespace davit::openstack {
namespace {

constexpr Duration config_read_interval = std::chrono::seconds(5);
constexpr Duration longest_renewal_margin = std::chrono::minutes(5);
/// A longer wait would run into the caller's deadline, which reads as an unknown outcome.
constexpr Duration longest_pause_in_place = std::chrono::seconds(5);
/// The deadline that counts is the caller's, `CloudOptions::request_timeout`.
constexpr Duration longest_request = std::chrono::hours(1);

constexpr Metric requests_total{"davit_openstack_requests_total",
                                "HTTP requests to OpenStack, by service, method and status code."};

}  // namespace

Session::Session(Context context, ConfigSource source, http::TransportFactory make_transport)
    : context_(std::move(context)),
      source_(std::move(source)),
      make_transport_(std::move(make_transport)),
      login_(context_, "OpenStack", [this] { return log_in(); }) {}

ServicePause& Session::pause_of(Service service) {
  const auto name = fmt::format("the {} service", service_name(service));
  return pauses_.try_emplace(service, context_, name, longest_pause_in_place).first->second;
}

Result<void> Session::read_config() {
  next_config_read_ = context_.clock->after(config_read_interval);
  DAVIT_TRY(auto config, source_());
  if (connection_ && connection_->config == config) return ok();
  DAVIT_CHECK(identity_endpoint(config.auth_url));
  DAVIT_TRY(auto transport, make_transport_(context_, {.tls = config.tls, .proxy = config.proxy}));

  if (connection_) context_.log->info("the OpenStack configuration changed");
  connection_ = std::make_shared<const Connection>(
      Connection{.config = std::move(config), .transport = std::move(transport)});
  login_.reset();
  return ok();
}

void Session::refresh_config() {
  const auto read = read_config();
  auto problem = read ? std::string() : read.error().message;
  if (!read && problem != config_problem_) {
    context_.log->warning("keeping the last good OpenStack configuration", {{"error", problem}});
  }
  config_problem_ = std::move(problem);
}

Task<std::shared_ptr<const Login>> Session::login() {
  if (context_.clock->now() >= next_config_read_) refresh_config();
  auto login = co_await login_.get();
  if (!login && login.error().code == Code::cancelled) {
    co_return fail(Code::cancelled, "waiting for the identity service at {}",
                   http::printable_url(config().auth_url));
  }
  co_return login;
}

Task<kit::Grant<Login>> Session::log_in() {
  const auto connection = connection_;
  const auto asked_at = context_.clock->now();
  auto token = co_await request_token(connection);
  if (!token) {
    // If the credentials have changed, `login_` tries again at once.
    if (const auto code = token.error().code; !is_transient(code) && code != Code::cancelled) {
      refresh_config();
    }
    co_return fail(std::move(token).error());
  }

  kit::Grant<Login> grant;
  if (const auto lifetime = token->lifetime) {
    grant.expires_at = asked_at + *lifetime;
    grant.renew_at = grant.expires_at - std::min(*lifetime / 5, longest_renewal_margin);
  }
  const auto previous = login_.latest();
  const bool same_project = previous && previous->token.scope == token->scope;
  auto facts = same_project ? previous->facts : std::make_shared<ProjectFacts>();
  // Discovery may have been out of reach only for a while.
  if (facts->microversion == 0) facts->microversion.reset();

  context_.log->debug("logged in to OpenStack",
                      {{"user", token->user_name}, {"scope", token->scope.to_string()}});
  if (!same_project && !token->warning.empty()) context_.log->warning(token->warning);
  grant.value = std::make_shared<const Login>(
      Login{.connection = connection, .token = *std::move(token), .facts = std::move(facts)});
  co_return grant;
}

Task<Token> Session::request_token(std::shared_ptr<const Connection> connection) {
  const auto& config = connection->config;
  DAVIT_CO_TRY(auto url, identity_endpoint(config.auth_url));
  const kit::RestClient keystone(context_, connection->transport,
                                 rest_options(Service::identity, std::move(url)));
  DAVIT_CO_CHECK(co_await pause_of(Service::identity).wait());
  DAVIT_CO_TRY(const auto reply, co_await keystone.send(login_call(config)));
  if (reply.refusal) co_return fail(reply.refusal->error);
  const auto previous = login_.latest();
  co_return read_token(config, reply, context_.clock->wall_now(),
                       previous ? previous->token.scope.region : "");
}

kit::RestOptions Session::rest_options(Service service, std::string url) {
  return {.url = std::move(url),
          .name = fmt::format("the {} service", service_name(service)),
          .read_refusal = std::bind_front(read_refusal, service),
          .on_response = std::bind_front(&Session::note_response, this, service),
          .timeout = longest_request};
}

void Session::note_response(Service service, const kit::Call& call,
                            const Result<http::Response>& response) {
  // A lookup that finds no server cancels its request to Neutron, which is no error.
  const auto* no_reply =
      !response && response.error().code == Code::cancelled ? "cancelled" : "error";
  const auto code = response ? std::to_string(response->status) : no_reply;
  context_.metrics->count(
      requests_total,
      {{"service", service_name(service)}, {"method", call.method}, {"code", code}});
  if (response && response->status >= 400) {
    if (const auto wait = http::retry_after(response->headers, context_.clock->wall_now())) {
      pause_of(service).begin(*wait);
    }
  }
}

}  // namespace davit::openstack
