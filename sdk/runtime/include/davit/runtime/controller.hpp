#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <davit/core/backoff.hpp>
#include <davit/core/context.hpp>
#include <davit/kube/cache.hpp>

namespace davit::runtime {

/// When to reconcile an object again although nothing about it has changed.
struct Requeue {
  std::optional<Duration> delay;

  static Requeue never() { return {}; }
  static Requeue after(Duration delay) { return {.delay = delay}; }
  static Requeue sooner(Requeue one, Requeue other) {
    return one.delay && (!other.delay || *one.delay < *other.delay) ? one : other;
  }

  friend bool operator==(const Requeue&, const Requeue&) = default;
};

/// The logic of a controller, which is never given one key twice at once. A method that is added
/// later will have a default.
class Reconciler {
 public:
  virtual ~Reconciler() = default;

  /// Moves the object a step towards what it should be, and asks to be requeued rather than wait.
  /// The object may be gone. An error or an exception is retried with back-off.
  virtual Task<Requeue> reconcile(kube::ObjectKey key) = 0;

  /// Called whenever its controller starts. Another leader may have acted since it last ran, so
  /// forget what is only in memory.
  virtual void reset() {}
};

/// For a controller's options: throws std::invalid_argument for a period that would make it spin.
void require_positive(Duration period, std::string_view name);

struct ControllerOptions {
  /// How many objects are reconciled at once. Zero counts as one.
  std::size_t max_concurrent_reconciles = 16;
  /// Between reconciles of one object that fail. An error's `retry_after` may lengthen it.
  Backoff backoff{.first = std::chrono::milliseconds(100), .limit = std::chrono::minutes(5)};
  /// Cancels a reconcile that hangs. It must be positive.
  Duration reconcile_timeout = std::chrono::minutes(10);
  /// If positive, every watched object is offered again this often, as if it were new.
  std::optional<Duration> resync_period;
};

/// Calls a `Reconciler` for the objects that change. Add its watches before it runs. Copies share
/// their state.
class Controller {
 public:
  /// Each gets the object before and after a change. `before` is null for a new object and for
  /// every object when the controller starts; `after` is null for a deleted one. A change that the
  /// watch has missed is offered a second time, as a new object. They live as long as the
  /// controller, so they may hold its reconciler.
  template <class T>
  using Filter = std::function<bool(const T* before, const T* after)>;
  template <class T>
  using Mapper = std::function<std::vector<kube::ObjectKey>(const T* before, const T* after)>;

  /// `name` labels its logs and metrics. Throws std::invalid_argument unless the reconcile
  /// timeout is positive.
  Controller(Context context, std::string name, std::shared_ptr<Reconciler> reconciler,
             ControllerOptions options = {});

  /// Reconciles each object of `cache` whose change passes `filter`, if there is one. While an
  /// object is one of `cache->unreadable()`, its reconciles fail without reaching the reconciler.
  template <kube::Object T>
  void watch(std::shared_ptr<kube::Cache<T>> cache,
             std::type_identity_t<Filter<T>> filter = nullptr) {
    skip_unreadable(*cache);
    watch_related(std::move(cache), [filter = std::move(filter)](const T* before, const T* after) {
      std::vector<kube::ObjectKey> keys;
      if (!filter || filter(before, after)) {
        keys.push_back((after != nullptr ? after : before)->metadata.key());
      }
      return keys;
    });
  }

  /// Reconciles the `Owner` that controls an object of `cache`, at each change that passes
  /// `filter`.
  template <kube::Object Owner, kube::Object T>
  void owns(std::shared_ptr<kube::Cache<T>> cache,
            std::type_identity_t<Filter<T>> filter = nullptr) {
    const auto owner_of = [](const T& object) -> std::vector<kube::ObjectKey> {
      const auto* owner = kube::controller_of(object.metadata);
      if (owner == nullptr || !kube::refers_to(*owner, Owner::resource)) return {};
      return {{.name = owner->name, .ns = Owner::resource.namespaced ? object.metadata.ns : ""}};
    };
    watch_mapped(std::move(cache), owner_of, std::move(filter));
  }

  /// Reconciles the keys that `keys_for` gives for an object, both as it was before a change that
  /// passes `filter` and as it is after.
  template <kube::Object T, std::invocable<const T&> KeysFor>
  void watch_mapped(std::shared_ptr<kube::Cache<T>> cache, KeysFor keys_for,
                    std::type_identity_t<Filter<T>> filter = nullptr) {
    watch_related(std::move(cache), [keys_for = std::move(keys_for), filter = std::move(filter)](
                                        const T* before, const T* after) {
      std::vector<kube::ObjectKey> keys;
      if (filter && !filter(before, after)) return keys;
      for (const auto* object : {before, after}) {
        if (object != nullptr) std::ranges::copy(keys_for(*object), std::back_inserter(keys));
      }
      return keys;
    });
  }

  /// Reconciles the keys that `keys_for` gives for a change.
  template <kube::Object T>
  void watch_related(std::shared_ptr<kube::Cache<T>> cache,
                     std::type_identity_t<Mapper<T>> keys_for) {
    const auto offer = std::make_shared<const std::function<void(const T*, const T*)>>(
        [enqueue = enqueuer(), keys_for = std::move(keys_for)](const T* before, const T* after) {
          for (const auto& key : keys_for(before, after)) enqueue(key);
        });
    cache->on_change(
        [weak = std::weak_ptr(offer), source = cache.get()](const T* before, const T* after) {
          const auto alive = weak.lock();
          if (!alive) return;
          (*alive)(before, after);
          // A restore of etcd may have undone our own writes, which filters take no notice of.
          if (before && after && source->announcing_list()) (*alive)(nullptr, after);
        });
    add_source(cache, [cache, offer] {
      for (const auto& object : cache->list()) (*offer)(nullptr, object.get());
    });
  }

  /// Does nothing unless the controller is running.
  void enqueue(const kube::ObjectKey& key) const;

  /// Waits for its caches, which must be run elsewhere, and reconciles until it is cancelled. It
  /// may then be run again. Fails if nobody has run one of them within ten seconds.
  [[nodiscard]] Task<void> run() const;

 private:
  friend class Manager;

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::vector<std::shared_ptr<kube::CacheBase>>& caches() const;
  void skip_unreadable(const kube::CacheBase& cache);
  /// `enqueue` for a cache to hold, which must not keep the controller alive.
  [[nodiscard]] std::function<void(const kube::ObjectKey&)> enqueuer() const;
  void add_source(std::shared_ptr<kube::CacheBase> cache, std::function<void()> offer_all);

  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace davit::runtime
