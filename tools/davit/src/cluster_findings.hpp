#pragma once

#include <set>
#include <string>
#include <vector>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/client.hpp>
#include <davit/runtime/leader_election.hpp>

// What `davit doctor` finds in the cluster's objects.
namespace davit::command {

/// Whether a Davit wrote the lease's holder.
bool is_held_by_davit(json::View lease);
/// Who holds the lease. A holder that is no Davit is a problem.
Task<Finding> examine_lease(kube::Client client, runtime::LeaderElection election);

Task<std::set<kube::ObjectKey>> find_paused_clusters(kube::Client client);
/// A count, and a finding for each object that is not ready. It is a problem unless its work is
/// paused, or is under way and began a short while ago.
Task<std::vector<Finding>> examine_objects(kube::Client client, kube::Resource resource,
                                           const std::set<kube::ObjectKey>& paused_clusters);

/// The same for the Services that have a load balancer, or ask for one.
Task<std::vector<Finding>> examine_services(kube::Client client, Clouds clouds);

/// A finding for a halted rollout, and for each Node whose update has failed or is blocked.
Task<std::vector<Finding>> examine_rollout(kube::Client client);

}  // namespace davit::command
