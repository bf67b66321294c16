#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/kube/client.hpp>
#include <davit/kube/detail/store.hpp>
#include <davit/kube/labels.hpp>
#include <davit/kube/ownership.hpp>

namespace davit::kube {

/// What every `Cache<T>` does, whatever its type: list, then watch, and resume after a close,
/// silence, an expired version, a restart of the server or a restore of etcd. Only `Cache` derives
/// from it.
class CacheBase {
 public:
  CacheBase(const CacheBase&) = delete;
  CacheBase& operator=(const CacheBase&) = delete;
  virtual ~CacheBase();

  /// Keeps the cache current until it is cancelled. It never gives up: see `health`.
  Task<void> run();
  /// Whether `run` has ever been called.
  [[nodiscard]] bool started() const;
  [[nodiscard]] const Resource& resource() const;

  /// Whether a whole list has been loaded. Until then, an empty cache says nothing.
  [[nodiscard]] bool synced() const;
  /// Also waits while the cache knows that it must list again.
  Task<void> wait_until_synced();
  /// The reason, while the cache is not synced or its watch is broken. Its contents are then
  /// stale, and never emptied. A watch counts as mended once it delivers or ends as asked.
  [[nodiscard]] Result<void> health() const;
  [[nodiscard]] std::size_t size() const { return store_.entries().size(); }
  /// For a change handler: whether a list has found the change, and not a watch.
  [[nodiscard]] bool announcing_list() const;
  /// The objects whose latest version cannot be decoded. They exist, even if `find` gives null.
  [[nodiscard]] const std::map<ObjectKey, UnreadableObject>& unreadable() const;
  /// `by_index`, for a mapped watch.
  [[nodiscard]] std::vector<ObjectKey> keys_by_index(std::string_view name,
                                                     std::string_view value) const {
    return store_.indexed(name, value);
  }

 private:
  template <Object T>
  friend class Cache;

  using Entry = detail::Store::Entry;

  CacheBase(Client client, Resource resource, ListOptions options, detail::Store store);

  [[nodiscard]] virtual Result<Entry> decode(json::View view) const = 0;
  [[nodiscard]] virtual json::Object json_of(const Entry& entry) const = 0;

  detail::Store store_;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// An indexed copy of the objects of one type. It may lag behind the server. An object that `T`
/// cannot decode is logged, keeps its last readable version, and does not hold up the others.
template <Object T>
class Cache final : public CacheBase {
 public:
  using Pointer = std::shared_ptr<const T>;

  /// It holds what `options` selects. To its handlers, an object that leaves that is deleted.
  explicit Cache(Client client, ListOptions options = {})
      : CacheBase(std::move(client), T::resource, std::move(options), detail::Store(metadata_of)) {
    add_index(by_controller, [](const T& object) {
      const auto* controller = controller_of(object.metadata);
      return controller != nullptr ? std::vector{controller->uid} : std::vector<std::string>();
    });
  }

  /// Null if there is none.
  [[nodiscard]] Pointer find(const ObjectKey& key) const { return typed(store_.find(key)); }

  /// In the order of their keys.
  [[nodiscard]] std::vector<Pointer> list() const {
    std::vector<Pointer> objects;
    objects.reserve(size());
    for (const auto& [key, entry] : store_.entries()) objects.push_back(typed(entry));
    return objects;
  }

  /// Those that match, of the namespace `ns` or of all.
  [[nodiscard]] std::vector<Pointer> list(const LabelSelector& selector,
                                          std::string_view ns = {}) const {
    auto objects = list();
    std::erase_if(objects, [&](const Pointer& one) {
      return (!ns.empty() && one->metadata.ns != ns) || !selector.matches(one->metadata.labels);
    });
    return objects;
  }

  /// Those that `owner` controls, from an index.
  [[nodiscard]] std::vector<Pointer> controlled_by(const ObjectMeta& owner) const {
    auto objects = by_index(by_controller, owner.uid);
    std::erase_if(objects,
                  [&](const Pointer& one) { return !is_controlled_by(one->metadata, owner); });
    return objects;
  }

  /// Files each object, present or future, under the values that `values_of` gives for it. It
  /// replaces an index of that name. Names that start with "davit.dev/" are Davit's.
  void add_index(std::string name, std::function<std::vector<std::string>(const T&)> values_of) {
    store_.add_index(std::move(name), [values_of = std::move(values_of)](const void* object) {
      return values_of(*static_cast<const T*>(object));
    });
  }

  /// Throws std::logic_error for an index that was never added.
  [[nodiscard]] std::vector<Pointer> by_index(std::string_view name, std::string_view value) const {
    std::vector<Pointer> objects;
    for (const auto& key : keys_by_index(name, value)) objects.push_back(find(key));
    return objects;
  }

  /// Calls `handler` after each change, those found by listing again included. `before` is null
  /// for a new object and `after` for a deleted one; one replaced under its name is both in turn.
  /// The changes of a list are announced once all of it is in the cache. `handler` is kept for as
  /// long as the cache.
  void on_change(std::function<void(const T* before, const T* after)> handler) {
    store_.on_change([handler = std::move(handler)](const void* before, const void* after) {
      handler(static_cast<const T*>(before), static_cast<const T*>(after));
    });
  }

 private:
  static constexpr const char* by_controller = "davit.dev/by-controller";

  [[nodiscard]] Result<Entry> decode(json::View view) const override {
    DAVIT_TRY(auto object, T::from_json(view));
    return std::make_shared<const T>(std::move(object));
  }

  [[nodiscard]] json::Object json_of(const Entry& entry) const override {
    return typed(entry)->to_json();
  }

  static const ObjectMeta& metadata_of(const void* object) {
    return static_cast<const T*>(object)->metadata;
  }

  static Pointer typed(const Entry& entry) { return std::static_pointer_cast<const T>(entry); }
};

}  // namespace davit::kube
