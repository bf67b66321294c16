#include "session.hpp"

#include <davit/cloud/service_pause.hpp>

namespace davit::ec2 {
namespace {

constexpr Duration refetch_interval = std::chrono::seconds(10);
constexpr Duration expiry_margin = std::chrono::minutes(5);

/// A missing token file, say, must not read as a missing instance or as a fault of a spec.
Error as_login_failure(Error error) {
  if (!is_transient(error.code) && !may_have_taken_effect(error.code)) {
    error.code = Code::unauthenticated;
  }
  if (error.retry_after) error.retry_after = std::min(*error.retry_after, ServicePause::longest);
  return error;
}

}  // namespace

Session::Session(Context context, Config config, std::shared_ptr<CredentialSource> source,
                 const std::shared_ptr<http::Transport>& transport)
    : ec2(context.clock, transport, Service::ec2, config.ec2),
      elb(context.clock, transport, Service::elb, config.load_balancers.endpoint),
      tokens(context.clock, config.cache_directory.empty()
                                ? ""
                                : config.cache_directory / "refused-tokens" / config.region),
      context_(std::move(context)),
      config_(std::move(config)),
      source_(std::move(source)),
      sts_(context_.clock, transport, Service::sts, config_.sts),
      login_(context_, "AWS", [this] { return log_in(); }) {}

void Session::distrust(const Identity& refused) {
  // EC2 may go on refusing what STS accepts, and that must not cost a login for each call.
  if (login_.latest().get() != &refused || context_.clock->now() < next_distrust_) return;
  next_distrust_ = context_.clock->after(refetch_interval);
  verified_.reset();
  source_->note_refusal();
  login_.reject(refused);
}

Task<kit::Grant<Identity>> Session::log_in() {
  auto& clock = *context_.clock;
  auto credentials = co_await source_->fetch();
  if (!credentials) co_return fail(as_login_failure(std::move(credentials).error()));

  kit::Grant<Identity> grant{.value = verified_, .renew_at = clock.after(refetch_interval)};
  if (credentials->expires) {
    const auto left = *credentials->expires - clock.wall_now();
    grant.renew_at = clock.after(std::max(refetch_interval, left - expiry_margin));
    if (!credentials->usable_after_expiry) grant.expires_at = clock.after(left);
  }
  if (grant.expires_at <= clock.now()) {
    co_return fail(Code::unauthenticated, "the credentials have expired");
  }
  if (grant.value && grant.value->credentials == *credentials) co_return grant;

  auto identity = co_await identify(*credentials);
  if (!identity) {
    if (identity.error().code == Code::unauthenticated) source_->note_refusal();
    co_return fail(as_login_failure(std::move(identity).error()));
  }
  grant.value = verified_ = std::make_shared<const Identity>(*std::move(identity));
  co_return grant;
}

Task<Identity> Session::identify(Credentials credentials) {
  DAVIT_CO_TRY(const auto reply, co_await sts_.send(Call("GetCallerIdentity"), credentials));
  if (reply.refusal) co_return fail(reply.refusal->error);
  const auto result = reply.document.root()["GetCallerIdentityResult"];
  const Scope scope{.region = config_.region, .project = result["Account"].text()};
  if (scope.project.empty()) co_return fail(Code::bad_reply, "GetCallerIdentity names no account");
  co_return Identity{
      .credentials = std::move(credentials), .scope = scope, .arn = result["Arn"].text()};
}

}  // namespace davit::ec2
