#pragma once

#include <davit/cloud/security_group.hpp>
#include <davit/kube/crd.hpp>
#include <davit/machine/names.hpp>
#include <davit/runtime/conditions.hpp>

#include "instance_record.hpp"
#include "instance_template.hpp"

// Reading refuses nothing: an object left out of the cache could never be deleted.
namespace davit::machine {

/// With a cluster's id, the mark of its security groups.
inline constexpr const char* groups_owner = "security-groups";

inline constexpr json::Options rule_list{.list_keys = {"name"}, .size = {.max = 100}};
inline constexpr json::Options step_timeout{
    .rules = {{"self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && "
               "duration(self) <= duration('87600h')",
               "must be a duration such as 90s or 1h30m, of ten years at most"}},
    .schema = R"({"pattern": null})",
    .size = {.max = 64}};

struct GroupsSpec {
  DAVIT_STRUCT(GroupsSpec,
               "Even when empty, asks for a security group each for the control plane, the workers "
               "and the bastion. Instances that are created from then on get theirs.");
  using Rules = std::vector<SecurityRuleSpec>;
  bool DAVIT_FIELD(allow_all_in_cluster_traffic,
                   "Allows all traffic between Machines. On OpenStack that is IPv4 only.") = false;
  std::optional<std::vector<std::string>> DAVIT_FIELD(
      allowed_cidrs,
      "Who outside may reach the API server and the bastion's SSH. By default, all of IPv4.",
      .items = &SecurityRuleSpec::cidr, .name = "allowedCIDRs", .size = {.max = 32});
  Rules DAVIT_FIELD(all_nodes_security_group_rules, "Rules for all Machines.", .like = &rule_list);
  Rules DAVIT_FIELD(control_plane_nodes_security_group_rules,
                    "More rules for Machines with the label cluster.x-k8s.io/control-plane.",
                    .like = &rule_list);
  Rules DAVIT_FIELD(worker_nodes_security_group_rules, "More rules for the other Machines.",
                    .like = &rule_list);
  Result<void> valid;
  /// By role, with the rules that Kubernetes needs. `fill_groups` sets it.
  std::map<std::string, std::vector<SecurityRule>> groups;

  void on_read_error(const Error& error) { valid = fail(error); }
  void fill_groups(bool has_bastion);
};

struct GroupsStatus {
  DAVIT_STRUCT(GroupsStatus, "The managed security groups.");
  owned::Record DAVIT_FIELD(record, "", .inlined = true);
  std::map<std::string, std::string> DAVIT_FIELD(ids, "By role, those that are ready.");
  void on_read_error(const Error& /*error*/) { forget_parts(record); }
};

/// In order.
enum class DeletionStep { pre_drain_hooks, drain, volumes, pre_terminate_hooks, instance, node };

struct DeletionTimes {
  DAVIT_STRUCT(DeletionTimes, "When each step of the deletion began.");
  std::array<std::optional<WallTime>, std::to_underlying(DeletionStep::node) + 1> starts;
  DAVIT_FIELD_AT(starts[0], "The wait for hooks.", .name = "waitForPreDrainHookStartTime");
  DAVIT_FIELD_AT(starts[1], "The drain.", .name = "nodeDrainStartTime");
  DAVIT_FIELD_AT(starts[2], "The wait for volumes.", .name = "waitForNodeVolumeDetachStartTime");
  DAVIT_FIELD_AT(starts[3], "The wait for hooks.", .name = "waitForPreTerminateHookStartTime");
  DAVIT_FIELD_AT(starts[4], "The deletion in the cloud.", .name = "instanceDeletionStartTime");
  auto& operator[](DeletionStep step) { return starts.at(std::to_underlying(step)); }
};

struct Machine {
  static constexpr kube::Resource resource = machine_resource;
  DAVIT_RESOURCE(Machine, "One cloud instance, and the Node that it becomes.",
                 .categories = {"davit"},
                 .columns = {{"Cluster", ".spec.clusterName"},
                             {"Phase", ".status.phase"},
                             {"Node", ".status.nodeRef.name"},
                             {"Address", ".status.addresses[0].address"},
                             kube::reason_column,
                             kube::age_column,
                             {"Floating-IP", ".status.floatingIP", "string", /*wide=*/true},
                             {"ProviderID", ".status.providerID", "string", /*wide=*/true},
                             kube::message_column});

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(cluster_name, "The CloudCluster, in the same namespace.",
                            .immutable = true, .like = &object_name, .required = true);
    TemplateSpec DAVIT_FIELD(wanted, "", .immutable = true, .inlined = true);
    std::string DAVIT_FIELD(provider_id, "Set it to adopt an instance.", .name = "providerID");
    Duration DAVIT_FIELD(node_drain_timeout, "Limits the drain. Zero or unset waits for ever.",
                         .like = &step_timeout){};
    Duration DAVIT_FIELD(node_volume_detach_timeout,
                         "Limits the wait for volumes. Zero is for ever.", .like = &step_timeout){};
  };

  struct NodeRef {
    DAVIT_STRUCT(NodeRef, "The Node that has the instance's providerID.");
    std::string DAVIT_FIELD(name, "The name of the Node.");
  };

  struct Status {
    DAVIT_STRUCT(Status, "", .schema = R"({"properties": {"specHash": null}})");
    std::string DAVIT_FIELD(phase, "A summary for people. Programs should read the conditions.",
                            .values = {"Pending", "Provisioning", "Provisioned", "Running",
                                       "Deleting", "Failed"});
    std::string DAVIT_FIELD(failure_message, "Why the phase is Failed. The autoscaler reads it.");
    InstanceRecord DAVIT_FIELD(instance, "", .inlined = true);
    NodeRef DAVIT_FIELD(node_ref, "", .omit_empty = true);
    DeletionTimes DAVIT_FIELD(deletion, "", .omit_empty = true);
    runtime::Conditions DAVIT_FIELD(conditions, "Ready, and what it follows from.");
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "Only the timeouts can be edited.");
  Status DAVIT_FIELD(status, "Written by the controller.");

  [[nodiscard]] kube::ObjectKey cluster_key() const { return {spec.cluster_name, metadata.ns}; }
  void on_read_error(const Error& /*error*/) {}
};

struct CloudCluster {
  static constexpr kube::Resource resource = cluster_resource;
  DAVIT_RESOURCE(CloudCluster, "What a cluster's Machines share, and its bastion.",
                 .categories = {"davit"},
                 .columns = {{"Network", ".spec.primaryNetwork"},
                             {"Bastion-IP", ".status.bastion.floatingIP"},
                             kube::ready_column,
                             kube::reason_column,
                             kube::age_column,
                             {"ClusterID", ".status.clusterID", "string", /*wide=*/true},
                             kube::message_column});

  struct BastionSpec {
    DAVIT_STRUCT(BastionSpec);
    bool DAVIT_FIELD(enabled, "True unless set.", .schema_default = false) = true;
    TemplateSpec DAVIT_FIELD(wanted, "", .inlined = true);
  };

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(
        cloud,
        "A name from the manager's --cloud flags; by default the first. A change "
        "moves nothing, and new Machines stay with the bastion and the groups.",
        .size = {.max = 63});
    std::string DAVIT_FIELD(primary_network, "For primary addresses and default ports.",
                            .like = &reference);
    std::optional<BastionSpec> DAVIT_FIELD(bastion, "Any change replaces the bastion.");
    std::optional<GroupsSpec> DAVIT_FIELD(groups, "", .name = "managedSecurityGroups");

    [[nodiscard]] bool has_bastion() const { return bastion && bastion->enabled; }
  };

  struct Status {
    DAVIT_STRUCT(Status);
    std::string DAVIT_FIELD(cluster_id, "Marks all that the cluster owns.", .name = "clusterID");
    InstanceRecord DAVIT_FIELD(bastion, "As in a Machine's status.", .omit_empty = true);
    std::vector<std::string> DAVIT_FIELD(removed_bastions,
                                         "Their owner ids, so that a copy of one is left alone.");
    GroupsStatus DAVIT_FIELD(groups, "", .name = "securityGroups", .omit_empty = true);
    runtime::Conditions DAVIT_FIELD(conditions, "Ready, and what it follows from.");
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "What the cluster asks for.");
  Status DAVIT_FIELD(status, "Written by the controller.");

  [[nodiscard]] std::string bastion_name() const { return metadata.name + "-bastion"; }
  /// For a spec that has one.
  [[nodiscard]] InstanceTemplate bastion() const {
    return spec.bastion.value().wanted.resolve(bastion_name(), spec.primary_network);
  }
  void on_read_error(const Error& /*error*/) {}
};

}  // namespace davit::machine
