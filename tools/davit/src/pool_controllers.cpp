#include "pool_controllers.hpp"

#include <davit/machine/names.hpp>
#include <davit/pool/controllers.hpp>

namespace davit::command {

void declare_pool_controllers(std::vector<ControllerEntry>& table) {
  for (const auto& [name, add] :
       {std::pair("machine-deployment", &pool::add_deployment_controller),
        std::pair("machine-set", &pool::add_set_controller),
        std::pair("machine-health-check", &pool::add_health_check_controller)}) {
    table.push_back({.name = name,
                     .manifests = "pools",
                     .custom_resources = {pool::deployment_resource, pool::set_resource,
                                          pool::health_check_resource, machine::machine_resource,
                                          machine::cluster_resource},
                     .add = add});
  }
}

}  // namespace davit::command
