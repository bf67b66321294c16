#include "session.hpp"

#include <davit/core/detail/text.hpp>

#include "sigv4.hpp"

namespace davit::ec2 {
namespace {

constexpr Duration refetch_interval = std::chrono::seconds(10);
constexpr Duration expiry_margin = std::chrono::minutes(5);

bool has_expired(const Credentials& credentials, WallTime now) {
  return credentials.expires && *credentials.expires <= now;
}

/// A space is "+", as AWS's own SDKs send it. Emulators that verify signatures rely on that.
std::string encode_form(const http::Query& form) {
  return davit::detail::replace_all(http::encode_query(form), "%20", "+");
}

Result<http::Request> signed_request(const Config& config, Service service,
                                     const Credentials& credentials, const Call& call,
                                     WallTime now) {
  const bool is_sts = service == Service::sts;
  const auto& endpoint = is_sts ? config.sts : config.ec2;
  http::Query form{{"Action", call.action()}, {"Version", is_sts ? "2011-06-15" : "2016-11-15"}};
  form.insert(form.end(), call.parameters().begin(), call.parameters().end());
  http::Request request{.method = "POST",
                        .url = endpoint.url,
                        .body = encode_form(form),
                        .body_limit = xml::max_bytes};
  const auto from_host = std::string_view(endpoint.url).substr(endpoint.url.find("://") + 3);
  const auto path_start = from_host.find('/');
  request.headers.set("Host", std::string(from_host.substr(0, path_start)));
  request.headers.set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8");
  DAVIT_CHECK(sign({.method = request.method,
                    .path = from_host.substr(path_start),
                    .body = request.body,
                    .region = endpoint.signing_region,
                    .service = is_sts ? "sts" : "ec2",
                    .time = now},
                   credentials, request.headers));
  return request;
}

}  // namespace

Session::Session(Context context, Config config, std::shared_ptr<CredentialSource> source,
                 std::shared_ptr<http::Transport> transport)
    : launches(context.clock),
      allocations(context.clock),
      context_(std::move(context)),
      config_(std::move(config)),
      source_(std::move(source)),
      transport_(std::move(transport)) {}

bool Session::is_fresh() const {
  if (!identity_) return false;
  const auto now = context_.clock->wall_now();
  return context_.clock->now() < next_fetch_ && !has_expired(identity_->credentials, now);
}

Task<std::shared_ptr<const Identity>> Session::identity() {
  if (is_fresh()) co_return identity_;
  DAVIT_CO_TRY(const auto turn, co_await refreshing_.acquire());
  if (!is_fresh()) DAVIT_CO_CHECK(co_await refresh());
  co_return identity_;
}

void Session::distrust(const Identity& refused) {
  if (identity_.get() == &refused) next_fetch_ = TimePoint::min();
}

Duration Session::time_unexplained(const std::string& token) {
  const auto now = context_.clock->now();
  std::erase_if(unexplained_since_,
                [&](const auto& entry) { return now - entry.second > std::chrono::hours(24); });
  return now - unexplained_since_.try_emplace(token, now).first->second;
}

Task<void> Session::refresh() {
  auto& clock = *context_.clock;
  auto fetched = co_await source_->fetch();
  if (fetched && has_expired(*fetched, clock.wall_now())) {
    fetched = fail(Code::unauthenticated, "the credentials have expired");
  }
  Result<void> outcome;
  if (!fetched) {
    outcome = fail(fetched.error().within("get AWS credentials"));
  } else if (!identity_ || identity_->credentials != *fetched) {
    outcome = co_await identify(*std::move(fetched));
  }
  if (!outcome) {
    if (!identity_ || has_expired(identity_->credentials, clock.wall_now()) ||
        outcome.error().code == Code::cancelled) {
      co_return outcome;
    }
    context_.log->warning("keeping the last AWS credentials", {{"error", outcome.error().message}});
  }
  auto wait = refetch_interval;
  if (const auto& expires = identity_->credentials.expires; expires && outcome) {
    wait = std::max(wait, *expires - clock.wall_now() - expiry_margin);
  }
  next_fetch_ = clock.after(wait);
  co_return ok();
}

Task<void> Session::identify(Credentials credentials) {
  const Call call("GetCallerIdentity");
  const std::vector<Secret> no_more_secrets;
  DAVIT_CO_TRY(const auto reply, co_await send(Service::sts, credentials, call, no_more_secrets));
  if (reply.refusal) co_return fail(reply.refusal->error);
  const auto result = reply.document.root()["GetCallerIdentityResult"];
  const Scope scope{.region = config_.region, .project = result["Account"].text()};
  if (scope.project.empty()) co_return fail(Code::bad_reply, "GetCallerIdentity names no account");
  identity_ = std::make_shared<const Identity>(
      Identity{.credentials = std::move(credentials), .scope = scope, .arn = result["Arn"].text()});
  co_return ok();
}

Task<Reply> Session::send(Service service, Credentials credentials, Call call,
                          std::vector<Secret> secrets) {
  auto& clock = *context_.clock;
  DAVIT_CO_TRY(auto request, signed_request(config_, service, credentials, call, clock.wall_now()));
  const auto response = co_await transport_->send(std::move(request));
  if (!response) co_return fail(response.error().within(call.action()));
  if (response->status != 200) {
    secrets.push_back(credentials.secret_access_key);
    secrets.push_back(credentials.session_token);
    auto refusal = read_refusal(*response, clock.wall_now(), secrets);
    refusal.error = refusal.error.within(call.action());
    co_return Reply{.refusal = std::move(refusal)};
  }
  auto document = xml::Document::parse(response->body);
  if (!document) co_return fail(document.error().within(call.action()));
  if (document->root().name() != call.action() + "Response") {
    co_return fail(Code::bad_reply, "{0}: the reply is no {0}Response; check the endpoint",
                   call.action());
  }
  co_return Reply{.document = *std::move(document)};
}

}  // namespace davit::ec2
