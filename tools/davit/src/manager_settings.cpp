#include "manager_settings.hpp"

#include <array>

#include "machine_controllers.hpp"
#include "node_controllers.hpp"
#include "service_controllers.hpp"
#include "update_controller.hpp"

namespace davit::command {
namespace {

// Flags of upstream's manager that deployments pass, and that have no meaning here.
constexpr std::array ignored_switches{
    "--allocate-node-cidrs",
    "--allow-untagged-cloud",
    "--alsologtostderr",
    "--authentication-skip-lookup",
    "--authentication-tolerate-lookup-failure",
    "--configure-cloud-routes",
    "--contention-profiling",
    "--disable-http2-serving",
    "--enable-leader-migration",
    "--logtostderr",
    "--permit-address-sharing",
    "--permit-port-sharing",
    "--profiling",
    "--use-service-account-credentials",
};
constexpr std::array ignored_options{
    "--authentication-kubeconfig",
    "--authentication-token-webhook-cache-ttl",
    "--authorization-always-allow-paths",
    "--authorization-kubeconfig",
    "--authorization-webhook-cache-authorized-ttl",
    "--authorization-webhook-cache-unauthorized-ttl",
    "--cert-dir",
    "--cidr-allocator-type",
    "--client-ca-file",
    "--cluster-cidr",
    "--concurrent-node-status-updates",
    "--concurrent-service-syncs",
    "--controller-start-interval",
    "--external-cloud-volume-plugin",
    "--feature-gates",
    "--http2-max-streams-per-connection",
    "--kube-api-content-type",
    "--leader-migration-config",
    "--log-flush-frequency",
    "--min-resync-period",
    "--node-sync-period",
    "--requestheader-allowed-names",
    "--requestheader-client-ca-file",
    "--requestheader-extra-headers-prefix",
    "--requestheader-group-headers",
    "--requestheader-uid-headers",
    "--requestheader-username-headers",
    "--route-reconciliation-period",
    "--stderrthreshold",
    "--tls-cipher-suites",
    "--tls-min-version",
    "--user-agent",
    "--vmodule",
    "--webhook-bind-address",
    "--webhook-secure-port",
    "--webhooks",
};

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
  for (const auto* name : ignored_switches) flags.ignored(name, true);
  for (const auto* name : ignored_options) flags.ignored(name, false);
}

std::optional<runtime::LeaderElection> ManagerSettings::leader_election() const {
  // A dry run watches beside the real manager, and must neither wait for it nor depose it.
  if (!leader_elect || kube.options.dry_run) return std::nullopt;
  return election;
}

}  // namespace davit::command
