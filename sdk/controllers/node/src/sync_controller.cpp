#include "cloud_dispatcher.hpp"

namespace davit::node {
namespace {

class SyncReconciler final : public NodeReconciler {
 public:
  SyncReconciler(runtime::Manager& manager, const NamedCloud& cloud, Options options)
      : NodeReconciler(manager, std::move(options)), cloud_(cloud.cloud) {}

  [[nodiscard]] bool asks_cloud_about(const kube::Node& node) const { return needs_work(node); }

  bool on_node_change(const kube::Node* before, const kube::Node* after) override {
    if (after == nullptr || !needs_work(*after)) return false;
    if (before == nullptr) return true;
    // One that we have just initialized is current, and has its scope.
    if (!needs_work(*before)) return is_initialized(*before) || !recorded_scope(after->metadata);
    return !same_annotation(*before, *after, provided_ip_annotation) ||
           (!same_annotation(*before, *after, scope_annotation) &&
            !recorded_scope(after->metadata));
  }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto node = nodes_->find(key);
    if (!node || !needs_work(*node)) co_return Requeue::never();
    const auto lookup = co_await look_up(cloud_, *node, &Cloud::poll);
    // The lifecycle controller reports on the Nodes that are not Ready.
    if (!lookup) {
      if (node->is_ready() && lookup.error().code != Code::cancelled) {
        events_.warning(*node, "InstanceLookupFailed",
                        "The Node was not synced: ", lookup.error().message);
      }
      co_return fail(lookup.error());
    }
    if (const auto* instance = std::get_if<InstanceStatus>(&*lookup)) {
      DAVIT_CO_TRY(const auto turn, co_await turn_to_write());
      DAVIT_CO_CHECK(co_await sync(*node, *instance));
    } else if (const auto* foreign = std::get_if<NotMine>(&*lookup); foreign && node->is_ready()) {
      events_.warning(*node, "InstanceNotMine", "The Node is left alone: " + foreign->reason);
    } else if (node->is_ready()) {
      const auto namesake = co_await cloud_.find_by_name(node->metadata.name);
      report_absence(*node, namesake.value_or(std::nullopt));
    }
    co_return Requeue::never();
  }

 private:
  [[nodiscard]] bool needs_work(const kube::Node& node) const {
    return is_initialized(node) && !node.spec.provider_id.empty() && is_managed(node, options_);
  }

  void report_absence(const kube::Node& node, const std::optional<InstanceStatus>& namesake) {
    const auto kept = fmt::format("The instance {} is absent, but the Node is Ready and so is kept",
                                  node.spec.provider_id);
    const auto bound = identifier_of(cloud_, node);
    if (!namesake || !bound || namesake->identifier().id == bound->id) {
      events_.warning(node, "InstanceAbsent", kept);
      return;
    }
    events_.warning(node, "InstanceReplaced",
                    fmt::format("{}. Instance {} has its name. A providerID cannot change: if the "
                                "Node runs there, delete the Node and restart its kubelet",
                                kept, namesake->identifier().provider_id()));
  }

  Task<void> sync(const kube::Node& node, const InstanceStatus& instance) {
    const auto written = co_await write(node, synchronization(cloud_, instance, options_));
    if (written) {
      if (const auto& after = *written) report_changes(node, after->node);
      co_return ok();
    }
    warn(node, "SyncFailed", "The Node was not synced: ", written.error());
    const auto code = written.error().code;
    // Asking again at once would not change these. The next period tries anyway.
    if (code == Code::failed_precondition || code == Code::invalid_argument) co_return ok();
    co_return fail(written.error());
  }

  void report_changes(const kube::Node& before, const kube::Node& after) {
    if (before.status.addresses != after.status.addresses) {
      const auto describe = [](const auto& one) { return one.type + ' ' + one.address; };
      const auto list = text::list(after.status.addresses, describe);
      events_.always().normal(after, "AddressesChanged", "The addresses are now " + list);
    }
    const auto type = kube::value_of(after.metadata.labels, instance_type_label);
    if (type != kube::value_of(before.metadata.labels, instance_type_label)) {
      events_.always().normal(after, "InstanceTypeChanged",
                              fmt::format("The type is now {}", type));
    }
  }

  Cloud cloud_;
};

}  // namespace

void add_sync_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  const auto period = options.sync_period;
  runtime::require_positive(period, "sync_period");
  add_node_controller(
      manager, "cloud-node-sync",
      std::make_shared<CloudDispatcher<SyncReconciler>>(manager, std::move(clouds), options),
      {.backoff = {.first = std::chrono::seconds(5), .limit = period}, .resync_period = period});
}

}  // namespace davit::node
