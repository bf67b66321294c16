#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include <davit/balancer/names.hpp>
#include <davit/cloud/clouds.hpp>
#include <davit/kube/service.hpp>
#include <davit/runtime/manager.hpp>

namespace davit::balancer {

struct Options {
  /// Part of the balancers' names.
  std::string cluster_name = "kubernetes";
  /// The longest wait between looks at a change that is under way. The first is a fifth of it.
  Duration poll_period = std::chrono::seconds(5);
  /// Between looks for drift. All Services are looked at together, so that they can share lists.
  Duration sync_period = std::chrono::minutes(5);
  /// Members are updated once no Node has changed for so long, or after five times as long.
  Duration merge_delay = std::chrono::seconds(1);
  /// Between tries that fail.
  Backoff backoff{.first = std::chrono::seconds(5), .limit = std::chrono::minutes(5)};
  /// For each cloud.
  std::size_t max_concurrent_syncs = 64;
};

/// Empty if the cloud has load balancers. It suits `Manager::add_when`.
Task<std::string> why_off(Cloud cloud);
/// Empty, or else why this Service is left to another controller: its provider declines it, or it
/// names an unknown cloud.
std::string why_declined(const Clouds& clouds, const kube::Service& service);

/// Gives each Service of type LoadBalancer that names no class a balancer, whose members are the
/// Nodes. Throws std::invalid_argument for a period that is not positive.
///
/// With named clouds, the annotation `cloud_name_key` says where a new balancer is made, and its
/// members are that cloud's Nodes.
void add_service_controller(runtime::Manager& manager, Clouds clouds, Options options = {});

}  // namespace davit::balancer
