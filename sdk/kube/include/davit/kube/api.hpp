#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <davit/kube/client.hpp>

namespace davit::kube {

/// An object's status is written apart from the rest of it.
enum class Part { main, status };

namespace detail {

/// The merge patch for that part, with the UID and resource version of `metadata` as its
/// preconditions. Empty if the part is unchanged.
json::Object guarded_patch(const ObjectMeta& metadata, json::Object before, json::Object after,
                           Part part);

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

  /// Writes what differs in that part. Fails with `Code::conflict` if the object has changed
  /// since `before` was read. With no difference, it sends nothing and gives `before`.
  Task<T> update(const T& before, const T& after, Part part = Part::main) {
    auto patch = detail::guarded_patch(before.metadata, before.to_json(), after.to_json(), part);
    if (patch.empty()) return unchanged(before);
    if (before.metadata.resource_version.empty()) return never_read<T>(before.metadata.key());
    auto where = target(before.metadata.key());
    if (part == Part::status) where.subresource = "status";
    return decode(client_.merge_patch(std::move(where), std::move(patch)));
  }

  /// Deletes this very object, and never a later one of the same name.
  Task<void> remove(const T& object) {
    if (object.metadata.uid.empty()) return never_read<void>(object.metadata.key());
    return client_.remove(target(object.metadata.key()), {.uid = object.metadata.uid});
  }

  /// All that the options select, or an error: an object that `T` cannot decode fails the list.
  Task<std::vector<T>> list() { return collect(client_, ListOptions()); }
  Task<std::vector<T>> list(ListOptions options) { return collect(client_, std::move(options)); }

 private:
  static Target target(ObjectKey key) { return {.resource = T::resource, .key = std::move(key)}; }

  static Task<T> unchanged(T object) { co_return object; }

  template <class Value>
  static Task<Value> never_read(ObjectKey key) {
    co_return fail(Code::invalid_argument,
                   "{} '{}' lacks the UID or version that would guard the write; read it first",
                   T::resource.kind, key.to_string());
  }

  static Task<T> decode(Task<json::Document> request) {
    DAVIT_CO_TRY(const auto document, co_await std::move(request));
    co_return T::from_json(document.root());
  }

  static Task<std::shared_ptr<const T>> or_null(Task<T> request) {
    auto found = co_await std::move(request);
    if (found) co_return std::make_shared<const T>(*std::move(found));
    if (found.error().code == Code::not_found) co_return nullptr;
    co_return fail(found.error());
  }

  static Task<std::vector<T>> collect(Client client, ListOptions options) {
    std::vector<T> objects;
    const std::function<Result<void>(json::View)> keep = [&](json::View item) -> Result<void> {
      DAVIT_TRY(auto object, T::from_json(item));
      objects.push_back(std::move(object));
      return ok();
    };
    DAVIT_CO_CHECK(co_await client.list(T::resource, std::move(options), keep));
    co_return objects;
  }

  Client client_;
};

}  // namespace davit::kube
