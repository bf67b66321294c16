#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <davit/core/text.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/manager.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace davit::runtime {
namespace detail {

template <kube::Object T>
class FinalizerKeeper final : public Reconciler {
 public:
  FinalizerKeeper(Manager& manager, std::string finalizer, std::function<bool(const T&)> needs_it)
      : client_(manager.client()),
        cache_(manager.cache<T>()),
        finalizer_(std::move(finalizer)),
        needs_it_(std::move(needs_it)) {}

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto object = cache_->find(key);
    if (!object) co_return Requeue::never();
    const Modifier<T> add = [this](T& fresh) {
      if (fresh.metadata.deletion_timestamp || (needs_it_ && !needs_it_(fresh))) return ok();
      return add_finalizer(fresh.metadata, finalizer_);
    };
    const auto written = co_await retry_on_conflict(client_, *object, kube::Part::main, add);
    // A refusal is for the object's own controller to report.
    if (!written && is_transient(written.error().code)) co_return fail(written.error());
    co_return Requeue::never();
  }

 private:
  kube::Client client_;
  std::shared_ptr<kube::Cache<T>> cache_;
  std::string finalizer_;
  std::function<bool(const T&)> needs_it_;
};

}  // namespace detail

/// Puts the finalizer back as soon as an edit, such as `kubectl replace`, takes it off an object
/// that is not being deleted, and that `needs_it` if you give that. The object's own controller
/// cannot while it waits for a slow call.
template <kube::Object T>
void add_finalizer_keeper(Manager& manager, std::string finalizer,
                          std::function<bool(const T&)> needs_it = nullptr) {
  Controller controller(
      manager.context(), text::to_lower(T::resource.kind) + "-finalizer",
      std::make_shared<detail::FinalizerKeeper<T>>(manager, finalizer, std::move(needs_it)));
  controller.watch(manager.cache<T>(), [finalizer](const T* before, const T* after) {
    return before != nullptr && after != nullptr && !after->metadata.deletion_timestamp &&
           has_finalizer(before->metadata, finalizer) && !has_finalizer(after->metadata, finalizer);
  });
  manager.add(controller);
}

}  // namespace davit::runtime
