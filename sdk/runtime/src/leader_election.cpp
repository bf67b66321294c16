#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/labels.hpp>
#include <davit/kube/resources.hpp>

#include "leader_elector.hpp"

namespace davit::runtime {
namespace {

/// A renewal must not wait behind the controllers' requests, nor past its deadline for a 429.
kube::Client unthrottled(const kube::Client& client) {
  auto options = client.options();
  options.rate_limit = {};
  options.max_throttle_wait = Duration::zero();
  return client.with_options(options);
}

Result<Lease> read_lease(json::View view) {
  if (!view.is_object()) return fail(Code::bad_reply, "a Lease is no JSON object");
  const auto spec = view["spec"];
  return Lease{.holder = spec["holderIdentity"].text(),
               .duration_seconds = spec["leaseDurationSeconds"].as_int().value_or(0),
               .acquire_time = spec["acquireTime"].text(),
               .renew_time = spec["renewTime"].text(),
               .transitions = spec["leaseTransitions"].as_int().value_or(0)};
}

}  // namespace

Result<void> LeaderElection::validate() const {
  if (lease_name.empty() || lease_namespace.empty()) {
    return fail(Code::invalid_argument, "leader election: the lease needs a name and a namespace");
  }
  if (!kube::is_valid_object_name(lease_name)) {
    return fail(Code::invalid_argument,
                "leader election: '{}' is no name: use lower-case letters, digits, '-' and '.'",
                lease_name);
  }
  if (!kube::is_valid_object_name(lease_namespace) || lease_namespace.contains('.') ||
      lease_namespace.size() > text::max_label_length) {
    return fail(
        Code::invalid_argument,
        "leader election: '{}' is no namespace: use up to 63 lower-case letters, digits and '-'",
        lease_namespace);
  }
  if (retry_period <= Duration::zero() || renew_deadline - retry_period <= retry_period / 5 ||
      lease_duration <= renew_deadline) {
    return fail(Code::invalid_argument,
                "leader election: the lease duration ({}) must exceed the renew deadline ({}), and "
                "that 1.2 times the retry period ({}), which must be positive",
                format_duration(lease_duration), format_duration(renew_deadline),
                format_duration(retry_period));
  }
  return ok();
}

LeaderElector::LeaderElector(const kube::Client& client, LeaderElection options)
    : context_(client.context()),
      client_(unthrottled(client)),
      options_(std::move(options)),
      target_{.resource = kube::lease_resource,
              .key = {options_.lease_name, options_.lease_namespace}} {
  if (options_.identity.empty()) options_.identity = context_.random->uuid();
}

Task<WriteFence::Deadline> LeaderElector::acquire() {
  context_.log->info("waiting to become the leader",
                     {{"lease", target_.key.to_string()}, {"identity", options_.identity}});
  for (;;) {
    const auto won = co_await claim_within(options_.renew_deadline / 2);
    if (won.value_or(false)) {
      co_return context_.write_fence->add_deadline(claimed_at_ + options_.renew_deadline);
    }
    const auto asked = won ? std::nullopt : won.error().retry_after;
    const auto wait = std::clamp(asked.value_or(Duration::zero()), options_.retry_period,
                                 options_.lease_duration);
    const auto jitter = options_.retry_period * context_.random->fraction();
    DAVIT_CO_CHECK(
        co_await context_.clock->sleep_for(wait + std::chrono::duration_cast<Duration>(jitter)));
  }
}

Task<void> LeaderElector::hold(WriteFence::Deadline deadline) {
  auto& clock = *context_.clock;
  const auto time_left = [&] { return *deadline - clock.now(); };
  for (;;) {
    DAVIT_CO_CHECK(co_await clock.sleep_for(std::min(options_.retry_period, time_left())));
    if (time_left() <= Duration::zero()) co_return ok();
    // Half the deadline, so that one request that hangs leaves time for another.
    const auto kept = co_await claim_within(std::min(options_.renew_deadline / 2, time_left()));
    if (!kept) continue;
    *deadline = *kept ? claimed_at_ + options_.renew_deadline : clock.now();
    if (!*kept) co_return ok();
  }
}

Task<void> LeaderElector::release() {
  if (!observed_) co_return ok();
  DAVIT_CO_TRY(const auto found, co_await client_.get(target_));
  DAVIT_CO_TRY(auto lease, read_lease(found.root()));
  if (lease.holder != options_.identity) co_return ok();
  lease.holder.clear();
  lease.duration_seconds = 1;
  DAVIT_CO_CHECK(co_await store(found.root(), std::move(lease)));
  co_return ok();
}

Task<bool> LeaderElector::claim_within(Duration limit) {
  const auto begun = context_.clock->now();
  auto won = co_await with_deadline(*context_.clock, limit, claim());
  if (won.value_or(false)) claimed_at_ = begun;
  health_ = ok();
  if (!won && won.error().code != Code::cancelled && won.error().code != Code::conflict &&
      won.error().code != Code::already_exists) {
    health_ = fail(won.error());
    context_.log->warning("the lease could not be claimed",
                          {{"lease", target_.key.to_string()}, {"error", won.error().message}});
  }
  co_return won;
}

Task<bool> LeaderElector::claim() {
  const auto found = co_await client_.get(target_);
  if (!found && found.error().code != Code::not_found) co_return fail(found.error());
  // Whoever held a lease that is gone may still be acting on it, and may have renewed it since we
  // last looked. So its going counts as a change.
  auto lease = observed_.value_or(Lease());
  lease.renew_time.clear();
  if (found) {
    DAVIT_CO_TRY(lease, read_lease(found->root()));
  }
  if (found || observed_) observe(lease);
  if (!is_free(lease)) co_return false;

  lease.renew_time = format_timestamp_micros(context_.clock->wall_now());
  lease.duration_seconds = std::chrono::ceil<std::chrono::seconds>(options_.lease_duration).count();
  if (std::exchange(lease.holder, options_.identity) != options_.identity) {
    lease.acquire_time = lease.renew_time;
    if (observed_) ++lease.transitions;
  }
  DAVIT_CO_TRY(lease, co_await store(found ? found->root() : json::View(), std::move(lease)));
  observe(lease);
  co_return true;
}

Task<Lease> LeaderElector::store(json::View read, Lease lease) {
  auto object = read.exists() ? read.to_value().get_object() : json::Object();
  object.emplace("metadata",
                 kube::ObjectMeta{.name = target_.key.name, .ns = target_.key.ns}.to_json());
  auto& spec =
      object["spec"].is_object() ? object["spec"].get_object() : object["spec"].emplace_object();
  spec["holderIdentity"] = lease.holder;
  spec["leaseDurationSeconds"] = lease.duration_seconds;
  if (!lease.acquire_time.empty()) spec["acquireTime"] = lease.acquire_time;
  if (!lease.renew_time.empty()) spec["renewTime"] = lease.renew_time;
  spec["leaseTransitions"] = lease.transitions;
  // Not a patch: the roles that were written for client-go's election allow only an update.
  auto request = read.exists() ? client_.replace(target_, object) : client_.create(target_, object);
  DAVIT_CO_TRY(const auto stored, co_await std::move(request));
  co_return read_lease(stored.root());
}

bool LeaderElector::is_free(const Lease& lease) const {
  if (context_.clock->now() < no_claim_before_) return false;
  const auto unchanged_for = context_.clock->now() - observed_at_;
  return lease.holder.empty() || lease.holder == options_.identity ||
         std::chrono::floor<std::chrono::seconds>(unchanged_for).count() >= lease.duration_seconds;
}

void LeaderElector::observe(const Lease& lease) {
  if (observed_ == lease) {
    // While we could not look, another may have claimed it, and a restore of etcd undone that.
    // Wait only once, so that a flaky server cannot keep the lease from ever being claimed.
    if (!health_ && no_claim_before_ <= observed_at_ && lease.holder != options_.identity &&
        is_free(lease)) {
      no_claim_before_ = context_.clock->after(options_.renew_deadline);
    }
    return;
  }
  // After a restore of etcd the lease may name us, or nobody, while another still leads.
  if (observed_ && lease.transitions < observed_->transitions &&
      observed_->holder != options_.identity) {
    no_claim_before_ = context_.clock->after(options_.lease_duration);
  }
  observed_ = lease;
  observed_at_ = context_.clock->now();
}

}  // namespace davit::runtime
