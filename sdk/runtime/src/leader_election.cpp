#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/core/detail/json.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/labels.hpp>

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

Result<Lease> Lease::from_json(json::View view) {
  if (!view.is_object()) return fail(Code::bad_reply, "a Lease is no JSON object");
  const auto spec = view["spec"];
  return Lease{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
               .spec = {.holder = spec["holderIdentity"].text(),
                        .duration_seconds = spec["leaseDurationSeconds"].as_int().value_or(0),
                        .acquire_time = spec["acquireTime"].text(),
                        .renew_time = spec["renewTime"].text(),
                        .transitions = spec["leaseTransitions"].as_int().value_or(0)},
               .whole = view.to_value().get_object()};
}

json::Object Lease::to_json() const {
  auto object = whole;
  if (object.empty()) object["metadata"] = metadata.to_json();
  auto& member = object["spec"];
  auto& fields = member.is_object() ? member.get_object() : member.emplace_object();
  fields["holderIdentity"] = spec.holder;
  fields["leaseDurationSeconds"] = spec.duration_seconds;
  davit::detail::put(fields, "acquireTime", spec.acquire_time);
  davit::detail::put(fields, "renewTime", spec.renew_time);
  fields["leaseTransitions"] = spec.transitions;
  return object;
}

LeaderElector::LeaderElector(const kube::Client& client, LeaderElection options)
    : context_(client.context()),
      client_(unthrottled(client)),
      leases_(client_),
      options_(std::move(options)),
      key_{.name = options_.lease_name, .ns = options_.lease_namespace} {
  if (options_.identity.empty()) options_.identity = context_.random->uuid();
}

Task<WriteFence::Deadline> LeaderElector::acquire() {
  context_.log->info("waiting to become the leader",
                     {{"lease", key_.to_string()}, {"identity", options_.identity}});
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
  DAVIT_CO_TRY(auto lease, co_await leases_.get(key_));
  if (lease.spec.holder != options_.identity) co_return ok();
  lease.spec.holder.clear();
  lease.spec.duration_seconds = 1;
  DAVIT_CO_CHECK(co_await store(std::move(lease)));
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
                          {{"lease", key_.to_string()}, {"error", won.error().message}});
  }
  co_return won;
}

Task<bool> LeaderElector::claim() {
  auto lease = co_await leases_.get(key_);
  if (!lease && lease.error().code != Code::not_found) co_return fail(lease.error());
  if (lease) {
    observe(*lease);
    if (!is_free(*lease)) co_return false;
    auto ours = claimed(*std::move(lease));
    lease = co_await store(std::move(ours));
  } else {
    Lease fresh{.metadata = {.name = key_.name, .ns = key_.ns}};
    // Whoever held a lease that is gone may still be acting on it, and may have renewed it since we
    // last looked. So its going counts as a change.
    fresh.spec = observed_.value_or(Lease::Spec());
    fresh.spec.renew_time.clear();
    if (observed_) observe(fresh);
    if (!is_free(fresh)) co_return false;
    const auto ours = claimed(std::move(fresh));
    lease = co_await leases_.create(ours);
  }
  if (!lease) co_return fail(lease.error());
  observe(*lease);
  co_return true;
}

// Not a patch: the roles that were written for client-go's election allow only an update.
Task<Lease> LeaderElector::store(Lease lease) {
  const kube::Target target{.resource = Lease::resource, .key = key_};
  DAVIT_CO_TRY(const auto stored, co_await client_.replace(target, lease.to_json()));
  co_return Lease::from_json(stored.root());
}

bool LeaderElector::is_free(const Lease& lease) const {
  if (context_.clock->now() < no_claim_before_) return false;
  const auto unchanged_for = context_.clock->now() - observed_at_;
  return lease.spec.holder.empty() || lease.spec.holder == options_.identity ||
         std::chrono::floor<std::chrono::seconds>(unchanged_for).count() >=
             lease.spec.duration_seconds;
}

Lease LeaderElector::claimed(Lease lease) const {
  auto& spec = lease.spec;
  spec.renew_time = format_timestamp_micros(context_.clock->wall_now());
  spec.duration_seconds = std::chrono::ceil<std::chrono::seconds>(options_.lease_duration).count();
  if (spec.holder != options_.identity) {
    spec.holder = options_.identity;
    spec.acquire_time = spec.renew_time;
    if (observed_) ++spec.transitions;
  }
  return lease;
}

void LeaderElector::observe(const Lease& lease) {
  if (observed_ == lease.spec) {
    // While we could not look, another may have claimed it, and a restore of etcd undone that.
    // Wait only once, so that a flaky server cannot keep the lease from ever being claimed.
    if (!health_ && no_claim_before_ <= observed_at_ && lease.spec.holder != options_.identity &&
        is_free(lease)) {
      no_claim_before_ = context_.clock->after(options_.renew_deadline);
    }
    return;
  }
  // After a restore of etcd the lease may name us, or nobody, while another still leads.
  if (observed_ && lease.spec.transitions < observed_->transitions &&
      observed_->holder != options_.identity) {
    no_claim_before_ = context_.clock->after(options_.lease_duration);
  }
  observed_ = lease.spec;
  observed_at_ = context_.clock->now();
}

}  // namespace davit::runtime
