#include <algorithm>
#include <set>

#include <davit/core/sync.hpp>
#include <davit/runtime/detail/options.hpp>

#include "modifiers.hpp"
#include "node_facts.hpp"

namespace davit::node {
namespace {

using runtime::Requeue;

class SyncReconciler final : public runtime::Reconciler {
 public:
  SyncReconciler(runtime::Manager& manager, Cloud cloud, Options options)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        events_(manager.events("cloud-node-controller")),
        cloud_(std::move(cloud)),
        options_(std::move(options)),
        writers_(std::max<std::size_t>(options_.max_concurrent_writes, 1)) {}

  bool notice(const kube::Node* before, const kube::Node* after) {
    if (after == nullptr) reported_foreign_.erase(before->metadata.uid);
    if (after == nullptr || !needs_work(*after)) return false;
    if (before == nullptr) return true;
    // One that we have just initialized is current, and has its scope.
    if (!needs_work(*before)) return is_initialized(*before) || !recorded_scope(*after);
    const auto changed = [&](std::string_view annotation) {
      return kube::value_of(before->metadata.annotations, annotation) !=
             kube::value_of(after->metadata.annotations, annotation);
    };
    return changed(provided_ip_annotation) ||
           (changed(scope_annotation) && !recorded_scope(*after));
  }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto node = nodes_->find(key);
    if (!node || !needs_work(*node)) co_return Requeue::never();
    DAVIT_CO_TRY(const auto lookup, co_await poll_instance(cloud_, *node));
    // The lifecycle controller reports on the Nodes that are not Ready.
    const auto* foreign = std::get_if<NotMine>(&lookup);
    if (foreign != nullptr && node->is_ready() &&
        reported_foreign_.insert(node->metadata.uid).second) {
      events_->warning(*node, "InstanceNotMine", "The Node is left alone: " + foreign->reason);
    }
    if (const auto* instance = std::get_if<InstanceStatus>(&lookup)) {
      reported_foreign_.erase(node->metadata.uid);
      DAVIT_CO_TRY(const auto permit, co_await writers_.acquire());
      DAVIT_CO_CHECK(co_await write(*node, *instance));
    }
    co_return Requeue::never();
  }

 private:
  [[nodiscard]] bool needs_work(const kube::Node& node) const {
    return is_initialized(node) && !node.spec.provider_id.empty() && is_managed(node, options_);
  }

  Task<void> write(const kube::Node& node, const InstanceStatus& instance) {
    auto writes = synchronization(instance, cloud_.address_preference(), options_);
    const auto written = co_await runtime::retry_on_conflict(client_, node, std::move(writes));
    if (written) {
      report_changes(node, *written);
      co_return ok();
    }
    const auto code = written.error().code;
    if (code == Code::not_found || code == no_longer_ours) co_return ok();
    if (code != Code::cancelled) {
      events_->warning(node, "SyncFailed", "The Node was not synced: " + written.error().message);
    }
    // Asking again at once would not change these. The next period tries anyway.
    if (code == Code::failed_precondition || code == Code::invalid_argument) co_return ok();
    co_return fail(written.error());
  }

  void report_changes(const kube::Node& before, const kube::Node& after) {
    if (before.status.addresses != after.status.addresses) {
      std::string list;
      for (const auto& [type, address] : after.status.addresses) {
        list += fmt::format("{}{} {}", list.empty() ? "" : ", ", type, address);
      }
      events_->normal(after, "AddressesChanged", "The addresses are now " + list);
    }
    const auto type = kube::value_of(after.metadata.labels, instance_type_label);
    if (type != kube::value_of(before.metadata.labels, instance_type_label)) {
      events_->normal(after, "InstanceTypeChanged", fmt::format("The type is now {}", type));
    }
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  std::shared_ptr<runtime::EventRecorder> events_;
  Cloud cloud_;
  Options options_;
  Semaphore writers_;
  /// By UID.
  std::set<std::string> reported_foreign_;
};

}  // namespace

void add_sync_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  const auto period = options.sync_period;
  runtime::detail::require_positive(period, "sync_period");
  const auto reconciler =
      std::make_shared<SyncReconciler>(manager, std::move(cloud), std::move(options));
  runtime::Controller controller(
      manager.context(), "cloud-node-sync", reconciler,
      {.max_concurrent_reconciles = every_node_at_once,
       .backoff = {.first = std::chrono::seconds(5), .limit = period, .jitter = 0},
       .resync_period = period});
  controller.watch(manager.cache<kube::Node>(), notify(reconciler));
  manager.add(controller);
}

}  // namespace davit::node
