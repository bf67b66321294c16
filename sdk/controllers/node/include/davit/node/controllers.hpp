#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/labels.hpp>
#include <davit/kube/node.hpp>
#include <davit/runtime/manager.hpp>

namespace davit::node {

/// When a Node whose instance is gone may be deleted. Each cloud has a limit of its own.
struct DeletionPolicy {
  bool enabled = true;
  /// How long every lookup must have confirmed the absence.
  Duration grace = std::chrono::minutes(2);
  /// With more Nodes absent at once than the larger of these, each waits for `hold` instead.
  std::size_t limit_count = 3;
  std::size_t limit_percent = 10;
  Duration hold = std::chrono::minutes(30);
};

/// The functions below throw std::invalid_argument for a period that is not positive.
struct Options {
  /// Nodes that do not match are left alone.
  kube::LabelSelector selector;
  /// How many Nodes each controller writes at once. Lookups are not bounded by this: they are
  /// cheapest all together.
  std::size_t max_concurrent_writes = 16;
  /// Between syncs of addresses and labels.
  Duration sync_period = std::chrono::minutes(5);
  /// Between lookups of the Nodes that are not Ready.
  Duration monitor_period = std::chrono::seconds(5);
  DeletionPolicy deletion;
  /// Also gives a stopped instance's Node the out-of-service taint, which frees its pods and
  /// volumes at once.
  bool out_of_service_taint = false;
};

/// Gives each Node with the `uninitialized` taint its providerID, labels, scope and addresses from
/// one lookup, and then removes the taint.
void add_init_controller(runtime::Manager& manager, Clouds clouds, Options options = {});

/// Keeps the addresses and the instance type of initialized Nodes current, and records the scope
/// on those that lack one.
void add_sync_controller(runtime::Manager& manager, Clouds clouds, Options options = {});

/// Taints the Node of a stopped instance, and deletes that of one which is gone.
void add_lifecycle_controller(runtime::Manager& manager, Clouds clouds, Options options = {});

/// What the three controllers would make of a Node, as `davit doctor` shows it.
struct Explanation {
  std::optional<InstanceStatus> instance;
  /// For people: "initialize", "nothing", "delete after 2m0s if it stays absent".
  std::string action;
  /// Whether an operator should look into it.
  bool problem = false;
  /// The name of the cloud that serves it, if that is known.
  std::string cloud{};
};

/// Which of the controllers run.
struct Running {
  bool init_and_sync = true;
  bool lifecycle = true;
};

/// Looks the instance up and changes nothing. A failed lookup is a problem, not an error.
Task<Explanation> explain(Clouds clouds, kube::Node node, Options options, Running running);

}  // namespace davit::node
