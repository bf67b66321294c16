#pragma once

#include <davit/kube/secret.hpp>
#include <davit/runtime/create_or_update.hpp>
#include <davit/runtime/manager.hpp>

#include "../kube/widget.hpp"

namespace davit::example {

/// Keeps a Secret beside each Widget, with the Widget's size in it.
class SecretKeeper final : public runtime::Reconciler {
 public:
  explicit SecretKeeper(runtime::Manager& manager)
      : client_(manager.client()), widgets_(manager.cache<Widget>()) {}

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    const auto widget = widgets_->find(key);
    if (!widget || widget->metadata.deletion_timestamp) co_return runtime::Requeue::never();
    const auto fill = [&](kube::SecretObject& secret) {
      secret.metadata.labels["app"] = "widgets";
      secret.data["size"] = Secret(std::to_string(widget->size));
      return ok();
    };
    DAVIT_CO_CHECK(
        co_await runtime::create_or_update<kube::SecretObject>(client_, *widget, key, fill));
    co_return runtime::Requeue::never();
  }

 private:
  kube::Client client_;
  std::shared_ptr<kube::Cache<Widget>> widgets_;
};

inline void add_secret_keeper(runtime::Manager& manager) {
  runtime::Controller controller(manager.context(), "widget",
                                 std::make_shared<SecretKeeper>(manager));
  controller.watch(manager.cache<Widget>());
  controller.owns<Widget>(manager.cache<kube::SecretObject>());
  manager.add(controller);
}

inline runtime::ManagerOptions shop_only() {
  return {.ns = "shop",
          .cache_scopes = {{Widget::resource, {.label_selector = "tier!=test"}},
                           {kube::SecretObject::resource, {.label_selector = "app=widgets"}}}};
}

}  // namespace davit::example
