#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/core/time.hpp>

namespace davit::kube {

/// A kind of object, as the API serves it. The views must outlive their use: make it `constexpr`.
struct Resource {
  /// Empty for the core group.
  std::string_view group;
  std::string_view version;
  std::string_view plural;
  std::string_view kind;
  bool namespaced = false;

  /// "v1" or "davit.dev/v1alpha1".
  [[nodiscard]] std::string api_version() const;
  /// "machines.davit.dev".
  [[nodiscard]] std::string crd_name() const;

  friend auto operator<=>(const Resource&, const Resource&) = default;
};

/// Names an object among those of its kind.
struct ObjectKey {
  std::string name;
  /// The namespace; empty for a cluster-wide object.
  std::string ns;

  /// "name" or "namespace/name".
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const ObjectKey&, const ObjectKey&) = default;
};

/// Labels or annotations.
using StringMap = std::map<std::string, std::string, std::less<>>;

/// Empty if there is no such key.
std::string_view value_of(const StringMap& map, std::string_view key);
json::Object to_json(const StringMap& map);

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  std::optional<bool> controller;
  std::optional<bool> block_owner_deletion;

  friend bool operator==(const OwnerReference&, const OwnerReference&) = default;
};

/// An object's `metadata`. The server alone sets the UID, the version, the generation and the
/// times.
struct ObjectMeta {
  std::string name;
  std::string ns;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  StringMap labels;
  StringMap annotations;
  std::vector<std::string> finalizers;
  std::vector<OwnerReference> owner_references;
  std::optional<WallTime> creation_timestamp;
  std::optional<WallTime> deletion_timestamp;

  [[nodiscard]] ObjectKey key() const { return {.name = name, .ns = ns}; }

  static ObjectMeta from_json(json::View view);
  /// Leaves out what is empty.
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const ObjectMeta&, const ObjectMeta&) = default;
};

/// An object that exists, but that its type's `from_json` refuses.
struct UnreadableObject {
  ObjectMeta metadata;
  /// Names the object and the cause.
  Error error;

  static UnreadableObject of(const Resource& resource, json::View object, const Error& cause);
};

/// A type that the client can carry. Model only the fields that you use: writes are merge patches
/// of what changed, so the others survive. But a patch replaces a list, so model whole any list
/// that you change, and always write an object that you model in part, even when it is empty.
/// `to_json` need not write `apiVersion` and `kind`.
template <class T>
concept Object = std::copyable<T> && requires(const T& object, json::View view) {
  { T::resource } -> std::convertible_to<Resource>;
  { object.metadata } -> std::convertible_to<ObjectMeta>;
  { T::from_json(view) } -> std::same_as<Result<T>>;
  { object.to_json() } -> std::same_as<json::Object>;
};

std::ostream& operator<<(std::ostream& out, const ObjectKey& key);

}  // namespace davit::kube
