#include <map>

#include "instance_match.hpp"
#include "node_reconciler.hpp"

namespace davit::node {
namespace {

constexpr Metric initialized_nodes{"davit_nodes_initialized_total", "Nodes that were initialized."};

constexpr const char* by_short_name = "davit.dev/by-short-name";

class InitReconciler final : public NodeReconciler {
 public:
  InitReconciler(runtime::Manager& manager, Cloud cloud, Options options)
      : NodeReconciler(manager, std::move(cloud), std::move(options)) {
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
    const bool changed =
        !same_binding(*before, *after) || !same_annotation(*before, *after, provided_ip_annotation);
    const auto entry = history_.find(after->metadata.uid);
    if (changed && entry != history_.end()) entry->second->misses = 0;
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
    auto match = co_await find_exact_match(cloud_, *node);
    if (may_match_loosely(*node, match)) match = co_await match_loosely(*node, *history);
    Semaphore::Permit turn;
    if (match) {
      DAVIT_CO_TRY(turn, co_await turn_to_write());
    }
    const auto outcome =
        match ? co_await initialize_on(*match, *node, *history) : fail(match.error());
    if (outcome) co_return Requeue::never();
    if (history_.contains(node->metadata.uid)) {
      warn(*node,
           outcome.error().code == Code::not_mine ? "InstanceNotMine" : "InitializationFailed",
           "The Node stays uninitialized: ", outcome.error());
    }
    co_return fail(outcome.error());
  }

 private:
  struct History {
    bool finished = false;
    /// Tries in a row that found no instance of a similar name either, and what the last one said.
    int misses = 0;
    Error last_miss;
  };

  [[nodiscard]] bool needs_work(const kube::Node& node) const {
    return !is_initialized(node) && is_managed(node, options_);
  }

  /// Loose searches share no batch, so those that keep finding nothing become rare.
  Task<InstanceStatus> match_loosely(const kube::Node& node, History& history) {
    constexpr int first_tries = 8;
    constexpr int then_every = 10;
    if (history.misses < first_tries || history.misses % then_every == 0) {
      auto peers = nodes_->by_index(by_short_name, short_name_of(node.metadata.name));
      auto match = co_await find_loose_match(cloud_, node, std::move(peers));
      if (match || match.error().code != Code::not_found) {
        history.misses = 0;
        co_return match;
      }
      history.last_miss = match.error();
    }
    ++history.misses;
    co_return fail(history.last_miss);
  }

  Task<void> initialize_on(const InstanceStatus& instance, const kube::Node& node,
                           History& history) {
    DAVIT_CO_TRY(const auto written,
                 co_await write(node, initialization(cloud_, instance, options_)));
    // A successor of the same name gets a reconcile of its own.
    if (!written) co_return ok();
    history.finished = true;
    client_.context().metrics->count(initialized_nodes, {});
    events_.always().normal(node, "Synced", "Node synced successfully");
    if (dry_run()) {
      client_.context().log->info(
          "(dry run) the Node would be initialized",
          {{"node", node.metadata.name}, {"instance", written->node.spec.provider_id}});
    }
    co_return ok();
  }

  /// By UID, for as long as the cache shows the Node as needing work.
  std::map<std::string, std::shared_ptr<History>> history_;
};

}  // namespace

void add_init_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  add_node_controller(
      manager, "cloud-node",
      std::make_shared<InitReconciler>(manager, std::move(cloud), std::move(options)),
      {.backoff = {.first = std::chrono::milliseconds(500), .limit = std::chrono::seconds(30)}});
}

}  // namespace davit::node
