#pragma once

#include <cstdint>
#include <string>

#include <davit/kube/object.hpp>

namespace davit::example {

struct Widget {
  static constexpr kube::Resource resource{.group = "example.test",
                                           .version = "v1",
                                           .plural = "widgets",
                                           .kind = "Widget",
                                           .namespaced = true};

  kube::ObjectMeta metadata;
  std::int64_t size = 0;
  std::string phase;

  static Result<Widget> from_json(json::View view) {
    const auto size = view["spec"]["size"].as_int();
    if (!size) return fail(Code::bad_reply, "spec.size is no integer");
    return Widget{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                  .size = *size,
                  .phase = view["status"]["phase"].text()};
  }

  [[nodiscard]] json::Object to_json() const {
    json::Object object;
    object["metadata"] = metadata.to_json();
    object["spec"].emplace_object()["size"] = size;
    object["status"].emplace_object()["phase"] = phase;
    return object;
  }
};

}  // namespace davit::example
