#pragma once

#include <vector>

#include <davit/cloud/instance_network_status.hpp>
#include <davit/node/controllers.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

// A cloud's answer as changes to a Node. Each gives the same Node applied once or twice.
namespace davit::node {

/// What a guard fails with when the Node has stopped being this controller's to write.
inline constexpr Code no_longer_ours = Code::not_mine;

using Modifier = runtime::Modifier<kube::Node>;
using Writes = std::vector<runtime::Write<kube::Node>>;

/// Fails with `no_longer_ours` if the Node is now to be left alone, and changes nothing.
/// `options` must outlive it.
Modifier require_managed(const Options& options);
/// Fails if the Node names another instance, and changes nothing. `cloud` must outlive it.
Modifier require_instance(const Cloud& cloud, const InstanceStatus& instance);

/// Never overwrites one.
Modifier set_provider_id(const InstanceStatus& instance);
Modifier set_scope(const InstanceStatus& instance);
Modifier set_type_labels(const InstanceStatus& instance);
Modifier set_topology_labels(const InstanceStatus& instance);
/// The provider's own, except keys that the Node has or that Kubernetes reserves.
Modifier add_extra_labels(const InstanceStatus& instance);
/// Fails if the instance has no IP address, or lacks one that the kubelet provided.
Modifier set_addresses(const InstanceStatus& instance, const AddressPreference& preference);

Modifier remove_taint(std::string_view key);

/// Addresses first and the taint last, so that no Node is schedulable without them.
Writes initialization(const Cloud& cloud, const InstanceStatus& instance, const Options& options);
/// What is kept current on an initialized Node.
Writes synchronization(const Cloud& cloud, const InstanceStatus& instance, const Options& options);

/// Fails, naming each, if a change of `writes` is missing from the Node that the server stored.
Result<void> check_kept(const kube::Node& written, const Writes& writes);

/// `node` after all of `writes`.
Result<kube::Node> preview(kube::Node node, const Writes& writes);

}  // namespace davit::node
