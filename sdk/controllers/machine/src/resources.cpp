#include "resources.hpp"

#include <array>
#include <utility>

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {
namespace {

using detail::put;
using detail::put_object;
using runtime::detail::put_conditions;
using runtime::detail::put_time;
using runtime::detail::writable_parts;

constexpr std::array deletion_time_fields{
    std::pair("waitForPreDrainHookStartTime", &DeletionTimes::pre_drain_hooks),
    std::pair("nodeDrainStartTime", &DeletionTimes::drain),
    std::pair("waitForNodeVolumeDetachStartTime", &DeletionTimes::volume_detach),
    std::pair("waitForPreTerminateHookStartTime", &DeletionTimes::pre_terminate_hooks),
    std::pair("instanceDeletionStartTime", &DeletionTimes::instance)};

Duration timeout_from_json(json::View view) {
  return parse_duration(view.text()).value_or(Duration::zero());
}

}  // namespace

Result<Machine> Machine::from_json(json::View view) {
  const auto spec = view["spec"];
  const auto status = view["status"];
  Machine machine{
      .metadata = kube::ObjectMeta::from_json(view["metadata"]),
      .spec = {.cluster_name = spec["clusterName"].text(),
               .wanted = InstanceTemplate::from_json(spec),
               .provider_id = spec["providerID"].text(),
               .node_drain_timeout = timeout_from_json(spec["nodeDrainTimeout"]),
               .node_volume_detach_timeout = timeout_from_json(spec["nodeVolumeDetachTimeout"])},
      .status = {.phase = status["phase"].text(),
                 .instance = InstanceRecord::from_json(status),
                 .node_name = status["nodeRef"]["name"].text(),
                 .conditions = runtime::Conditions::from_json(status["conditions"])}};
  for (const auto& [key, member] : deletion_time_fields) {
    machine.status.deletion.*member = parse_timestamp(status["deletion"][key].text());
  }
  return machine;
}

json::Object Machine::to_json() const {
  json::Object times;
  for (const auto& [key, member] : deletion_time_fields) {
    put_time(times, key, status.deletion.*member);
  }
  auto status_json = status.instance.to_json();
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
                 .bastion = InstanceRecord::from_json(status["bastion"]),
                 .conditions = runtime::Conditions::from_json(status["conditions"])}};
  const auto bastion = view["spec"]["bastion"];
  if (bastion.exists() && bastion["enabled"].as_bool().value_or(true)) {
    cluster.spec.bastion =
        InstanceTemplate::from_json(bastion).on_network(cluster.spec.primary_network);
  }
  return cluster;
}

json::Object CloudCluster::to_json() const {
  json::Object status_json;
  put(status_json, "clusterID", status.cluster_id);
  put_object(status_json, "bastion", status.bastion.to_json());
  put_conditions(status_json, status.conditions);
  return writable_parts(metadata, std::move(status_json));
}

}  // namespace davit::machine
