#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include <davit/node/controllers.hpp>
#include <davit/node/names.hpp>

// What a Node says about itself and its instance.
namespace davit::node {

/// Every Node gets a worker at once, so that their lookups can share a batch.
inline constexpr std::size_t every_node_at_once = std::numeric_limits<std::size_t>::max();

/// A filter that asks `reconciler->on_node_change`.
template <class R>
runtime::Controller::Filter<kube::Node> change_filter(const std::shared_ptr<R>& reconciler) {
  return std::bind_front(&R::on_node_change, reconciler);
}

bool is_managed(const kube::Node& node, const Options& options);
bool is_initialized(const kube::Node& node);
/// The kubelet's --node-ip. A single one may be unspecified, which chooses only a family.
Result<std::vector<IpAddress>> provided_ips(const kube::Node& node);

/// Empty if there is none, or it cannot be read.
std::optional<Scope> recorded_scope(const kube::Node& node);
/// From the providerID and the recorded scope. A Node that names no instance gives
/// `Code::not_mine`.
Result<InstanceIdentifier> identifier_of(const Cloud& cloud, const kube::Node& node);
/// Whether both versions are the same Node, with the same providerID and scope.
bool same_binding(const kube::Node& one, const kube::Node& other);

/// The lookup of the instance that the Node names; `NotMine` if it names none.
Task<Lookup> look_up(Cloud& cloud, const kube::Node& node);
/// The same through `Cloud::poll`.
Task<Lookup> poll_instance(Cloud& cloud, const kube::Node& node);

}  // namespace davit::node
