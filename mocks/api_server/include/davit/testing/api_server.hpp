#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <davit/kube/api.hpp>

namespace davit::testing {

/// A request as the server's audit log would show it.
struct ApiCall {
  /// "get", "list", "watch", "create", "update", "patch" or "delete".
  std::string verb;
  /// "nodes" or "nodes/status".
  std::string resource;
  kube::ObjectKey key;
  /// The name that its client was made with.
  std::string user;
  /// Zero until it is answered.
  int status = 0;
  TimePoint time;
};

/// Which requests a fault or a count is about. An empty member matches any.
struct ApiMatch {
  std::string verb;
  std::string resource;
  std::string name;
  std::string user;
};

struct ApiFault {
  enum class Kind {
    /// The request has no effect and is answered with `status`.
    fail,
    /// The request has its effect, and the reply is lost.
    lose_reply,
    /// The request is never answered. A watch sends its headers and then nothing.
    hang,
    /// The request is served as usual, after `before`.
    pass,
  };
  static constexpr int always = -1;

  ApiMatch match;
  Kind kind = Kind::fail;
  int status = 500;
  std::optional<Duration> retry_after;
  /// Runs first. With `Kind::pass`, another writer's change here makes a true conflict.
  std::function<void(const ApiCall&)> before;
  /// How many matching requests pass before it strikes, and how many it then strikes.
  int skip = 0;
  int times = 1;
  /// Sent in place of a Kubernetes Status, as a proxy sends its error page.
  std::optional<std::string> body;
};

/// A Kubernetes API server in memory, behind the real client: resource versions, conflicts,
/// paging, selectors, watches, finalizers, status, dry runs and eviction. It has no schemas or
/// authorization. Copies share their state.
///
/// It also lacks managedFields, patches other than merge, foreground and orphaning deletion,
/// deletion of a collection, version conversion and most field selectors. A namespace need not
/// exist. A Node that a client creates gets the not-ready taint; `add` gives none.
class ApiServer {
 public:
  /// Serves nodes, pods, services, secrets, config maps, namespaces, events, leases, daemon sets,
  /// disruption budgets and volume attachments.
  explicit ApiServer(Context context);

  /// Serves a custom resource as well, with a status subresource.
  void install(kube::Resource resource);

  /// From now on, an object is deleted as soon as all its owners have been, as by a cluster's
  /// garbage collector. A reference to an owner that the server never had counts as alive.
  void collect_garbage(bool collect = true);

  [[nodiscard]] kube::Client client(std::string user = "test",
                                    kube::ClientOptions options = {}) const;
  [[nodiscard]] std::shared_ptr<http::Transport> transport(std::string user = "test") const;

  // These act at once, as another writer would: watchers see them, but faults and `calls` do not.
  // A refused write throws std::runtime_error, since the test itself is then wrong.

  /// Creates the object with a new UID, status and any timestamps included.
  template <kube::Object T>
  T add(const T& object) {
    return decode<T>(add_json(T::resource, object.to_json()));
  }

  /// Empty if there is none.
  template <kube::Object T>
  [[nodiscard]] std::optional<T> find(const kube::ObjectKey& key) const {
    const auto found = find_json(T::resource, key);
    if (!found) return std::nullopt;
    return decode<T>(*found);
  }

  template <kube::Object T>
  [[nodiscard]] std::vector<T> list() const {
    std::vector<T> objects;
    for (const auto& object : list_json(T::resource)) objects.push_back(decode<T>(object));
    return objects;
  }

  /// Changes any part of the object, status included.
  template <kube::Object T>
  void edit(const kube::ObjectKey& key, const std::function<void(T&)>& change) {
    const auto before = find<T>(key);
    if (!before) throw std::runtime_error("there is no object '" + key.to_string() + "' to edit");
    auto after = *before;
    change(after);
    patch_json(T::resource, key, json::merge_patch_between(before->to_json(), after.to_json()));
  }

  /// Deletes as `kubectl delete --now` does: finalizers hold the object back.
  void remove(const kube::Resource& resource, const kube::ObjectKey& key);

  json::Object add_json(const kube::Resource& resource, json::Object object);
  [[nodiscard]] std::optional<json::Object> find_json(const kube::Resource& resource,
                                                      const kube::ObjectKey& key) const;
  [[nodiscard]] std::vector<json::Object> list_json(const kube::Resource& resource) const;
  void patch_json(const kube::Resource& resource, const kube::ObjectKey& key,
                  const json::Object& patch);

  void inject(ApiFault fault);
  void clear_faults();
  /// Of every request.
  void set_latency(Duration latency);
  /// Of every watch event, which makes caches stale.
  void set_watch_delay(Duration delay);
  /// Ends every watch cleanly.
  void close_watches();
  /// Forgets past versions, so that resuming a watch or a list from one gives 410.
  void compact();

  struct Snapshot;
  /// All that is stored, as `etcdctl snapshot save` copies it.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;
  /// Goes back to the snapshot, UIDs and resource versions included, and ends every watch. As on
  /// the real server, a watch from a version that is yet to come is silent until then.
  void restore(const std::shared_ptr<const Snapshot>& snapshot);

  [[nodiscard]] const std::vector<ApiCall>& calls() const;
  [[nodiscard]] int count(const ApiMatch& match) const;
  void clear_calls();

 private:
  template <kube::Object T>
  static T decode(const json::Object& object) {
    const auto document = json::Document::parse(json::write(object)).value();
    return T::from_json(document.root()).value();
  }

  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace davit::testing
