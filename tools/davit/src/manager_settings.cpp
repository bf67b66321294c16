#include "manager_settings.hpp"

#include <davit/core/text.hpp>
#include <davit/kube/resources.hpp>

#include "balancer_controller.hpp"
#include "cluster_findings.hpp"
#include "machine_controllers.hpp"
#include "node_controllers.hpp"
#include "permissions.hpp"
#include "pool_controllers.hpp"
#include "route_controller.hpp"
#include "service_controllers.hpp"
#include "update_controller.hpp"
#include "upstream_flags.hpp"

namespace davit::command {
namespace {

const kube::ObjectKey upstream_lease_key{.name = upstream_lease, .ns = "kube-system"};

/// Release 0.1 left this controller to upstream's manager, which ran beside it. A lease that has
/// lapsed counts too: after a reboot, that manager may be about to come back.
Task<void> check_upstream_is_absent(kube::Client client, std::string controller) {
  const auto lease =
      co_await client.get({.resource = kube::lease_resource, .key = upstream_lease_key});
  if (lease ? is_held_by_davit(lease->root()) : lease.error().code == Code::not_found) {
    co_return ok();
  }
  if (!lease && lease.error().code != Code::permission_denied) co_return fail(lease.error());
  co_return fail(Code::failed_precondition,
                 "another manager may run it, since the lease {0} {1}; if so give "
                 "--controllers=*,-{2}, and if not --controllers=*,{2}",
                 upstream_lease_key.to_string(), lease ? "is not Davit's" : "cannot be read",
                 controller);
}

/// Otherwise its caches would fail, and the whole manager would never be ready.
Task<void> check_rights(kube::Client client, ControllerEntry entry) {
  const auto shared = permissions_for({}, std::nullopt, false);
  std::vector<std::string> missing;
  for (const auto& permission : permissions_for({entry}, std::nullopt, false)) {
    const auto& verb = permission.verb;
    const bool writes = verb != "get" && verb != "list" && verb != "watch";
    if (shared.contains(permission) || (writes && client.options().dry_run)) continue;
    DAVIT_CO_TRY(const bool allowed, co_await is_allowed(client, permission));
    if (!allowed) missing.push_back(permission.to_string());
  }
  if (missing.empty()) co_return ok();
  co_return fail(
      Code::permission_denied,
      "this account may not {}; run `davit manifests rbac --only={} | kubectl apply -f -`",
      text::join(missing, ", "), entry.manifests);
}

Task<std::string> why_off_here(ControllerEntry entry, bool shares_lease, kube::Client client,
                               Cloud cloud) {
  DAVIT_CO_TRY(auto reason, co_await entry.why_off(client, std::move(cloud)));
  if (!reason.empty()) co_return reason;
  if (!entry.named && !shares_lease) {
    DAVIT_CO_CHECK(co_await check_upstream_is_absent(client, entry.name));
  }
  DAVIT_CO_CHECK(co_await check_rights(client, entry));
  co_return "";
}

}  // namespace

void ManagerSettings::declare(const Flags& flags) {
  flags.texts("--controllers", "LIST", controller_lists,
              "Which to run: '*' (the default), 'name' and '-name', with commas between");
  declare_connections(flags);
  declare_node_controllers(flags, nodes, controller_table);
  declare_route_controller(flags, nodes.selector, controller_table);
  declare_balancer_controller(flags, cluster_name, controller_table);
  declare_machine_controllers(flags, machines, controller_table);
  declare_pool_controllers(controller_table);
  declare_update_controller(flags, controller_table);
  declare_service_controllers(flags, controller_table);
  declare_serving(flags);
  declare_ignored_upstream_flags(flags);
}

Result<std::vector<ControllerEntry>> ManagerSettings::chosen_controllers(Logger& log) const {
  DAVIT_TRY(auto chosen, choose_controllers(controller_table, controller_lists, log));
  const kube::ObjectKey lease{.name = election.lease_name, .ns = election.lease_namespace};
  const bool shares_lease = leader_elect && lease == upstream_lease_key;
  for (auto& entry : chosen) {
    if (entry.why_off) entry.why_off = std::bind_front(why_off_here, entry, shares_lease);
  }
  return chosen;
}

}  // namespace davit::command
