#pragma once

#include <davit/pool/names.hpp>
#include <davit/runtime/manager.hpp>

// None of these calls a cloud: they create and delete Machines.
namespace davit::pool {

/// Scales and rolls each MachineDeployment. It needs the controller of MachineSets too.
void add_deployment_controller(runtime::Manager& manager);

/// Brings labels and timeouts to a MachineSet's Machines, and deletes them with it. Scales a set
/// that has no MachineDeployment.
void add_set_controller(runtime::Manager& manager);

/// Deletes the Machines that a MachineHealthCheck finds unhealthy, for their pool to replace.
void add_health_check_controller(runtime::Manager& manager);

/// All three.
inline void add_controllers(runtime::Manager& manager) {
  add_deployment_controller(manager);
  add_set_controller(manager);
  add_health_check_controller(manager);
}

}  // namespace davit::pool
