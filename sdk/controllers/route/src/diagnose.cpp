#include "reads.hpp"

namespace davit::route {

Task<std::vector<Finding>> diagnose(Cloud cloud, kube::Client client, Options options) {
  DAVIT_CO_TRY(const auto table, co_await read_table(cloud));
  DAVIT_CO_TRY(const auto nodes, co_await read_nodes(std::move(client)));
  const auto plan = plan_routes(hosts_of(nodes, cloud, options), table, options);
  std::vector<Finding> findings{{"routes in the table", std::to_string(table.size())}};
  for (const auto& route : plan.remove) {
    findings.push_back({"route " + to_string(route), "would be removed: no Node needs it"});
  }
  for (const auto& [node, add, routed] : plan.nodes) {
    for (const auto& route : add) {
      findings.push_back(
          {"route " + to_string(route), "would be added for Node " + node->metadata.name});
    }
    for (const auto& cidr : pod_cidrs_of(*node)) {
      if (is_in_cluster(cidr, options)) continue;
      findings.push_back({"pod CIDR " + cidr.to_string(),
                          fmt::format("lies outside the cluster CIDR, so its route would outlive "
                                      "Node {}",
                                      node->metadata.name),
                          true});
    }
  }
  co_return findings;
}

}  // namespace davit::route
