#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <davit/core/concurrency.hpp>
#include <davit/kube/client.hpp>

namespace davit::kube {

/// An object's status is written apart from the rest of it.
enum class Part { main, status };

template <class T>
struct Listing {
  std::vector<T> objects;
  /// These exist too. Whoever acts on an object's absence must count them.
  std::vector<UnreadableObject> unreadable;
};

/// The metadata of the resource's CRD. None only on the server's word, not on a proxy's 404.
Task<std::optional<ObjectMeta>> find_crd(Client client, Resource resource);

namespace detail {

/// The merge patch of one part, which is moved out of both objects.
json::Object patch_between(json::Object& before, json::Object& after, Part part);

/// Every write of a part, whatever its controller. The UID and version that were `read` guard it.
Task<json::Document> patch_part(const Client& client, const Resource& resource,
                                const ObjectMeta& read, Part part, json::Object patch);

/// Patches that part, or else each part, where it differs. The last reply; none if nothing differs.
Task<std::optional<json::Document>> write_difference(Client client, Resource resource,
                                                     const ObjectMeta& read, json::Object before,
                                                     json::Object after, std::optional<Part> part);

Task<json::Document> never_read(Resource resource, ObjectKey key);

}  // namespace detail

/// `Client` for objects of one type. Its tasks do not refer to it, so it may be a temporary.
template <Object T>
class Api {
 public:
  explicit Api(Client client) : client_(std::move(client)) {}

  /// Fails with `Code::not_found` if there is none.
  Task<T> get(ObjectKey key) { return decode(client_.get(target(std::move(key)))); }

  /// `get`, but null on the server's word that there is none.
  Task<std::shared_ptr<const T>> find(ObjectKey key) { return or_null(get(std::move(key))); }

  /// Fails with `Code::already_exists` if the name is taken.
  Task<T> create(const T& object) {
    return decode(client_.create(target(object.metadata.key()), object.to_json()));
  }

  // `update` and `remove` fail with `Code::invalid_argument` for an object that was never read.

  /// Writes what differs in that part; with none named, in the status and then in the rest. Fails
  /// with `Code::conflict` if the object has changed since `before` was read. With no difference,
  /// it sends nothing and gives `before`.
  Task<T> update(const T& before, const T& after, std::optional<Part> part = std::nullopt) {
    return written_or(before, detail::write_difference(client_, T::resource, before.metadata,
                                                       before.to_json(), after.to_json(), part));
  }

  /// Deletes this very object, and never a later one of the same name.
  Task<void> remove(const T& object) {
    if (object.metadata.uid.empty())
      return without_value(detail::never_read(T::resource, object.metadata.key()));
    return client_.remove(target(object.metadata.key()), {.uid = object.metadata.uid});
  }

  /// All that the options select. An object that `T` cannot decode is set apart.
  Task<Listing<T>> list_readable(ListOptions options = {}) {
    return collect(client_, std::move(options));
  }

  /// The same for a caller that needs every object: such a one is an error that names it.
  Task<std::vector<T>> list(ListOptions options = {}) {
    return all_of(list_readable(std::move(options)));
  }

  /// `list_readable`, but empty once the CRD of `T` is gone. An uninstall may take that first, so a
  /// clean-up lists its dependents with this. It needs the right to get CRDs.
  Task<Listing<T>> list_if_installed(ListOptions options = {}) {
    return collect_if_installed(client_, std::move(options));
  }

 private:
  static Target target(ObjectKey key) { return {.resource = T::resource, .key = std::move(key)}; }

  static Result<T> read(json::View view) {
    auto object = T::from_json(view);
    if (object) return object;
    return fail(UnreadableObject::of(T::resource, view, object.error()).error);
  }

  static Task<T> decode(Task<json::Document> request) {
    DAVIT_CO_TRY(const auto document, co_await std::move(request));
    co_return read(document.root());
  }

  static Task<T> written_or(T unchanged, Task<std::optional<json::Document>> request) {
    DAVIT_CO_TRY(const auto document, co_await std::move(request));
    if (!document) co_return unchanged;
    co_return read(document->root());
  }

  static Task<std::shared_ptr<const T>> or_null(Task<T> request) {
    auto found = co_await std::move(request);
    if (found) co_return std::make_shared<const T>(*std::move(found));
    if (found.error().code == Code::not_found) co_return nullptr;
    co_return fail(found.error());
  }

  static Task<Listing<T>> collect(Client client, ListOptions options) {
    Listing<T> listing;
    const std::function<Result<void>(json::View)> keep = [&](json::View item) {
      if (auto object = T::from_json(item)) {
        listing.objects.push_back(*std::move(object));
      } else {
        listing.unreadable.push_back(UnreadableObject::of(T::resource, item, object.error()));
      }
      return ok();
    };
    DAVIT_CO_CHECK(co_await client.list(T::resource, std::move(options), keep));
    co_return listing;
  }

  static Task<Listing<T>> collect_if_installed(Client client, ListOptions options) {
    auto listing = co_await collect(client, std::move(options));
    if (listing || listing.error().code != Code::unsupported) co_return listing;
    DAVIT_CO_TRY(const auto crd, co_await find_crd(client, T::resource));
    if (!crd) co_return Listing<T>();
    co_return listing;
  }

  static Task<std::vector<T>> all_of(Task<Listing<T>> request) {
    DAVIT_CO_TRY(auto listing, co_await std::move(request));
    if (!listing.unreadable.empty()) co_return fail(listing.unreadable.front().error);
    co_return std::move(listing.objects);
  }

  Client client_;
};

}  // namespace davit::kube
