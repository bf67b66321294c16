#pragma once

#include <string>
#include <vector>

#include <davit/cloud/capabilities.hpp>
#include <davit/kube/client.hpp>
#include <davit/runtime/leader_election.hpp>

// What `davit doctor` finds in the cluster's objects.
namespace davit::command {

/// Who holds the lease. A holder that is no Davit is a problem.
Task<Finding> examine_lease(kube::Client client, runtime::LeaderElection election);

/// A count, and a finding for each object that is not ready. It is a problem unless its work is
/// under way and began a short while ago.
Task<std::vector<Finding>> examine_objects(kube::Client client, kube::Resource resource);

/// A finding for a halted rollout, and for each Node whose update has failed or is blocked.
Task<std::vector<Finding>> examine_rollout(kube::Client client);

}  // namespace davit::command
