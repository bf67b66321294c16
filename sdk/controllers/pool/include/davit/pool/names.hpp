#pragma once

#include <string_view>
#include <vector>

#include <davit/kube/object.hpp>

/// The resources, labels and annotations of pools of Machines.
namespace davit::pool {

inline constexpr kube::Resource deployment_resource{"davit.dev", "v1alpha1", "machinedeployments",
                                                    "MachineDeployment", /*namespaced=*/true};
inline constexpr kube::Resource set_resource{"davit.dev", "v1alpha1", "machinesets", "MachineSet",
                                             /*namespaced=*/true};
inline constexpr kube::Resource health_check_resource{
    "davit.dev", "v1alpha1", "machinehealthchecks", "MachineHealthCheck", /*namespaced=*/true};

inline constexpr std::string_view pool_finalizer = "davit.dev/pool";

// On a pool's Machines.
inline constexpr std::string_view cluster_name_label = "cluster.x-k8s.io/cluster-name";
inline constexpr std::string_view deployment_name_label = "cluster.x-k8s.io/deployment-name";
inline constexpr std::string_view set_name_label = "cluster.x-k8s.io/set-name";

// Users and the cluster autoscaler set these on a Machine. Only their presence counts.
inline constexpr std::string_view delete_annotation = "davit.dev/delete-machine";
inline constexpr std::string_view cluster_api_delete_annotation = "cluster.x-k8s.io/delete-machine";
inline constexpr std::string_view skip_remediation_annotation = "cluster.x-k8s.io/skip-remediation";

/// On a pool that the autoscaler may scale.
inline constexpr std::string_view min_size_annotation =
    "davit.dev/cluster-api-autoscaler-node-group-min-size";

/// On a MachineSet. The autoscaler reads it under this key whatever its API group.
inline constexpr std::string_view revision_annotation =
    "machinedeployment.clusters.x-k8s.io/revision";
// On a Node, for the autoscaler: its Machine.
inline constexpr std::string_view machine_annotation = "davit.dev/machine";
inline constexpr std::string_view namespace_annotation = "davit.dev/cluster-namespace";

/// The CustomResourceDefinitions of these resources.
std::vector<json::Object> crds();

}  // namespace davit::pool
