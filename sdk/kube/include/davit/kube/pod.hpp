#pragma once

#include <string>
#include <vector>

#include <davit/kube/object.hpp>

namespace davit::kube {

/// The parts of a Pod that Davit reads. Pods are many: list them by Node rather than cache them.
struct Pod {
  static constexpr Resource resource{
      .version = "v1", .plural = "pods", .kind = "Pod", .namespaced = true};

  struct Spec {
    std::string node_name;
    /// The names of its PersistentVolumeClaims, those of ephemeral volumes included. Changing it
    /// writes a list of only these volumes, which only a test should do.
    std::vector<std::string> claims;

    friend bool operator==(const Spec&, const Spec&) = default;
  };

  struct Status {
    std::string phase;

    friend bool operator==(const Status&, const Status&) = default;
  };

  ObjectMeta metadata;
  Spec spec;
  Status status;

  /// Whether its containers have ended for good.
  [[nodiscard]] bool finished() const;

  static Result<Pod> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const Pod&, const Pod&) = default;
};

}  // namespace davit::kube
