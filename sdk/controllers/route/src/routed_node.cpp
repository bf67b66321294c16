#include "routed_node.hpp"

#include <algorithm>

namespace davit::route {
namespace {

constexpr const char* network_unavailable = "NetworkUnavailable";

const char* status_for(bool routed) { return routed ? "False" : "True"; }
const char* reason_for(bool routed) { return routed ? "RouteCreated" : "NoRouteCreated"; }

bool has_member(const json::Value& condition, std::string_view key, const char* value) {
  const auto* member = condition.is_object() ? condition.get_object().if_contains(key) : nullptr;
  return member != nullptr && member->is_string() && member->get_string() == value;
}

bool is_network_condition(const json::Value& condition) {
  return has_member(condition, "type", network_unavailable);
}

}  // namespace

bool RoutedNode::says_routed(bool routed) const {
  const auto* found = std::ranges::find_if(conditions, is_network_condition);
  return found != conditions.end() && has_member(*found, "status", status_for(routed)) &&
         has_member(*found, "reason", reason_for(routed));
}

void RoutedNode::set_routed(bool routed, WallTime now) {
  if (says_routed(routed)) return;
  auto* found = std::ranges::find_if(conditions, is_network_condition);
  auto& condition = found != conditions.end() ? *found : conditions.emplace_back(nullptr);
  const auto time = format_timestamp(now);
  condition = json::Object{{"type", network_unavailable},
                           {"status", status_for(routed)},
                           {"reason", reason_for(routed)},
                           {"message", routed ? "RouteController created a route"
                                              : "RouteController failed to create a route"},
                           {"lastHeartbeatTime", time},
                           {"lastTransitionTime", time}};
}

Result<RoutedNode> RoutedNode::from_json(json::View view) {
  DAVIT_TRY(auto common, Node::from_json(view));
  RoutedNode node{std::move(common)};
  // The API server lets no other text in, and fills this list from `podCIDR`.
  for (const auto item : view["spec"]["podCIDRs"].items()) {
    if (const auto cidr = Cidr::parse(item.text())) node.pod_cidrs.push_back(*cidr);
  }
  for (const auto item : view["status"]["conditions"].items()) {
    node.conditions.push_back(item.to_value());
  }
  return node;
}

json::Object RoutedNode::to_json() const {
  auto object = Node::to_json();
  auto& cidrs = object["spec"].as_object()["podCIDRs"].emplace_array();
  for (const auto& cidr : pod_cidrs) cidrs.emplace_back(cidr.to_string());
  object["status"].as_object()["conditions"] = conditions;
  return object;
}

}  // namespace davit::route
