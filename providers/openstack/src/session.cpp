#include "session.hpp"

#include <algorithm>

#include <davit/core/backoff.hpp>
#include <davit/http/url.hpp>

#include "refusal.hpp"

namespace davit::openstack {
namespace {

constexpr Duration config_read_interval = std::chrono::seconds(5);
constexpr Duration longest_renewal_margin = std::chrono::minutes(5);
/// A longer wait would run into the caller's deadline, which reads as an unknown outcome.
constexpr Duration longest_pause_in_place = std::chrono::seconds(5);
/// Keystone locks an account after a few wrong passwords.
constexpr Backoff refused_login_backoff{.first = std::chrono::seconds(2),
                                        .limit = std::chrono::minutes(1)};
constexpr Backoff failed_login_backoff{.first = std::chrono::milliseconds(50),
                                       .limit = std::chrono::seconds(15)};

constexpr Metric requests_total{"davit_openstack_requests_total",
                                "HTTP requests to OpenStack, by service, method and status code."};

}  // namespace

Session::Session(Context context, ConfigSource source, http::TransportFactory make_transport)
    : context_(std::move(context)),
      source_(std::move(source)),
      make_transport_(std::move(make_transport)) {
  paused_until_.fill(TimePoint::min());
}

Result<std::shared_ptr<Session>> Session::open(Context context, ConfigSource source,
                                               http::TransportFactory make_transport) {
  std::shared_ptr<Session> session(
      new Session(std::move(context), std::move(source), std::move(make_transport)));
  DAVIT_CHECK(session->read_config());
  return session;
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
  failed_logins_ = 0;
  next_login_ = TimePoint::min();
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

bool Session::has_login_before(TimePoint Login::* limit) const {
  return login_ && !login_refused_ && context_.clock->now() < (*login_).*limit;
}

Task<std::shared_ptr<const Login>> Session::login() {
  if (context_.clock->now() >= next_config_read_) refresh_config();
  // While one caller renews, the others go on with the old token.
  if (has_login_before(login_lock_.in_use() > 0 ? &Login::expires_at : &Login::renew_at)) {
    co_return login_;
  }

  // If the holder is cancelled, the next in line logs in instead.
  DAVIT_CO_TRY(const auto turn, co_await login_lock_.acquire());
  while (!has_login_before(&Login::renew_at) && context_.clock->now() >= next_login_) {
    const auto connection = connection_;
    const auto asked_at = context_.clock->now();
    auto token = co_await request_token(connection);
    if (!token && token.error().code == Code::cancelled) co_return fail(token.error());
    if (!token && !is_transient(token.error().code)) refresh_config();
    if (connection != connection_) continue;
    if (token) {
      accept(*std::move(token), asked_at);
      co_return login_;
    }
    back_off(token.error().within("log in to OpenStack"));
  }
  if (has_login_before(&Login::expires_at)) co_return login_;

  auto error = login_error_;
  if (error.retry_after) error.retry_after = next_login_ - context_.clock->now();
  co_return fail(std::move(error));
}

void Session::discard(const Login& refused) {
  if (login_.get() == &refused) login_refused_ = true;
}

Task<Token> Session::request_token(std::shared_ptr<const Connection> connection) {
  const auto& config = connection->config;
  DAVIT_CO_TRY(auto request, login_request(config));
  const auto label = fmt::format("{} {}", request.method, http::printable_url(request.url));
  DAVIT_CO_CHECK(co_await await_turn(Service::identity));
  DAVIT_CO_TRY(const auto response,
               co_await exchange(connection, Service::identity, std::move(request)));
  const auto now = context_.clock->wall_now();
  if (response.status < 300) co_return read_token(config, response, now);

  const std::vector secrets{credential_of(config)};
  auto refusal = read_refusal(label, response, now, secrets);
  // Keystone's answer to a token that it does not know.
  if (refusal.status == 404 && refusal.kind == "error") refusal.error.code = Code::unauthenticated;
  co_return fail(std::move(refusal.error));
}

void Session::accept(Token token, TimePoint asked_at) {
  Login next{.connection = connection_, .token = std::move(token)};
  if (const auto lifetime = next.token.lifetime) {
    next.expires_at = asked_at + *lifetime;
    next.renew_at = next.expires_at - std::min(*lifetime / 5, longest_renewal_margin);
  }
  const bool same_project = login_ && login_->token.scope == next.token.scope;
  next.facts = same_project ? login_->facts : std::make_shared<ProjectFacts>();
  // Discovery may have been out of reach only for a while.
  if (next.facts->microversion == 0) next.facts->microversion.reset();

  context_.log->debug("logged in to OpenStack",
                      {{"user", next.token.user_name}, {"scope", next.token.scope.to_string()}});
  login_ = std::make_shared<const Login>(std::move(next));
  login_refused_ = false;
  failed_logins_ = 0;
}

void Session::back_off(const Error& error) {
  const auto& backoff = is_transient(error.code) ? failed_login_backoff : refused_login_backoff;
  const auto delay = backoff.delay(++failed_logins_, *context_.random);
  next_login_ = context_.clock->after(std::max(delay, error.retry_after.value_or(delay)));
  login_error_ = error;
  context_.log->warning("cannot log in to OpenStack", {{"error", error.message}});
}

Task<void> Session::await_turn(Service service) {
  const auto& until = paused_until_.at(std::to_underlying(service));
  while (until > context_.clock->now()) {
    const Duration left = until - context_.clock->now();
    if (left > longest_pause_in_place) {
      Error error{.code = Code::throttled,
                  .message = fmt::format("the {} service asked for a pause, which ends in {}",
                                         service_name(service), format_duration(left)),
                  .retry_after = left};
      co_return fail(std::move(error));
    }
    DAVIT_CO_CHECK(co_await context_.clock->sleep_for(left));
  }
  co_return ok();
}

Task<http::Response> Session::exchange(std::shared_ptr<const Connection> connection,
                                       Service service, http::Request request) {
  request.headers.set("Accept", "application/json");
  if (!request.body.empty()) request.headers.set("Content-Type", "application/json");
  const auto method = request.method;
  auto response = co_await connection->transport->send(std::move(request));

  // A lookup that finds no server cancels its request to Neutron, which is no error.
  const auto* no_reply =
      !response && response.error().code == Code::cancelled ? "cancelled" : "error";
  const auto code = response ? std::to_string(response->status) : no_reply;
  context_.metrics->count(requests_total,
                          {{"service", service_name(service)}, {"method", method}, {"code", code}});
  if (response && response->status >= 400) {
    if (const auto wait = http::retry_after(response->headers, context_.clock->wall_now())) {
      auto& until = paused_until_.at(std::to_underlying(service));
      until = std::max(until, context_.clock->after(*wait));
    }
  }
  co_return response;
}

}  // namespace davit::openstack
