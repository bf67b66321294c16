#pragma once

#include "direct_calls.hpp"

// Making what bears an owner mark, without ever making it twice.
namespace davit::detail {

Duration time_to_settle(const Gate& gate, const Ownership& ownership);
/// What to answer while `time_to_settle` has not run out.
Pending unsettled();

Task<Creation> advance_creation(SharedGate gate, InstanceSpec spec, Ownership ownership);
Task<Attachment> advance_attachment(SharedGate gate, InstanceIdentifier id, FloatingIpSpec spec,
                                    Ownership ownership);

}  // namespace davit::detail
