#pragma once

#include <map>
#include <memory>
#include <string>

#include <davit/kube/api.hpp>
#include <davit/kube/resources.hpp>

#include "node_facts.hpp"

namespace davit::node {

/// The last checks before a Node is deleted.
class NodeDeletionGuard {
 public:
  /// `cloud` and `options` must outlive it.
  NodeDeletionGuard(runtime::Manager& manager, const Cloud& cloud, const Options& options)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        cloud_(cloud),
        options_(options) {
    nodes_->add_index(ready_by_scope, [](const kube::Node& node) {
      const auto scope = node.is_ready() ? recorded_scope(node.metadata) : std::nullopt;
      return scope ? std::vector{scope->to_string()} : std::vector<std::string>();
    });
  }

  /// Reads the kubelet's Lease as an absence begins, so that `confirm` can tell if it has changed.
  Task<void> note_lease(const kube::Node& node) {
    if (lease_renewals_.contains(node.metadata.uid)) co_return ok();
    DAVIT_CO_TRY(auto renewal, co_await read_lease_renewal(node));
    const auto current = nodes_->find(node.metadata.key());
    if (current && current->metadata.uid == node.metadata.uid) {
      lease_renewals_[node.metadata.uid] = std::move(renewal);
    }
    co_return ok();
  }

  void forget(const std::string& uid) { lease_renewals_.erase(uid); }
  void forget_all() { lease_renewals_.clear(); }

  /// Fails with the reason why the Node must stay. Otherwise gives the Node as the server had it
  /// just before its instance was confirmed absent once more.
  Task<kube::Node> confirm(const kube::Node& node) {
    // The limit and the witnesses are read from the cache.
    DAVIT_CO_CHECK(nodes_->health());
    DAVIT_CO_CHECK(co_await check_the_kubelet_is_silent(node));
    // The witness goes first. A cloud that recovered between the two lookups could otherwise give a
    // false absence and then a good witness.
    DAVIT_CO_CHECK(co_await check_a_ready_instance_is_visible(node));

    DAVIT_CO_TRY(auto live, co_await kube::Api<kube::Node>(client_).get(node.metadata.key()));
    if (!same_binding(node, live) || live.is_ready() || !is_managed(live, options_) ||
        live.status.last_heartbeat != node.status.last_heartbeat) {
      co_return fail(Code::failed_precondition, "the Node has changed");
    }
    DAVIT_CO_TRY(auto identifier, identifier_of(cloud_, live));
    DAVIT_CO_TRY(const auto lookup, co_await cloud_.find_directly(std::move(identifier)));
    if (!std::holds_alternative<Absent>(lookup)) {
      co_return fail(Code::failed_precondition, "the last check did not confirm the absence");
    }
    co_return live;
  }

 private:
  static constexpr const char* ready_by_scope = "davit.dev/ready-by-scope";

  /// Empty if there is no Lease to go by.
  Task<std::string> read_lease_renewal(const kube::Node& node) {
    const kube::Target target{.resource = kube::lease_resource,
                              .key = {node.metadata.name, "kube-node-lease"}};
    const auto lease = co_await client_.get(target);
    if (lease) co_return lease->root()["spec"]["renewTime"].text();
    if (lease.error().code == Code::not_found) co_return "";
    if (lease.error().code != Code::permission_denied) co_return fail(lease.error());
    // Roles written for another manager may not allow the read, and the other checks still hold.
    client_.context().log->warning("going on without the check of the kubelet's Lease",
                                   {{"error", lease.error().message}});
    co_return "";
  }

  /// A kubelet that is alive but not Ready posts its status only every few minutes. It renews its
  /// Lease every ten seconds. Its clock may be wrong, so any change of the time counts as recent.
  Task<void> check_the_kubelet_is_silent(const kube::Node& node) {
    DAVIT_CO_TRY(const auto renewal, co_await read_lease_renewal(node));
    if (renewal.empty()) co_return ok();
    const bool changed = std::exchange(lease_renewals_[node.metadata.uid], renewal) != renewal;
    const auto renewed = parse_timestamp(renewal);
    const auto now = client_.context().clock->wall_now();
    if (changed || (renewed && std::chrono::abs(now - *renewed) < options_.deletion.grace)) {
      co_return fail(Code::failed_precondition, "its kubelet has just renewed its Lease");
    }
    co_return ok();
  }

  /// It asks about several, since a Node stays Ready for a while after its own instance has gone.
  Task<void> check_a_ready_instance_is_visible(const kube::Node& node) {
    constexpr int most_witnesses = 3;
    const auto ready = nodes_->by_index(
        ready_by_scope, recorded_scope(node.metadata).value_or(Scope()).to_string());
    const auto first = client_.context().random->next() % std::max<std::size_t>(ready.size(), 1);
    std::vector<std::string> unseen;
    for (std::size_t at = 0; at < ready.size() && std::ssize(unseen) < most_witnesses; ++at) {
      const auto witness = identifier_of(cloud_, *ready[(first + at) % ready.size()]);
      if (!witness) continue;
      DAVIT_CO_TRY(const auto lookup, co_await cloud_.find_directly(*witness));
      if (std::holds_alternative<InstanceStatus>(lookup)) co_return ok();
      unseen.push_back(witness->provider_id());
    }
    if (unseen.empty()) co_return ok();
    co_return fail(Code::failed_precondition,
                   "the cloud does not show the instances of Ready Nodes either, such as {}",
                   unseen.front());
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  const Cloud& cloud_;
  const Options& options_;
  /// The `renewTime` last read, by the Node's UID.
  std::map<std::string, std::string> lease_renewals_;
};

}  // namespace davit::node
