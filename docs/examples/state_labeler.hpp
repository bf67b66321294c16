#pragma once

#include <davit/cloud/cloud.hpp>
#include <davit/kube/node.hpp>
#include <davit/runtime/manager.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace example {

using namespace davit;
using kube::Node;
using runtime::Requeue;

/// Labels each Node with the state of its instance.
class StateLabeler : public runtime::Reconciler {
 public:
  StateLabeler(runtime::Manager& manager, Cloud cloud)
      : client_(manager.client()), nodes_(manager.cache<Node>()), cloud_(std::move(cloud)) {}

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto node = nodes_->find(key);
    if (!node || node->spec.provider_id.empty()) co_return Requeue::never();
    DAVIT_CO_TRY(const auto id, cloud_.read_provider_id(node->spec.provider_id));
    DAVIT_CO_TRY(const auto lookup, co_await cloud_.find(id));
    if (const auto* instance = std::get_if<InstanceStatus>(&lookup)) {
      const auto label = [instance](Node& fresh) {
        fresh.metadata.labels["example.com/state"] = to_string(instance->state());
        return ok();
      };
      DAVIT_CO_CHECK(co_await runtime::retry_on_conflict(client_, *node, kube::Part::main, label));
    }
    co_return Requeue::after(std::chrono::minutes(1));
  }

 private:
  kube::Client client_;
  std::shared_ptr<kube::Cache<Node>> nodes_;
  Cloud cloud_;
};

inline void add_state_labeler(runtime::Manager& manager, const Cloud& cloud) {
  runtime::Controller controller(manager.context(), "state-labeler",
                                 std::make_shared<StateLabeler>(manager, cloud));
  controller.watch(manager.cache<Node>());
  manager.add(controller);
}

}  // namespace example
