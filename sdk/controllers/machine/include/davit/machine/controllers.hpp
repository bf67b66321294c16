#pragma once

#include <chrono>
#include <cstddef>

#include <davit/cloud/clouds.hpp>
#include <davit/machine/names.hpp>
#include <davit/runtime/manager.hpp>

namespace davit::machine {

/// The functions below throw std::invalid_argument for a period that is not positive.
struct Options {
  /// Between looks at what should end soon: a boot, a deletion, terminating pods.
  Duration poll_period = std::chrono::seconds(5);
  /// Between tries while an eviction is refused, a volume is attached or a Secret is missing.
  Duration retry_period = std::chrono::seconds(20);
  /// Between lookups of settled instances, which are made together so that they share a batch.
  Duration sync_period = std::chrono::minutes(5);
  /// How many creating calls each controller has under way at once, in each cloud.
  std::size_t max_concurrent_creates = 8;
};

// With a client in dry-run mode, both controllers only log what they would create or delete.

/// Gives each Machine one instance and links it to its Node. When the Machine is deleted, drains
/// the Node and removes it, the instance and all that was made for it.
void add_machine_controller(runtime::Manager& manager, Clouds clouds, Options options = {});

/// Gives each CloudCluster its id and its bastion, and holds its deletion back while it has
/// Machines.
void add_cluster_controller(runtime::Manager& manager, Clouds clouds, Options options = {});

}  // namespace davit::machine
