#include <array>

#include <davit/command/run.hpp>
#include <davit/kube/service.hpp>
#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/service/names.hpp>

#include "program.hpp"
#include "subcommands.hpp"
#include "take_over.hpp"

namespace davit::command {
namespace {

void declare_take_over(const Flags& davit) {
  declare_take_over_of(
      davit, {machine::cluster_resource, machine::machine_resource, pool::set_resource,
              pool::deployment_resource, service::instance_resource, service::binding_resource,
              kube::Service::resource});
}

/// In the order of the help.
constexpr std::array subcommands{
    declare_manager,       //
    declare_doctor,        //
    declare_instance,      //
    declare_orphans,       //
    declare_take_over,     //
    declare_pools,         //
    declare_updates,       //
    declare_agent,         //
    declare_manifests,     //
    declare_chart,         //
    declare_providers,     //
    declare_new_provider,  //
    declare_new_operator,  //
    declare_demo,          //
    declare_fake_openstack,
};

}  // namespace

int run(int argc, const char* const* argv, const std::vector<ProviderEntry>& providers) {
  const auto declare_all = [](const Flags& davit) {
    for (const auto declare : subcommands) declare(davit);
  };
  return run_program(argc, argv,
                     {.name = "davit",
                      .description = "Connects a Kubernetes cluster to its cloud: Nodes, load "
                                     "balancers, routes and pools of servers.",
                      .providers = providers,
                      .declare_subcommands = declare_all});
}

}  // namespace davit::command
