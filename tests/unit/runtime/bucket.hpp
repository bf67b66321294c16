#pragma once

#include <davit/kube/object.hpp>
#include <davit/runtime/conditions.hpp>

namespace davit::testing {

/// An embedder's own kind.
struct Bucket {
  static constexpr kube::Resource resource{"example.test", "v1", "buckets", "Bucket", true};

  struct Status {
    std::string id;
    runtime::Conditions conditions;
    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Status status;

  static Result<Bucket> from_json(json::View view) {
    const auto status = view["status"];
    return Bucket{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                  .status = {.id = status["id"].text(),
                             .conditions = runtime::Conditions::from_json(status["conditions"])}};
  }

  [[nodiscard]] json::Object to_json() const {
    json::Object object{{"metadata", metadata.to_json()}};
    if (status == Status()) return object;
    auto& members = object["status"].emplace_object();
    members["conditions"] = status.conditions.to_json();
    if (!status.id.empty()) members["id"] = status.id;
    return object;
  }
};

}  // namespace davit::testing
