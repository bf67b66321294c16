#include <algorithm>
#include <map>

#include <davit/core/sync.hpp>
#include <davit/runtime/on_change_recorder.hpp>

#include "instance_match.hpp"
#include "modifiers.hpp"
#include "node_facts.hpp"

namespace davit::node {
namespace {

using runtime::Requeue;

constexpr Metric initialized_nodes{"davit_nodes_initialized_total", "Nodes that were initialized."};

constexpr std::string_view by_short_name = "davit.dev/by-short-name";

std::vector<std::string> short_name_index(const kube::Node& node) {
  return {std::string(short_name_of(node.metadata.name))};
}

/// Loose searches share no batch, so those that keep finding nothing become rare.
bool is_loose_search_due(int misses) {
  constexpr int first_tries = 8;
  constexpr int then_every = 10;
  return misses < first_tries || misses % then_every == 0;
}

class InitReconciler final : public runtime::Reconciler {
 public:
  InitReconciler(runtime::Manager& manager, Cloud cloud, Options options)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        events_(manager.events("cloud-node-controller")),
        changes_(manager.context(), events_),
        cloud_(std::move(cloud)),
        options_(std::move(options)),
        writers_(std::max<std::size_t>(options_.max_concurrent_writes, 1)) {
    nodes_->add_index(std::string(by_short_name), short_name_index);
  }

  /// Heartbeats, and our own write of the addresses, are no reason to ask the cloud again.
  bool on_node_change(const kube::Node* before, const kube::Node* after) {
    if (after == nullptr || !needs_work(*after)) {
      if (before != nullptr) history_.erase(before->metadata.uid);
      return false;
    }
    if (before == nullptr || !needs_work(*before)) return true;
    const bool changed = !same_binding(*before, *after) ||
                         kube::value_of(before->metadata.annotations, provided_ip_annotation) !=
                             kube::value_of(after->metadata.annotations, provided_ip_annotation);
    const auto entry = history_.find(after->metadata.uid);
    if (changed && entry != history_.end()) entry->second.misses = 0;
    return changed;
  }

  void reset() override { history_.clear(); }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    auto node = nodes_->find(key);
    if (!node || !needs_work(*node)) co_return Requeue::never();
    if (history_[node->metadata.uid].finished) {
      // The cache has not seen our write yet, or the taint has been put back.
      DAVIT_CO_TRY(node, co_await kube::Api<kube::Node>(client_).find(key));
      if (!node || !needs_work(*node)) co_return Requeue::never();
    }
    auto match = co_await find_exact_match(cloud_, *node);
    if (may_match_loosely(*node, match)) match = co_await match_loosely(*node);
    Result<void> outcome;
    if (match) {
      outcome = co_await write_in_turn(node, *match);
    } else {
      outcome = fail(match.error());
    }
    if (outcome) co_return Requeue::never();
    report_failure(*node, outcome.error());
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

  Task<InstanceStatus> match_loosely(const kube::Node& node) {
    auto entry = history_.find(node.metadata.uid);
    if (entry != history_.end() && !is_loose_search_due(entry->second.misses)) {
      ++entry->second.misses;
      co_return fail(entry->second.last_miss);
    }
    auto peers = nodes_->by_index(by_short_name, short_name_of(node.metadata.name));
    auto match = co_await find_loose_match(cloud_, node, std::move(peers));
    entry = history_.find(node.metadata.uid);
    if (entry == history_.end()) co_return match;
    const bool missed = !match && match.error().code == Code::not_found;
    entry->second.misses = missed ? entry->second.misses + 1 : 0;
    if (missed) entry->second.last_miss = match.error();
    co_return match;
  }

  Task<void> write_in_turn(std::shared_ptr<const kube::Node> node, const InstanceStatus& instance) {
    DAVIT_CO_TRY(const auto permit, co_await writers_.acquire());
    // The Node may have moved on while we waited, and the newer version saves a conflict.
    const auto cached = nodes_->find(node->metadata.key());
    if (cached && cached->metadata.uid == node->metadata.uid) node = cached;
    co_return co_await write(*node, instance);
  }

  Task<void> write(const kube::Node& node, const InstanceStatus& instance) {
    const auto writes = initialization(cloud_, instance, options_);
    const auto written = co_await runtime::retry_on_conflict(client_, node, writes);
    if (!written) {
      const auto code = written.error().code;
      // It is gone, or no longer ours to initialize. A successor gets a reconcile of its own.
      if (code == Code::not_found || code == no_longer_ours) co_return ok();
      co_return fail(written.error());
    }
    if (const auto entry = history_.find(node.metadata.uid); entry != history_.end()) {
      entry->second.finished = true;
    }
    client_.context().metrics->count(initialized_nodes, {});
    events_->normal(*written, "Synced", "Node synced successfully");
    if (client_.options().dry_run) {
      client_.context().log->info(
          "(dry run) the Node would be initialized",
          {{"node", node.metadata.name}, {"instance", written->spec.provider_id}});
    } else if (const auto kept = check_kept(*written, writes); !kept) {
      events_->warning(*written, "WriteAltered", kept.error().message);
    }
    co_return ok();
  }

  void report_failure(const kube::Node& node, const Error& error) {
    if (error.code == Code::cancelled || !history_.contains(node.metadata.uid)) return;
    changes_.warning(node,
                     error.code == Code::not_mine ? "InstanceNotMine" : "InitializationFailed",
                     "The Node stays uninitialized: " + error.message);
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  std::shared_ptr<runtime::EventRecorder> events_;
  runtime::OnChangeRecorder changes_;
  Cloud cloud_;
  Options options_;
  Semaphore writers_;
  /// By UID, for as long as the cache shows the Node as needing work.
  std::map<std::string, History> history_;
};

}  // namespace

void add_init_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  const auto reconciler =
      std::make_shared<InitReconciler>(manager, std::move(cloud), std::move(options));
  // No jitter: Nodes that failed together are retried together, in one batch.
  runtime::Controller controller(manager.context(), "cloud-node", reconciler,
                                 {.max_concurrent_reconciles = every_node_at_once,
                                  .backoff = {.first = std::chrono::milliseconds(500),
                                              .limit = std::chrono::seconds(30),
                                              .jitter = 0}});
  controller.watch(manager.cache<kube::Node>(), change_filter(reconciler));
  manager.add(controller);
}

}  // namespace davit::node
