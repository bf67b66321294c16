#pragma once

#include <array>

#include <davit/kube/node.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/resources.hpp>
#include <davit/kube/secret.hpp>
#include <davit/kube/service.hpp>

namespace davit::testing::api {

/// A resource and how the server treats it.
struct Kind {
  kube::Resource resource;
  bool has_status = true;
  bool has_generation = true;
  bool custom = false;
};

inline constexpr kube::Resource nodes = kube::Node::resource;
inline constexpr kube::Resource pods = kube::Pod::resource;
inline constexpr kube::Resource secrets = kube::SecretObject::resource;
inline constexpr kube::Resource services = kube::Service::resource;
inline constexpr kube::Resource config_maps{"", "v1", "configmaps", "ConfigMap", true};
inline constexpr kube::Resource namespaces = kube::namespace_resource;
inline constexpr kube::Resource events = kube::event_resource;
inline constexpr kube::Resource leases = kube::lease_resource;
inline constexpr kube::Resource daemon_sets = kube::daemon_set_resource;
inline constexpr kube::Resource budgets{"policy", "v1", "poddisruptionbudgets",
                                        "PodDisruptionBudget", true};
inline constexpr kube::Resource volume_attachments = kube::volume_attachment_resource;
inline constexpr kube::Resource definitions = kube::crd_resource;

inline constexpr std::array built_in_kinds{
    Kind{.resource = nodes, .has_generation = false},
    Kind{.resource = pods},
    Kind{.resource = secrets, .has_status = false, .has_generation = false},
    Kind{.resource = services, .has_generation = false},
    Kind{.resource = config_maps, .has_status = false, .has_generation = false},
    Kind{.resource = namespaces, .has_generation = false},
    Kind{.resource = events, .has_status = false, .has_generation = false},
    Kind{.resource = leases, .has_status = false, .has_generation = false},
    Kind{.resource = daemon_sets},
    Kind{.resource = budgets},
    Kind{.resource = volume_attachments, .has_generation = false},
    Kind{.resource = definitions},
};

}  // namespace davit::testing::api
