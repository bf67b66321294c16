#pragma once

#include <davit/kube/client.hpp>
#include <davit/runtime/events.hpp>

#include "node_rollout.hpp"

// A NodeRollout's policy is lost with it. Only a cluster's first may start with the defaults.
namespace davit::update {

/// What stands in for a missing NodeRollout: paused, with the reason, unless it is the first.
Task<NodeRollout> new_rollout(kube::Client client, bool shadows_exist);

/// Creates `new_rollout`, unless one exists, and warns if it is paused.
Task<void> create_rollout(kube::Client client, bool shadows_exist, runtime::EventRecorder& events);

/// Leaves word that the cluster has had a NodeRollout, where an uninstall does not remove it.
Task<void> record_rollout_history(kube::Client client);

}  // namespace davit::update
