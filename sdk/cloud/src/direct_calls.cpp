#include "direct_calls.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include <davit/core/text.hpp>

namespace davit::detail {
namespace {

std::optional<NotMine> scope_mismatch(const std::optional<Scope>& wanted, const Scope& seen) {
  if (!wanted || *wanted == seen) return std::nullopt;
  return NotMine{fmt::format("it is in scope {}, and the credentials are for {}",
                             wanted->to_string(), seen.to_string())};
}

/// The credentials may have changed during the call, so the answer's own scope is checked too.
Result<Lookup> check_answer(const InstanceIdentifier& id, Lookup answer) {
  std::optional<NotMine> foreign;
  if (const auto* absent = std::get_if<Absent>(&answer)) {
    foreign = scope_mismatch(id.scope, absent->scope);
  } else if (const auto* instance = std::get_if<InstanceStatus>(&answer)) {
    if (!text::equal_ignoring_case(instance->identifier().id, id.id)) {
      return fail(Code::bad_reply, "asked for instance '{}', the provider answered with '{}'",
                  id.id, instance->identifier().id);
    }
    foreign = scope_mismatch(id.scope, instance->scope());
  }
  if (foreign) return *std::move(foreign);
  return answer;
}

}  // namespace

Task<Scope> current_scope(SharedCaller caller, std::optional<Scope> wanted) {
  DAVIT_CO_TRY(auto scope, co_await caller->call("scope", CallKind::cached, &Provider::scope));
  const auto foreign = scope_mismatch(wanted, scope);
  if (foreign) co_return fail(Code::not_mine, "{}", foreign->reason);
  co_return scope;
}

Task<void> require_scope(SharedCaller caller, std::optional<Scope> wanted) {
  if (wanted) DAVIT_CO_CHECK(co_await current_scope(caller, wanted));
  co_return ok();
}

Task<void> require_same_scope(SharedCaller caller, InstanceIdentifier id) {
  DAVIT_CO_TRY(const auto foreign, check_provider(*caller, id));
  if (foreign) co_return fail(Code::not_mine, "{}", foreign->reason);
  co_return co_await require_scope(caller, id.scope);
}

Result<std::optional<NotMine>> check_provider(const ProviderCaller& caller,
                                              const InstanceIdentifier& id) {
  if (id.id.empty()) return fail(Code::invalid_argument, "the instance's id is empty");
  if (id.provider.empty() || id.provider == caller.provider_name()) return std::nullopt;
  return NotMine{fmt::format("{} belongs to provider '{}', not to '{}'", id.provider_id(),
                             id.provider, caller.provider_name())};
}

Task<Lookup> find_alone(SharedCaller caller, InstanceIdentifier id, CallKind kind) {
  const auto reach = co_await require_same_scope(caller, id);
  if (!reach && reach.error().code == Code::not_mine) co_return NotMine{reach.error().message};
  DAVIT_CO_CHECK(reach);
  auto answer = co_await caller->call("find", kind, &Provider::find, id);
  if (answer) co_return check_answer(id, *std::move(answer));
  // Only `Absent` says that the instance is gone, so no error may look as if it did.
  if (answer.error().code == Code::not_found) answer.error().code = Code::bad_reply;
  co_return answer;
}

Task<std::vector<InstanceStatus>> list_matching(SharedCaller caller, InstanceFilter filter) {
  auto asked = filter;
  if (asked.owner && !asked.owner->validate()) asked.owner.reset();
  DAVIT_CO_TRY(auto instances,
               co_await caller->call("list", CallKind::reading, &Provider::list, asked));
  std::erase_if(instances, [&](const InstanceStatus& one) { return !filter.passes(one); });
  const auto order = [](const InstanceStatus& one) {
    return std::tie(one.name(), one.identifier().id);
  };
  std::ranges::sort(instances, {}, order);
  // Pages that shift while they are read can show an instance twice.
  const auto repeats = std::ranges::unique(instances, {}, order);
  instances.erase(repeats.begin(), repeats.end());
  co_return instances;
}

Task<std::vector<OwnedResource>> list_parts(SharedCaller caller, OwnerFilter filter) {
  if (!caller->offers<OwnedResources>()) co_return std::vector<OwnedResource>();
  DAVIT_CO_TRY(auto parts, co_await caller->call("list_owned", CallKind::reading,
                                                 &OwnedResources::list_owned, filter));
  std::erase_if(parts, [&](const OwnedResource& part) {
    return !part.owner.validate() || !filter.passes(part.owner);
  });
  co_return parts;
}

Result<void> check_supported(const ProviderCaller& caller, const InstanceSpec& spec,
                             const std::optional<FloatingIpSpec>& floating_ip) {
  DAVIT_CHECK(spec.validate());
  const auto supported = caller.provider().supported_fields();
  for (const auto field : fields_set_in(spec)) {
    if (supported.contains(field)) continue;
    return fail(Code::invalid_argument, "provider '{}' does not support the field {}",
                caller.provider_name(), to_string(field));
  }
  if (!floating_ip || caller.offers<FloatingIps>()) return ok();
  return fail(Code::unsupported, "provider '{}' has no floating IPs", caller.provider_name());
}

Task<void> destroy_instance(SharedCaller caller, InstanceIdentifier id) {
  DAVIT_CO_CHECK(co_await require_same_scope(caller, id));
  DAVIT_CO_CHECK(co_await caller->call("destroy", CallKind::changing, &Provider::destroy, id));
  // To credentials that were swapped meanwhile, any instance is "gone already".
  co_return co_await require_scope(caller, id.scope);
}

Result<std::optional<InstanceStatus>> choose_by_name(const std::string& name,
                                                     std::vector<InstanceStatus> candidates) {
  const auto is_exact = [&](const InstanceStatus& one) {
    return one.name() == name || std::ranges::count(one.fields().aliases, name) > 0;
  };
  if (std::ranges::any_of(candidates, is_exact)) std::erase_if(candidates, std::not_fn(is_exact));
  if (candidates.empty()) return std::nullopt;

  std::set<std::string_view> ids;
  for (const auto& one : candidates) ids.insert(one.identifier().id);
  if (ids.size() == 1) return candidates.front();
  return fail(Code::ambiguous, "{} instances are named '{}': {}", ids.size(), name,
              fmt::join(ids, ", "));
}

}  // namespace davit::detail
