#pragma once

#include <functional>
#include <map>
#include <string>

#include <davit/core/secret.hpp>
#include <davit/kube/object.hpp>

namespace davit::kube {

/// A Kubernetes Secret, named so that it does not hide `davit::Secret`. Get the one that you need:
/// a cache would hold every Secret of the cluster.
struct SecretObject {
  static constexpr Resource resource{
      .version = "v1", .plural = "secrets", .kind = "Secret", .namespaced = true};

  ObjectMeta metadata;
  /// Empty for the server's default, "Opaque".
  std::string type;
  /// The bytes themselves, not their base64.
  std::map<std::string, Secret, std::less<>> data;

  static Result<SecretObject> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const SecretObject&, const SecretObject&) = default;
};

}  // namespace davit::kube
