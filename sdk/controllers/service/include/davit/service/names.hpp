#pragma once

#include <string_view>

#include <davit/kube/object.hpp>

/// The resources and the finalizer of the service controllers.
namespace davit::service {

inline constexpr kube::Resource broker_resource{.group = "davit.dev",
                                                .version = "v1alpha1",
                                                .plural = "servicebrokers",
                                                .kind = "ServiceBroker",
                                                .namespaced = true};
inline constexpr kube::Resource instance_resource{.group = "davit.dev",
                                                  .version = "v1alpha1",
                                                  .plural = "serviceinstances",
                                                  .kind = "ServiceInstance",
                                                  .namespaced = true};
inline constexpr kube::Resource binding_resource{.group = "davit.dev",
                                                 .version = "v1alpha1",
                                                 .plural = "servicebindings",
                                                 .kind = "ServiceBinding",
                                                 .namespaced = true};

inline constexpr std::string_view finalizer = "davit.dev/service";

/// The CustomResourceDefinitions of these resources.
std::vector<json::Object> crds();

}  // namespace davit::service
