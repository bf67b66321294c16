#include "condition.hpp"

#include <algorithm>

#include <davit/runtime/retry_on_conflict.hpp>

namespace davit::route {
namespace {

kube::NodeCondition condition_for(bool routed) {
  return {.type = "NetworkUnavailable",
          .status = routed ? "False" : "True",
          .reason = routed ? "RouteCreated" : "NoRouteCreated"};
}

bool has_member(const json::Value& condition, std::string_view key, std::string_view value) {
  const auto* member = condition.is_object() ? condition.get_object().if_contains(key) : nullptr;
  return member != nullptr && member->is_string() && member->get_string() == value;
}

/// A patch replaces the list of conditions, which `kube::Node` holds only in part.
struct NodeConditions {
  static constexpr kube::Resource resource = kube::Node::resource;

  kube::ObjectMeta metadata;
  json::Array conditions;

  void set_routed(bool routed, WallTime now) {
    const auto wanted = condition_for(routed);
    auto* found = std::ranges::find_if(
        conditions, [&](const json::Value& one) { return has_member(one, "type", wanted.type); });
    auto& condition = found != conditions.end() ? *found : conditions.emplace_back(nullptr);
    if (has_member(condition, "status", wanted.status) &&
        has_member(condition, "reason", wanted.reason)) {
      return;
    }
    const auto time = format_timestamp(now);
    condition = json::Object{{"type", wanted.type},
                             {"status", wanted.status},
                             {"reason", wanted.reason},
                             {"message", routed ? "RouteController created a route"
                                                : "RouteController failed to create a route"},
                             {"lastHeartbeatTime", time},
                             {"lastTransitionTime", time}};
  }

  static Result<NodeConditions> from_json(json::View view) {
    NodeConditions node{.metadata = kube::ObjectMeta::from_json(view["metadata"])};
    for (const auto item : view["status"]["conditions"].items()) {
      node.conditions.push_back(item.to_value());
    }
    return node;
  }

  [[nodiscard]] json::Object to_json() const {
    json::Object object;
    object["metadata"] = metadata.to_json();
    object["status"].emplace_object()["conditions"] = conditions;
    return object;
  }
};

}  // namespace

bool says_routed(const kube::Node& node, bool routed) {
  return std::ranges::count(node.status.other_conditions, condition_for(routed)) > 0;
}

Task<void> write_routed(kube::Client client, kube::ObjectMeta node, bool routed) {
  DAVIT_CO_TRY(auto whole, co_await kube::Api<NodeConditions>(client).get(node.key()));
  if (whole.metadata.uid != node.uid) co_return fail(Code::not_found, "the Node was replaced");
  const auto now = client.context().clock->wall_now();
  const auto set = runtime::as_modifier<NodeConditions>(
      [routed, now](NodeConditions& fresh) { fresh.set_routed(routed, now); });
  DAVIT_CO_CHECK(
      co_await runtime::retry_on_conflict(client, std::move(whole), kube::Part::status, set));
  co_return ok();
}

}  // namespace davit::route
