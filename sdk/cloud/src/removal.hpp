#pragma once

#include "direct_calls.hpp"

// Finding and removing what bears an owner mark.
namespace davit::detail {

Task<std::vector<OwnedResource>> list_marked(SharedCaller caller, OwnerFilter filter);
Task<void> remove_marked(SharedCaller caller, OwnedResource resource);
Task<Removal> advance_removal(SharedCaller caller, Ownership ownership,
                              std::optional<InstanceIdentifier> instance);

}  // namespace davit::detail
