#pragma once

#include "direct_calls.hpp"

// Finding and removing what bears an owner mark.
namespace davit::detail {

Task<std::vector<OwnedResource>> list_marked(SharedGate gate, OwnerFilter filter);
Task<void> remove_marked(SharedGate gate, OwnedResource resource);
Task<Removal> advance_removal(SharedGate gate, Ownership ownership,
                              std::optional<InstanceIdentifier> instance);

}  // namespace davit::detail
