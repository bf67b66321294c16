#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/kube/client.hpp>

namespace davit::machine {

struct OrphanOptions {
  /// Anything younger is spared, with all that shares its mark.
  Duration min_age = std::chrono::hours(1);
  /// Ids of deleted CloudClusters to search as well. A cluster id that no CloudCluster holds may be
  /// that of another Kubernetes cluster in the same project, so its resources are otherwise spared.
  std::vector<std::string> cluster_ids;
};

/// The resources of one mark that no Machine or CloudCluster holds.
struct Unowned {
  OwnerMark mark;
  /// Never empty.
  std::vector<OwnedResource> resources;
  /// Why they must stay. Empty for orphans.
  std::string spared_because;

  [[nodiscard]] bool is_orphaned() const { return spared_because.empty(); }
};

/// Changes nothing. Fails unless it can read every Machine, CloudCluster and Node.
Task<std::vector<Unowned>> find_unowned(kube::Client client, Cloud cloud, OrphanOptions options);

/// Deletes the orphans among `unowned`, and waits until they are gone. One that fails, or outlasts
/// `patience`, does not hold up the others. In dry-run mode it deletes nothing.
Task<void> remove_orphans(kube::Client client, Cloud cloud, std::vector<Unowned> unowned,
                          Duration patience);

}  // namespace davit::machine
