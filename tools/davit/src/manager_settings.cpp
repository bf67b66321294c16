#include "manager_settings.hpp"

#include "machine_controllers.hpp"
#include "node_controllers.hpp"
#include "service_controllers.hpp"
#include "update_controller.hpp"
#include "upstream_flags.hpp"

namespace davit::command {
namespace {

void declare_election_flags(const Flags& flags, bool& enabled, runtime::LeaderElection& election) {
  flags.boolean("--leader-elect", enabled, "Act only while holding the lease");
  flags.text("--leader-elect-resource-name", "NAME", election.lease_name, "The lease's name");
  flags.text("--leader-elect-resource-namespace", "NAME", election.lease_namespace,
             "The lease's namespace");
  flags.custom("--leader-elect-resource-lock", "leases", "The only kind of lock", "",
               [](const std::string& value) -> Result<void> {
                 if (value == "leases") return ok();
                 return fail(Code::invalid_argument, "expected leases");
               });
  flags.duration("--leader-elect-lease-duration", election.lease_duration,
                 "How long the others wait for a silent leader");
  flags.duration("--leader-elect-renew-deadline", election.renew_deadline,
                 "How long a leader acts without a renewal");
  flags.duration("--leader-elect-retry-period", election.retry_period, "Between renewals");
}

}  // namespace

void ManagerSettings::declare(const Flags& flags) {
  flags.texts("--controllers", "LIST", controller_lists,
              "Which to run: '*' (the default), 'name' and '-name', with commas between");
  flags.text("--cluster-name", "NAME", cluster_name, "Shown in the log and in davit_build_info");
  flags.boolean("--dry-run", kube.options.dry_run, "Log what would be done, and change nothing");
  cloud.declare(flags);
  kube.declare(flags);
  declare_node_controllers(flags, nodes, controller_table);
  declare_machine_controllers(flags, machines, controller_table);
  declare_update_controller(flags, controller_table);
  declare_service_controllers(flags, controller_table);
  declare_election_flags(flags.under("Leader election"), leader_elect, election);
  endpoints.declare(flags.under("Health and metrics"));
  declare_ignored_upstream_flags(flags);
}

std::optional<runtime::LeaderElection> ManagerSettings::leader_election() const {
  // A dry run watches beside the real manager, and must neither wait for it nor depose it.
  if (!leader_elect || kube.options.dry_run) return std::nullopt;
  return election;
}

}  // namespace davit::command
