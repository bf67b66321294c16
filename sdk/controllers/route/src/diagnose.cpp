#include "reads.hpp"

namespace davit::route {
namespace {

Task<std::vector<Finding>> diagnose_table(const Clouds& clouds, const NamedCloud& one,
                                          kube::Client client, const Options& options) {
  DAVIT_CO_TRY(const auto ours, co_await node::CloudNodes::of(clouds, &one));
  DAVIT_CO_TRY(const auto table, co_await read_table(one.cloud));
  DAVIT_CO_TRY(const auto nodes, co_await read_nodes(std::move(client)));
  const auto plan = plan_routes(hosts_of(nodes, ours, one.cloud, options), table, options);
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

}  // namespace

Task<std::vector<Finding>> diagnose(Clouds clouds, kube::Client client, Options options) {
  if (!clouds.are_named())
    co_return co_await diagnose_table(clouds, clouds.first(), client, options);
  std::vector<Finding> findings;
  for (const auto& one : clouds.all()) {
    if (is_passed_over(one)) continue;
    auto found = co_await diagnose_table(clouds, one, client, options);
    if (!found && found.error().code == Code::cancelled) co_return found;
    if (!found) found = std::vector<Finding>{{"routes", found.error().message, true}};
    for (auto& finding : *found) {
      finding.subject = one.name + ": " + finding.subject;
      findings.push_back(std::move(finding));
    }
  }
  co_return findings;
}

}  // namespace davit::route
