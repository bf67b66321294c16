#pragma once

#include <davit/kube/object.hpp>

// Built-in kinds that Davit uses without a public type. Not part of the stable API.
namespace davit::kube::detail {

inline constexpr Resource event_resource{
    .version = "v1", .plural = "events", .kind = "Event", .namespaced = true};

inline constexpr Resource lease_resource{.group = "coordination.k8s.io",
                                         .version = "v1",
                                         .plural = "leases",
                                         .kind = "Lease",
                                         .namespaced = true};

}  // namespace davit::kube::detail
