#include <algorithm>

#include <davit/core/sync.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/on_change_recorder.hpp>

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
        changes_(manager.context(), events_),
        cloud_(std::move(cloud)),
        options_(std::move(options)),
        writers_(std::max<std::size_t>(options_.max_concurrent_writes, 1)) {}

  bool on_node_change(const kube::Node* before, const kube::Node* after) {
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
    const auto lookup = co_await poll_instance(cloud_, *node);
    if (const auto* instance = lookup ? std::get_if<InstanceStatus>(&*lookup) : nullptr) {
      DAVIT_CO_TRY(const auto permit, co_await writers_.acquire());
      DAVIT_CO_CHECK(co_await write(*node, *instance));
    } else if (node->is_ready()) {
      // The lifecycle controller reports on the Nodes that are not Ready.
      DAVIT_CO_CHECK(co_await report_no_instance(*node, lookup));
    }
    DAVIT_CO_CHECK(lookup);
    co_return Requeue::never();
  }

 private:
  [[nodiscard]] bool needs_work(const kube::Node& node) const {
    return is_initialized(node) && !node.spec.provider_id.empty() && is_managed(node, options_);
  }

  Task<void> report_no_instance(const kube::Node& node, const Result<Lookup>& lookup) {
    if (!lookup) {
      if (lookup.error().code == Code::cancelled) co_return ok();
      changes_.warning(node, "InstanceLookupFailed",
                       "The Node was not synced: ", lookup.error().message);
    } else if (const auto* foreign = std::get_if<NotMine>(&*lookup)) {
      changes_.warning(node, "InstanceNotMine", "The Node is left alone: " + foreign->reason);
    } else {
      const auto namesake = co_await cloud_.find_by_name(node.metadata.name);
      report_absence(node, namesake.value_or(std::nullopt));
    }
    co_return ok();
  }

  void report_absence(const kube::Node& node, const std::optional<InstanceStatus>& namesake) {
    const auto kept = fmt::format("The instance {} is absent, but the Node is Ready and so is kept",
                                  node.spec.provider_id);
    const auto bound = identifier_of(cloud_, node);
    if (!namesake || !bound || namesake->identifier().id == bound->id) {
      changes_.warning(node, "InstanceAbsent", kept);
      return;
    }
    changes_.warning(node, "InstanceReplaced",
                     fmt::format("{}. Instance {} has its name. A providerID cannot change: if the "
                                 "Node runs there, delete the Node and restart its kubelet",
                                 kept, namesake->identifier().provider_id()));
  }

  Task<void> write(const kube::Node& node, const InstanceStatus& instance) {
    const auto writes = synchronization(cloud_, instance, options_);
    const auto written = co_await runtime::retry_on_conflict(client_, node, writes);
    if (written) {
      report_changes(node, *written);
      const auto kept = client_.options().dry_run ? ok() : check_kept(*written, writes);
      if (kept) {
        changes_.forget(node.metadata.uid);
      } else {
        changes_.warning(node, "WriteAltered", kept.error().message);
      }
      co_return ok();
    }
    const auto code = written.error().code;
    if (code == Code::not_found || code == no_longer_ours) co_return ok();
    if (code != Code::cancelled) {
      changes_.warning(node, "SyncFailed", "The Node was not synced: " + written.error().message);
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
  runtime::OnChangeRecorder changes_;
  Cloud cloud_;
  Options options_;
  Semaphore writers_;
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
  controller.watch(manager.cache<kube::Node>(), change_filter(reconciler));
  manager.add(controller);
}

}  // namespace davit::node
