#include <algorithm>
#include <ostream>

#include <davit/kube/node.hpp>

#include "json_fields.hpp"

namespace davit::kube {
namespace {

// Each object is made with room for its members: growing one is a quarter of a write's allocations.

Taint taint_from_json(json::View view) {
  return {.key = view["key"].text(),
          .value = view["value"].text(),
          .effect = view["effect"].text(),
          .time_added = view["timeAdded"].text()};
}

json::Object taint_to_json(const Taint& taint) {
  json::Object object(4);
  object["key"] = taint.key;
  detail::put(object, "value", taint.value);
  object["effect"] = taint.effect;
  detail::put(object, "timeAdded", taint.time_added);
  return object;
}

NodeAddress address_from_json(json::View view) {
  return {.type = view["type"].text(), .address = view["address"].text()};
}

json::Object address_to_json(const NodeAddress& address) {
  return {{"type", address.type}, {"address", address.address}};
}

std::string volume_from_json(json::View view) { return view["name"].text(); }

json::Object volume_to_json(const std::string& name) {
  return {{"name", name}, {"devicePath", ""}};
}

void read_conditions(json::View conditions, Node::Status& status) {
  for (const auto& condition : conditions.items()) {
    if (condition["type"].as_string() != "Ready") {
      status.other_conditions.emplace_back(condition["type"].text(), condition["status"].text(),
                                           condition["reason"].text());
      continue;
    }
    const auto value = condition["status"].as_string();
    if (value == "True") status.readiness = Readiness::ready;
    if (value == "False") status.readiness = Readiness::not_ready;
    status.last_heartbeat = parse_timestamp(condition["lastHeartbeatTime"].text());
  }
}

json::Object condition_to_json(const NodeCondition& condition) {
  json::Object object(3);
  object["type"] = condition.type;
  object["status"] = condition.status;
  detail::put(object, "reason", condition.reason);
  return object;
}

json::Object ready_condition(const Node::Status& status) {
  json::Object condition(3);
  condition["type"] = "Ready";
  condition["status"] = "Unknown";
  if (status.readiness == Readiness::ready) condition["status"] = "True";
  if (status.readiness == Readiness::not_ready) condition["status"] = "False";
  if (status.last_heartbeat)
    condition["lastHeartbeatTime"] = format_timestamp(*status.last_heartbeat);
  return condition;
}

}  // namespace

bool Node::has_taint(std::string_view key) const {
  return std::ranges::find(spec.taints, key, &Taint::key) != spec.taints.end();
}

Result<Node> Node::from_json(json::View view) {
  Node node;
  node.metadata = ObjectMeta::from_json(view["metadata"]);
  if (node.metadata.name.empty()) return fail(Code::bad_reply, "a Node has no metadata.name");

  const auto spec = view["spec"];
  node.spec.provider_id = spec["providerID"].text();
  node.spec.unschedulable = spec["unschedulable"].as_bool().value_or(false);
  node.spec.taints = detail::read_list(spec["taints"], taint_from_json);
  for (const auto cidr : spec["podCIDRs"].items()) node.spec.pod_cidrs.push_back(cidr.text());

  const auto status = view["status"];
  node.status.addresses = detail::read_list(status["addresses"], address_from_json);
  read_conditions(status["conditions"], node.status);
  node.status.volumes_attached = detail::read_list(status["volumesAttached"], volume_from_json);
  node.status.system_uuid = status["nodeInfo"]["systemUUID"].text();
  node.status.boot_id = status["nodeInfo"]["bootID"].text();
  return node;
}

json::Object Node::to_json() const {
  json::Object spec_json(4);
  detail::put(spec_json, "providerID", spec.provider_id);
  if (spec.unschedulable) spec_json["unschedulable"] = true;
  detail::write_list(spec_json, "taints", spec.taints, taint_to_json);
  if (!spec.pod_cidrs.empty()) {
    spec_json["podCIDRs"] = json::Array(spec.pod_cidrs.begin(), spec.pod_cidrs.end());
  }

  json::Object status_json(3);
  detail::write_list(status_json, "addresses", status.addresses, address_to_json);
  auto& conditions = status_json["conditions"].emplace_array();
  conditions.reserve(1 + status.other_conditions.size());
  conditions.emplace_back(ready_condition(status));
  for (const auto& other : status.other_conditions)
    conditions.emplace_back(condition_to_json(other));
  detail::write_list(status_json, "volumesAttached", status.volumes_attached, volume_to_json);
  json::Object info;
  detail::put(info, "systemUUID", status.system_uuid);
  detail::put(info, "bootID", status.boot_id);
  if (!info.empty()) status_json["nodeInfo"] = std::move(info);

  json::Object object(3);
  object["metadata"] = metadata.to_json();
  object["spec"] = std::move(spec_json);
  object["status"] = std::move(status_json);
  return object;
}

std::ostream& operator<<(std::ostream& out, const Taint& taint) {
  out << taint.key;
  if (!taint.value.empty()) out << '=' << taint.value;
  return out << ':' << taint.effect;
}

std::ostream& operator<<(std::ostream& out, const NodeAddress& address) {
  return out << address.type << '=' << address.address;
}

std::ostream& operator<<(std::ostream& out, const Node& node) {
  return out << json::write(node.to_json());
}

}  // namespace davit::kube
