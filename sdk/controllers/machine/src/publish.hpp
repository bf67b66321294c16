#pragma once

#include "provisioner.hpp"

namespace davit::machine {

/// Copies the instance's state and addresses into `record`, the primary address first.
void publish(const Order& order, const AddressPreference& configured,
             const InstanceStatus& instance, InstanceRecord& record);

}  // namespace davit::machine
