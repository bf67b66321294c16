#pragma once

#include <string_view>

/// What the controller of load balancers keeps on a Service.
namespace davit::balancer {

/// Upstream's, so that either manager can clean up after the other.
inline constexpr std::string_view finalizer = "service.kubernetes.io/load-balancer-cleanup";
/// What has been made for the Service, as JSON.
inline constexpr std::string_view record_annotation = "davit.dev/load-balancer";
/// Present, and false, only while a change is slow or failing.
inline constexpr std::string_view ready_condition = "LoadBalancerReady";

}  // namespace davit::balancer
