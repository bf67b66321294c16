#pragma once

#include <vector>

#include <davit/cloud/instance_network_status.hpp>
#include <davit/node/controllers.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

// A cloud's answer as changes to a Node. Each gives the same Node applied once or twice. Modifiers
// refer to the arguments that they were made from.
namespace davit::node {

/// What a guard fails with when the Node has stopped being this controller's to write.
inline constexpr Code no_longer_ours = Code::not_mine;

using Modifier = runtime::Modifier<kube::Node>;
using Writes = std::vector<runtime::Write<kube::Node>>;

/// Fails if the instance has no IP address, or lacks one that the kubelet provided.
Modifier set_addresses(const InstanceStatus& instance, const AddressPreference& preference);

/// Addresses first and the taint last, so that no Node is schedulable without them.
Writes initialization(const Cloud& cloud, const InstanceStatus& instance, const Options& options);
/// What is kept current on an initialized Node.
Writes synchronization(const Cloud& cloud, const InstanceStatus& instance, const Options& options);

/// Fails, naming each, if a change of `writes` is missing from the Node that the server stored.
Result<void> check_kept(const kube::Node& written, const Writes& writes);

}  // namespace davit::node
