#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate.hpp"

// Calls that go straight to the provider, with the checks of whose instance it is.
namespace davit::detail {

using SharedGate = std::shared_ptr<Gate>;

Task<Scope> current_scope(SharedGate gate);
/// Fails with `Code::not_mine` if `wanted` is set and the credentials see another scope.
Task<void> require_scope(SharedGate gate, std::optional<Scope> wanted);
/// The same, and also for another provider's instance.
Task<void> require_reach(SharedGate gate, InstanceIdentifier id);

/// What can be told of `id` with no call: an error if it is malformed, or that it is foreign.
Result<std::optional<NotMine>> screen(const Gate& gate, const InstanceIdentifier& id);

Task<Lookup> find_alone(SharedGate gate, InstanceIdentifier id, CallKind kind = CallKind::reading);
Task<std::vector<InstanceStatus>> list_matching(SharedGate gate, InstanceFilter filter);
Task<void> destroy_instance(SharedGate gate, InstanceIdentifier id);

/// Of instances that have `name` in any letter case, the one that is meant.
Result<std::optional<InstanceStatus>> choose_by_name(const std::string& name,
                                                     std::vector<InstanceStatus> candidates);

}  // namespace davit::detail
