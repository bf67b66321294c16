#include "resources.hpp"

#include <array>
#include <utility>

#include <davit/core/detail/json.hpp>
#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {
namespace {

using detail::put;
using detail::put_object;
using runtime::detail::put_conditions;
using runtime::detail::writable_parts;

/// In the order of `DeletionStep`.
constexpr std::array<std::string_view, 5> start_time_fields{
    "waitForPreDrainHookStartTime", "nodeDrainStartTime", "waitForNodeVolumeDetachStartTime",
    "waitForPreTerminateHookStartTime", "instanceDeletionStartTime"};

owned::Record read_owned(json::View view) {
  const owned::Record damaged{.mark = {view["clusterID"].text(), view["ownerID"].text()},
                              .recovered = true};
  return owned::Record::from_json(view).value_or(damaged);
}

InstanceRecord read_record(json::View view) {
  InstanceRecord record{read_owned(view)};
  record.provider_id = view["providerID"].text();
  record.spec_hash = view["specHash"].text();
  record.floating_ip = view["floatingIP"].text();
  record.state = view["instanceState"].text();
  for (const auto& item : view["addresses"].items()) {
    record.addresses.push_back({item["type"].text(), item["address"].text()});
  }
  for (const auto* key : {"createAttemptTime", "attachAttemptTime", "absentSince", "instanceLost",
                          "mayHaveDuplicates", "ledger"}) {
    if (view[key].exists()) record.legacy[key] = view[key].to_value();
  }
  return record;
}

json::Object write_record(const InstanceRecord& record) {
  auto object = record.to_json();
  object.insert(record.legacy.begin(), record.legacy.end());
  put(object, "providerID", record.provider_id);
  put(object, "specHash", record.spec_hash);
  put(object, "floatingIP", record.floating_ip);
  put(object, "instanceState", record.state);
  json::Array list;
  for (const auto& [type, address] : record.addresses) {
    list.emplace_back(json::Object{{"type", type}, {"address", address}});
  }
  if (!list.empty()) object["addresses"] = std::move(list);
  return object;
}

}  // namespace

Result<Machine> Machine::from_json(json::View view) {
  const auto spec = view["spec"];
  const auto status = view["status"];
  const auto timeout = [&](std::string_view key) {
    return parse_duration(spec[key].text()).value_or(Duration::zero());
  };
  Machine machine{
      .metadata = kube::ObjectMeta::from_json(view["metadata"]),
      .spec = {.cluster_name = spec["clusterName"].text(),
               .wanted = InstanceTemplate::from_json(spec, view["metadata"]["name"].text()),
               .provider_id = spec["providerID"].text(),
               .node_drain_timeout = timeout("nodeDrainTimeout"),
               .node_volume_detach_timeout = timeout("nodeVolumeDetachTimeout")},
      .status = {.phase = status["phase"].text(),
                 .instance = read_record(status),
                 .node_name = status["nodeRef"]["name"].text(),
                 .conditions = runtime::Conditions::from_json(status["conditions"])}};
  for (const auto& [key, value] : status["deletion"].members()) {
    const auto step = detail::find_named<DeletionStep>(start_time_fields, key);
    const auto start = parse_timestamp(value.text());
    if (step && start) machine.status.deletion[*step] = *start;
  }
  return machine;
}

json::Object Machine::to_json() const {
  json::Object times;
  for (const auto& [step, start] : status.deletion) {
    detail::put_time(times, start_time_fields.at(std::to_underlying(step)), start);
  }
  auto status_json = write_record(status.instance);
  put(status_json, "phase", status.phase);
  if (!status.node_name.empty()) status_json["nodeRef"].emplace_object()["name"] = status.node_name;
  put_object(status_json, "deletion", std::move(times));
  put_conditions(status_json, status.conditions);

  auto object = writable_parts(metadata, std::move(status_json));
  put(object["spec"].emplace_object(), "providerID", spec.provider_id);
  return object;
}

Result<CloudCluster> CloudCluster::from_json(json::View view) {
  const auto status = view["status"];
  CloudCluster cluster{
      .metadata = kube::ObjectMeta::from_json(view["metadata"]),
      .spec = {.primary_network = view["spec"]["primaryNetwork"].text()},
      .status = {.cluster_id = status["clusterID"].text(),
                 .bastion = read_record(status["bastion"]),
                 .conditions = runtime::Conditions::from_json(status["conditions"])}};
  for (const auto& id : status["removedBastions"].items()) {
    cluster.status.removed_bastions.push_back(id.text());
  }
  const auto bastion = view["spec"]["bastion"];
  if (bastion.exists() && bastion["enabled"].as_bool().value_or(true)) {
    cluster.spec.bastion = InstanceTemplate::from_json(bastion, cluster.bastion_name())
                               .on_network(cluster.spec.primary_network);
  }
  if (const auto groups = view["spec"]["managedSecurityGroups"]; groups.exists()) {
    cluster.spec.groups = GroupsSpec::from_json(groups, cluster.spec.bastion.has_value());
  }
  cluster.status.groups.record = read_owned(status["securityGroups"]);
  for (const auto& [role, id] : status["securityGroups"]["ids"].members()) {
    cluster.status.groups.ids.emplace(role, id.text());
  }
  return cluster;
}

json::Object CloudCluster::to_json() const {
  json::Object status_json;
  put(status_json, "clusterID", status.cluster_id);
  put_object(status_json, "bastion", write_record(status.bastion));
  auto groups = status.groups.record.to_json();
  json::Object by_role;
  for (const auto& [role, id] : status.groups.ids) by_role[role] = id;
  put_object(groups, "ids", std::move(by_role));
  put_object(status_json, "securityGroups", std::move(groups));
  if (const auto& ids = status.removed_bastions; !ids.empty()) {
    status_json["removedBastions"] = json::Array(ids.begin(), ids.end());
  }
  put_conditions(status_json, status.conditions);
  return writable_parts(metadata, std::move(status_json));
}

}  // namespace davit::machine
