#pragma once

#include <davit/kube/object.hpp>
#include <davit/runtime/object_reconciler.hpp>

/// The resources, finalizers and annotations of the Machine and CloudCluster controllers.
namespace davit::machine {

inline constexpr kube::Resource machine_resource{"davit.dev", "v1alpha1", "machines", "Machine",
                                                 /*namespaced=*/true};
inline constexpr kube::Resource cluster_resource{"davit.dev", "v1alpha1", "cloudclusters",
                                                 "CloudCluster", /*namespaced=*/true};

inline constexpr std::string_view machine_finalizer = "davit.dev/machine";
inline constexpr std::string_view cluster_finalizer = "davit.dev/cloud-cluster";
/// Stands in for the UID in a Machine's owner id, so one that is made again finds its instance.
inline constexpr std::string_view owner_seed_annotation = "davit.dev/owner-seed";

// Cluster API's annotations, which users set. Only their presence counts.
inline constexpr std::string_view paused_annotation = "cluster.x-k8s.io/paused";
inline constexpr std::string_view exclude_drain_annotation =
    "machine.cluster.x-k8s.io/exclude-node-draining";
inline constexpr std::string_view exclude_volume_wait_annotation =
    "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach";
inline constexpr std::string_view pre_drain_hook_prefix =
    "pre-drain.delete.hook.machine.cluster.x-k8s.io";
inline constexpr std::string_view pre_terminate_hook_prefix =
    "pre-terminate.delete.hook.machine.cluster.x-k8s.io";

/// By Cluster API's annotation or Davit's.
inline bool has_pause(const kube::ObjectMeta& metadata) {
  return metadata.annotations.contains(paused_annotation) ||
         metadata.annotations.contains(runtime::paused_annotation);
}

/// The CustomResourceDefinitions of these resources.
std::vector<json::Object> crds();

}  // namespace davit::machine
