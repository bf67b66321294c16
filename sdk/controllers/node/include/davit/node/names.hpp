#pragma once

#include <string_view>

/// The labels, annotations and taints that the Node controllers read and write.
namespace davit::node {

inline constexpr std::string_view uninitialized_taint =
    "node.cloudprovider.kubernetes.io/uninitialized";
inline constexpr std::string_view shutdown_taint = "node.cloudprovider.kubernetes.io/shutdown";
inline constexpr std::string_view out_of_service_taint = "node.kubernetes.io/out-of-service";

inline constexpr std::string_view instance_type_label = "node.kubernetes.io/instance-type";
inline constexpr std::string_view zone_label = "topology.kubernetes.io/zone";
inline constexpr std::string_view region_label = "topology.kubernetes.io/region";
/// Unless its value is false, the Node controllers leave the Node alone.
inline constexpr std::string_view ignore_label = "davit.dev/ignore";

inline constexpr std::string_view provided_ip_annotation = "alpha.kubernetes.io/provided-node-ip";
/// The `Scope` in which the Node's instance was seen. A Node without it is never deleted.
inline constexpr std::string_view scope_annotation = "davit.dev/instance-scope";

}  // namespace davit::node
