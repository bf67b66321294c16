#include "balancer_controller.hpp"

#include <davit/balancer/controllers.hpp>

#include "cluster_findings.hpp"

namespace davit::command {

void declare_balancer_controller(const Flags& command, const std::string& cluster_name,
                                 std::vector<ControllerEntry>& table) {
  const auto options = std::make_shared<balancer::Options>();
  const auto syncs = std::make_shared<std::string>(std::to_string(options->max_concurrent_syncs));
  const auto flags = command.under("Load balancers");
  flags.text("--concurrent-service-syncs", "N", *syncs,
             "Services reconciled at once in each cloud");
  flags.duration("--load-balancer-sync-period", options->sync_period, "Between looks for drift");

  const auto check_flags = [options, syncs](bool /*named*/) -> Result<void> {
    options->max_concurrent_syncs = parse_count(*syncs).value_or(0);
    if (options->max_concurrent_syncs > 0) return ok();
    return fail(Code::invalid_argument, "--concurrent-service-syncs is '{}': expected 1 or more",
                *syncs);
  };
  table.push_back({.name = "service",
                   .manifests = "load-balancers",
                   .add_with_cloud =
                       [options, &cluster_name](runtime::Manager& manager, const Clouds& clouds) {
                         options->cluster_name = cluster_name;
                         balancer::add_service_controller(manager, clouds, *options);
                       },
                   .why_off = [](const kube::Client& /*client*/,
                                 const Cloud& cloud) { return balancer::why_off(cloud); },
                   .check_flags = check_flags,
                   .examine = examine_services});
}

}  // namespace davit::command
