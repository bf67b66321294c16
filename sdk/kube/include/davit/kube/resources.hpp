#pragma once

#include <davit/kube/object.hpp>

// Built-in kinds that have no type of their own. `Client` takes them.
namespace davit::kube {

inline constexpr Resource event_resource{
    .version = "v1", .plural = "events", .kind = "Event", .namespaced = true};

inline constexpr Resource namespace_resource{
    .version = "v1", .plural = "namespaces", .kind = "Namespace"};

inline constexpr Resource crd_resource{.group = "apiextensions.k8s.io",
                                       .version = "v1",
                                       .plural = "customresourcedefinitions",
                                       .kind = "CustomResourceDefinition"};

inline constexpr Resource lease_resource{.group = "coordination.k8s.io",
                                         .version = "v1",
                                         .plural = "leases",
                                         .kind = "Lease",
                                         .namespaced = true};

inline constexpr Resource daemon_set_resource{.group = "apps",
                                              .version = "v1",
                                              .plural = "daemonsets",
                                              .kind = "DaemonSet",
                                              .namespaced = true};

inline constexpr Resource volume_attachment_resource{.group = "storage.k8s.io",
                                                     .version = "v1",
                                                     .plural = "volumeattachments",
                                                     .kind = "VolumeAttachment"};

}  // namespace davit::kube
