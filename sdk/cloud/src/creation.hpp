#pragma once

#include "direct_calls.hpp"

// Making what bears an owner mark, without ever making it twice.
namespace davit::detail {

Duration time_to_settle(const ProviderCaller& caller, const Ownership& ownership);
/// What to answer while `time_to_settle` has not run out.
Pending unsettled();

Task<Creation> advance_creation(SharedCaller caller, InstanceSpec spec, Ownership ownership);
Task<Attachment> advance_attachment(SharedCaller caller, InstanceIdentifier id, FloatingIpSpec spec,
                                    Ownership ownership);

}  // namespace davit::detail
