#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/provider_caller.hpp>

// Calls that go straight to the provider, with the checks of whose instance it is.
namespace davit::detail {

using SharedCaller = std::shared_ptr<ProviderCaller>;

/// Each fails with `Code::not_mine` if `wanted` is set and the credentials see another scope.
Task<Scope> current_scope(SharedCaller caller, std::optional<Scope> wanted = std::nullopt);
Task<void> require_scope(SharedCaller caller, std::optional<Scope> wanted);
/// The same, and also for another provider's instance.
Task<void> require_same_scope(SharedCaller caller, InstanceIdentifier id);

/// What can be told of `id` with no call: an error if it is malformed, or that it is foreign.
Result<std::optional<NotMine>> check_provider(const ProviderCaller& caller,
                                              const InstanceIdentifier& id);

Task<Lookup> find_alone(SharedCaller caller, InstanceIdentifier id,
                        CallKind kind = CallKind::reading);
Task<std::vector<InstanceStatus>> list_matching(SharedCaller caller, InstanceFilter filter);
/// What bears a mark that passes `filter`, apart from instances.
Task<std::vector<OwnedResource>> list_parts(SharedCaller caller, OwnerFilter filter);
/// The checks of a spec that need no call.
Result<void> check_supported(const ProviderCaller& caller, const InstanceSpec& spec,
                             const std::optional<FloatingIpSpec>& floating_ip);
Task<void> destroy_instance(SharedCaller caller, InstanceIdentifier id);

/// Of instances that have `name` in any letter case, the one that is meant.
Result<std::optional<InstanceStatus>> choose_by_name(const std::string& name,
                                                     std::vector<InstanceStatus> candidates);

}  // namespace davit::detail
