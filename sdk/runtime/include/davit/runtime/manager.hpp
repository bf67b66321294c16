#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include <davit/kube/cache.hpp>
#include <davit/runtime/controller.hpp>
#include <davit/runtime/events.hpp>
#include <davit/runtime/leader_election.hpp>

namespace davit::runtime {

struct ManagerOptions {
  /// Empty to act without being elected.
  std::optional<LeaderElection> leader_election;
  /// The one namespace that the caches of namespaced kinds hold. Empty for all.
  std::string ns;
  /// What the cache of a kind holds, by label or field, and perhaps in another namespace than `ns`.
  /// An object that stops matching is gone to its controller: nothing is cleaned up, and its
  /// deletion waits until it matches again.
  std::map<kube::Resource, kube::ListOptions> cache_scopes;
};

/// Runs controllers with the caches and the event queue that they share. Ask for every cache and
/// add every controller before `run` or from a `set_up`, or get std::logic_error. Keep the manager
/// until `run` has ended.
class Manager {
 public:
  explicit Manager(kube::Client client, ManagerOptions options = {});
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager();

  [[nodiscard]] const Context& context() const;
  [[nodiscard]] const kube::Client& client() const;

  /// The one cache of this type, as far as the options scope it. It runs on a standby too.
  template <kube::Object T>
  std::shared_ptr<kube::Cache<T>> cache() {
    auto& slot = cache_slot(typeid(T));
    if (!slot) slot = std::make_shared<kube::Cache<T>>(client(), scope_of(T::resource));
    return std::static_pointer_cast<kube::Cache<T>>(slot);
  }

  /// Runs a cache of your own, such as a second one of a kind, as it runs those of `cache`.
  void add_cache(std::shared_ptr<kube::CacheBase> cache);

  /// Records events in the name of `component`, and logs them. Repeats are counted in one Event.
  /// They are sent in the background, and yield to other requests for a few seconds.
  std::shared_ptr<EventRecorder> events(std::string component);

  /// Runs it whenever this manager leads, which without an election is always. Throws
  /// std::logic_error if it watches a cache that is neither this manager's nor running.
  void add(Controller controller);
  /// Starts a task each time this manager becomes the leader, and cancels it when that ends. Its
  /// failure ends `run`.
  void add(std::function<Task<void>()> start);
  /// Calls `set_up`, which may ask for caches and add controllers, once the server has all of
  /// `resources`. So their definitions may be installed after the start. `name` is for the log.
  void add_when_served(std::string name, std::vector<kube::Resource> resources,
                       std::function<void()> set_up);
  /// Calls `set_up` once `why_off` gives no reason, which it is asked at least each minute until
  /// then. Each new reason is logged, and an error as a warning. Neither is a fault of `health`.
  void add_when(std::string name, std::function<Task<std::string>()> why_off,
                std::function<void()> set_up);

  /// Runs until `stop`. A leader that loses its lease cancels its controllers before the lease
  /// ends, and stands for election again. Cancelling this task is like a crash: the lease is left
  /// to expire and unsent events are lost.
  Task<void> run();
  /// Makes `run` cancel the controllers, give up the lease, send the waiting events and return,
  /// all within three seconds.
  void stop();
  /// Ends once `stop` has been called, even before `run`. With `run_first`, it cuts set-up short.
  [[nodiscard]] Task<void> wait_for_stop() const;

  [[nodiscard]] bool leading() const;
  /// The reason, while a cache is not synced, its watch is broken, or a standby cannot reach the
  /// lease. A resource of `add_when_served` that is not installed is no fault.
  [[nodiscard]] Result<void> health() const;

 private:
  std::shared_ptr<kube::CacheBase>& cache_slot(std::type_index type);
  [[nodiscard]] kube::ListOptions scope_of(const kube::Resource& resource) const;

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace davit::runtime
