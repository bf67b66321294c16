#include "creation.hpp"

#include <algorithm>

#include <davit/cloud/detail/harmless.hpp>
#include <davit/cloud/detail/seniority.hpp>

namespace davit::detail {
namespace {

Result<void> check_honoured(const ProviderCaller& caller, const InstanceSpec& spec) {
  const auto supported = caller.provider().supported_fields();
  for (const auto field : fields_set_in(spec)) {
    if (supported.contains(field)) continue;
    return fail(Code::invalid_argument, "provider '{}' does not support the field {}",
                caller.provider_name(), to_string(field));
  }
  return ok();
}

/// The search and the call may each have been under way for as long as their deadline.
Duration whole_wait(const ProviderCaller& caller) {
  const auto& options = caller.options();
  return std::max(options.settle_time, 2 * std::min(options.request_timeout, Duration::max() / 4));
}

/// Empty if there is none, or if there are several and the attempt has not `settled`: a caller with
/// stale facts may have recorded another of them since.
Task<std::optional<InstanceStatus>> keep_oldest_marked(SharedCaller caller, Ownership ownership,
                                                       bool settled) {
  const InstanceFilter filter{.owner = ownership.mark};
  DAVIT_CO_CHECK(co_await require_scope(caller, ownership.scope));
  DAVIT_CO_TRY(auto marked, co_await list_matching(caller, filter));
  DAVIT_CO_CHECK(co_await require_scope(caller, ownership.scope));
  if (marked.empty()) co_return std::nullopt;

  std::ranges::sort(marked, {}, seniority);
  for (std::size_t at = 1; at < marked.size(); ++at) {
    if (marked[at].state() == InstanceState::deleting) continue;
    if (!settled) co_return std::nullopt;
    const auto& extra = marked[at].identifier();
    caller->context().log->warning("destroying a duplicate instance",
                                   {{"instance", extra.id}, {"kept", marked[0].identifier().id}});
    DAVIT_CO_CHECK(co_await destroy_instance(caller, extra));
  }
  co_return marked.front();
}

Task<bool> has_marked_address(SharedCaller caller, OwnerMark mark) {
  const OwnerFilter filter{.cluster = mark.cluster, .owner = mark.owner};
  DAVIT_CO_TRY(const auto resources, co_await caller->call("list_owned", CallKind::reading,
                                                           &OwnedResources::list_owned, filter));
  co_return std::ranges::any_of(resources, [&](const OwnedResource& resource) {
    return resource.kind == ResourceKind::floating_ip && resource.owner == mark;
  });
}

}  // namespace

Duration time_to_settle(const ProviderCaller& caller, const Ownership& ownership) {
  if (!ownership.unsettled_attempt) return Duration::zero();
  const auto passed = caller.context().clock->wall_now() - *ownership.unsettled_attempt;
  return std::max(whole_wait(caller) - passed, Duration::zero());
}

Pending unsettled() { return {"the outcome of an earlier request is not yet known"}; }

Task<Creation> advance_creation(SharedCaller caller, InstanceSpec spec, Ownership ownership) {
  DAVIT_CO_CHECK(spec.validate());
  DAVIT_CO_CHECK(check_honoured(*caller, spec));
  DAVIT_CO_CHECK(ownership.mark.validate());
  // Only a search that began after the attempt had settled proves anything.
  const bool settled = time_to_settle(*caller, ownership) == Duration::zero();
  const auto began = caller->context().clock->now();
  DAVIT_CO_TRY(const auto existing,
               co_await harmless(keep_oldest_marked(caller, ownership, settled)));
  if (existing) co_return *existing;
  if (!settled) co_return unsettled();
  // The time that the caller stored for this attempt would settle too soon after the request.
  if (caller->context().clock->now() - began > whole_wait(*caller) / 2) {
    co_return Pending{"the search for an earlier instance was slow, so it is made again"};
  }
  co_return co_await caller->call("create", CallKind::creating, &Provider::create, spec,
                                  ownership.mark);
}

Task<Attachment> advance_attachment(SharedCaller caller, InstanceIdentifier id, FloatingIpSpec spec,
                                    Ownership ownership) {
  DAVIT_CO_CHECK(ownership.mark.validate());
  if (!spec.address.empty() && !IpAddress::parse(spec.address)) {
    co_return fail(Code::invalid_argument, "'{}' is no IP address", spec.address);
  }
  DAVIT_CO_CHECK(co_await harmless(require_scope(caller, ownership.scope)));
  DAVIT_CO_CHECK(co_await harmless(require_same_scope(caller, id)));
  if (spec.address.empty() && time_to_settle(*caller, ownership) > Duration::zero()) {
    DAVIT_CO_TRY(const bool allocated,
                 co_await harmless(has_marked_address(caller, ownership.mark)));
    if (!allocated) co_return unsettled();
  }
  co_return co_await caller->call("attach_floating_ip", CallKind::creating,
                                  &FloatingIps::attach_floating_ip, id, spec, ownership.mark);
}

}  // namespace davit::detail
