#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/labels.hpp>
#include <davit/runtime/manager.hpp>

namespace davit::route {

struct Options {
  /// A route inside one of these is the cluster's. No other is ever removed.
  std::vector<Cidr> cluster_cidrs;
  /// Between passes while no Node changes.
  Duration period = std::chrono::seconds(10);
  /// How long a change of a Node waits for others to share a pass with.
  Duration batch_window = std::chrono::seconds(1);
  /// Nodes that do not match are left alone, and so are their routes.
  kube::LabelSelector selector;
};

/// As `--cluster-cidr` has them: one CIDR, or one of each family with a comma between.
Result<std::vector<Cidr>> parse_cluster_cidrs(std::string_view text);

/// Empty if the cloud has a route table, or else why it has none.
std::string why_off(const Cloud& cloud);

/// Routes each pod CIDR to its Node, removes the cluster's other routes, and sets each Node's
/// condition `NetworkUnavailable`. In a dry run it logs what it would change. Throws
/// std::invalid_argument without a cluster CIDR, or for a period that is not positive.
///
/// Each named cloud that has a route table gets the routes of its own Nodes.
void add_controller(runtime::Manager& manager, Clouds clouds, Options options);

/// What the controller would find and do, as `davit doctor` shows it. It changes nothing.
Task<std::vector<Finding>> diagnose(Clouds clouds, kube::Client client, Options options);

}  // namespace davit::route
