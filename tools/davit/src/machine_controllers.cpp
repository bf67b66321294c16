#include "machine_controllers.hpp"

namespace davit::command {

void declare_machine_controllers(const Flags& command, machine::Options& options,
                                 std::vector<ControllerEntry>& table) {
  const auto flags = command.under("Machines");
  flags.duration("--machine-poll-period", options.poll_period,
                 "Between looks at a boot, a deletion or terminating pods");
  flags.duration("--machine-retry-period", options.retry_period,
                 "Between tries while a budget, a volume or a missing Secret blocks");
  flags.duration("--machine-sync-period", options.sync_period,
                 "Between lookups of settled instances");
  flags.count("--concurrent-machine-creates", options.max_concurrent_creates,
              "Creating calls under way at once");

  for (const auto& [name, add] : {std::pair("machine", &machine::add_machine_controller),
                                  std::pair("cloud-cluster", &machine::add_cluster_controller)}) {
    table.push_back(
        {.name = name,
         .manifests = "machines",
         .custom_resources = {machine::machine_resource, machine::cluster_resource},
         .add_with_cloud = [&options, add = add](runtime::Manager& manager, const Clouds& clouds) {
           add(manager, clouds, options);
         }});
  }
}

}  // namespace davit::command
