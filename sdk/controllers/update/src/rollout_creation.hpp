#pragma once

#include <davit/kube/api.hpp>
#include <davit/kube/resources.hpp>

#include "node_rollout.hpp"

// A NodeRollout's policy is lost with it. Only a cluster's first may start with the defaults.
namespace davit::update {

/// Says that the cluster has had a NodeRollout, and an uninstall leaves it. It is a Lease, since
/// that is a small object which the manager may create. Nobody holds it.
inline kube::Target history_lease() {
  return {.resource = kube::lease_resource, .key = {"davit-node-updates", "kube-system"}};
}

/// What stands in for a missing NodeRollout: paused, with the reason, unless it is the first.
inline Task<NodeRollout> new_rollout(kube::Client client, bool shadows_exist) {
  NodeRollout rollout;
  std::string why = "NodeShadows are older than it, so an earlier one was deleted";
  if (!shadows_exist) {
    const auto history = co_await client.get(history_lease());
    if (!history && history.error().code == Code::not_found) co_return rollout;
    if (!history && history.error().code != Code::permission_denied)
      co_return fail(history.error());
    why = history
              ? "an earlier NodeRollout was deleted, and its policy with it"
              : fmt::format("the Lease {} cannot be read, so an earlier one may have been deleted",
                            history_lease().key.to_string());
  }
  rollout.spec.paused = true;
  rollout.metadata.annotations[std::string(paused_because_annotation)] = std::move(why);
  co_return rollout;
}

}  // namespace davit::update
