#include <map>

#include "cloud_search.hpp"
#include "instance_match.hpp"
#include "node_reconciler.hpp"

namespace davit::node {
namespace {

constexpr Metric initialized_nodes{"davit_nodes_initialized_total", "Nodes that were initialized."};

constexpr const char* by_short_name = "davit.dev/by-short-name";

class InitReconciler final : public NodeReconciler {
 public:
  InitReconciler(runtime::Manager& manager, Clouds clouds, Options options)
      : NodeReconciler(manager, std::move(options)), clouds_(std::move(clouds)) {
    nodes_->add_index(by_short_name, [](const kube::Node& node) {
      return std::vector{std::string(short_name_of(node.metadata.name))};
    });
  }

  /// Heartbeats, and our own write of the addresses, are no reason to ask the cloud again.
  bool on_node_change(const kube::Node* before, const kube::Node* after) override {
    if (after == nullptr || !needs_work(*after)) {
      if (before != nullptr) history_.erase(before->metadata.uid);
      return false;
    }
    if (before == nullptr || !needs_work(*before)) return true;
    const bool changed = !same_binding(*before, *after) ||
                         !same_annotation(*before, *after, provided_ip_annotation) ||
                         kube::value_of(before->metadata.labels, cloud_name_key) !=
                             kube::value_of(after->metadata.labels, cloud_name_key);
    const auto entry = history_.find(after->metadata.uid);
    if (changed && entry != history_.end()) {
      for (auto& [cloud, misses] : entry->second->misses) misses.count = 0;
    }
    return changed;
  }

  void reset() override { history_.clear(); }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    auto node = nodes_->find(key);
    if (!node || !needs_work(*node)) co_return Requeue::never();
    const auto history =
        history_.try_emplace(node->metadata.uid, std::make_shared<History>()).first->second;
    if (history->finished) {
      // The cache has not seen our write yet, or the taint has been put back.
      DAVIT_CO_TRY(node, co_await kube::Api<kube::Node>(client_).find(key));
      if (!node || !needs_work(*node)) co_return Requeue::never();
    }
    auto match = co_await search(*node, *history);
    if (!clouds_.are_named() && may_match_loosely(*node, match)) {
      match = co_await match_loosely(*node, *history, clouds_.first());
    }
    // Before the turn, which all clouds share.
    const auto cloud = match ? co_await cloud_of(clouds_, *match) : fail(match.error());
    Semaphore::Permit turn;
    if (cloud) {
      DAVIT_CO_TRY(turn, co_await turn_to_write());
    }
    const auto outcome =
        cloud ? co_await initialize_on(**cloud, *match, *node, *history) : fail(cloud.error());
    if (outcome) co_return Requeue::never();
    if (history_.contains(node->metadata.uid)) {
      warn(*node,
           outcome.error().code == Code::not_mine ? "InstanceNotMine" : "InitializationFailed",
           "The Node stays uninitialized: ", outcome.error());
    }
    co_return fail(outcome.error());
  }

 private:
  /// Tries in a row that found no instance of a similar name either, and what the last one said.
  struct Misses {
    int count = 0;
    Error last;
  };

  struct History {
    bool finished = false;
    /// By the cloud's name.
    std::map<std::string, Misses> misses;
  };

  [[nodiscard]] bool needs_work(const kube::Node& node) const {
    return !is_initialized(node) && is_managed(node, options_);
  }

  /// Not a coroutine, since every waiting Node would hold its frame.
  Task<InstanceStatus> search(const kube::Node& node, History& history) {
    if (!clouds_.are_named()) return find_exact_match(clouds_.first().cloud, node);
    return search_clouds(clouds_, node, [this, &node, &history](const NamedCloud& cloud) {
      return match_loosely(node, history, cloud);
    });
  }

  /// Loose searches share no batch, so those that keep finding nothing become rare.
  Task<InstanceStatus> match_loosely(const kube::Node& node, History& history,
                                     const NamedCloud& cloud) {
    auto& misses = history.misses[cloud.name];
    constexpr int first_tries = 8;
    constexpr int then_every = 10;
    if (misses.count < first_tries || misses.count % then_every == 0) {
      auto peers = nodes_->by_index(by_short_name, short_name_of(node.metadata.name));
      auto match = co_await find_loose_match(cloud.cloud, node, std::move(peers));
      if (match || match.error().code != Code::not_found) {
        misses.count = 0;
        co_return match;
      }
      misses.last = match.error();
    }
    ++misses.count;
    co_return fail(misses.last);
  }

  Task<void> initialize_on(const NamedCloud& cloud, const InstanceStatus& instance,
                           const kube::Node& node, History& history) {
    DAVIT_CO_TRY(const auto written,
                 co_await write(node, initialization(cloud.cloud, instance, options_)));
    // A successor of the same name gets a reconcile of its own.
    if (!written) co_return ok();
    history.finished = true;
    context_for_cloud(client_.context(), cloud.name).metrics->count(initialized_nodes, {});
    events_.always().normal(node, "Synced", "Node synced successfully");
    if (dry_run()) {
      client_.context().log->info(
          "(dry run) the Node would be initialized",
          {{"node", node.metadata.name}, {"instance", written->node.spec.provider_id}});
    }
    co_return ok();
  }

  Clouds clouds_;
  /// By UID, for as long as the cache shows the Node as needing work.
  std::map<std::string, std::shared_ptr<History>> history_;
};

}  // namespace

void add_init_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  add_node_controller(
      manager, "cloud-node",
      std::make_shared<InitReconciler>(manager, std::move(clouds), std::move(options)),
      {.backoff = {.first = std::chrono::milliseconds(500), .limit = std::chrono::seconds(30)}});
}

}  // namespace davit::node
