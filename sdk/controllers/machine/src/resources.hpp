#pragma once

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/security_group.hpp>
#include <davit/kube/node.hpp>
#include <davit/machine/names.hpp>
#include <davit/runtime/conditions.hpp>

// `to_json` writes only what the controllers may change. `from_json` refuses nothing: an object
// left out of the cache could never be deleted.
namespace davit::machine {

using PartState = owned::Entry::State;

/// With a cluster's id, the mark of its security groups.
inline constexpr const char* groups_owner = "security-groups";

/// `spec.managedSecurityGroups`, with the rules that Kubernetes needs. The keys are roles.
struct GroupsSpec {
  std::map<std::string, std::vector<SecurityRule>> groups;
  Result<void> valid;
  static GroupsSpec from_json(json::View view, bool has_bastion);
};

struct GroupsStatus {
  owned::Record record;
  std::map<std::string, std::string> ids;
  friend bool operator==(const GroupsStatus&, const GroupsStatus&) = default;
};

/// What a Machine or a bastion asks for, in the cloud's types.
struct InstanceTemplate : InstanceRequest {
  std::string data_secret_name;
  std::string primary_network;
  /// Each value as "path=value", sorted. It has only the fields that are read, and none that has
  /// its default, so a release that adds a field finds no bastion changed.
  std::string canonical_text;
  bool awaits_group = false;

  /// Reads the members `instance`, `failureDomain` and `bootstrap` of `view`.
  static InstanceTemplate from_json(json::View view, std::string name);
  /// With that primary network, and one port on it unless there are others.
  [[nodiscard]] InstanceTemplate on_network(const std::string& network) const;
  void join(const GroupsStatus& groups, const std::string& role) {
    awaits_group = !groups.ids.contains(role);
    if (!awaits_group) spec.security_groups.push_back(groups.ids.at(role));
  }
};

/// The engine's record, and what a status shows of the instance beside it.
struct InstanceRecord : owned::Record {
  /// It outlasts the instance, whose Node is deleted last.
  std::string provider_id;
  /// Of the spec that a bastion is made from.
  std::string spec_hash;
  std::string floating_ip;
  /// In the cloud's words.
  std::string state;
  /// The primary one first.
  std::vector<kube::NodeAddress> addresses;
  /// What release 0.1 stored in place of `parts`. It stays until the server has stored those.
  json::Object legacy;

  [[nodiscard]] bool has_mark() const { return !mark.owner.empty(); }
  [[nodiscard]] const owned::Entry* instance() const { return find("instance"); }
  [[nodiscard]] bool is_lost() const { return instance() && instance()->state == PartState::lost; }

  friend bool operator==(const InstanceRecord&, const InstanceRecord&) = default;
};

/// In order.
enum class DeletionStep { pre_drain_hooks, drain, volumes, pre_terminate_hooks, instance, node };

struct Machine {
  static constexpr kube::Resource resource = machine_resource;

  struct Spec {
    std::string cluster_name;
    InstanceTemplate wanted;
    std::string provider_id;
    /// Zero waits for ever.
    Duration node_drain_timeout{};
    Duration node_volume_detach_timeout{};
  };

  struct Status {
    std::string phase;
    InstanceRecord instance;
    std::string node_name;
    /// When each step began.
    std::map<DeletionStep, WallTime> deletion;
    runtime::Conditions conditions;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  [[nodiscard]] kube::ObjectKey cluster_key() const { return {spec.cluster_name, metadata.ns}; }

  static Result<Machine> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

struct CloudCluster {
  static constexpr kube::Resource resource = cluster_resource;

  struct Spec {
    std::string primary_network;
    /// Empty if there is none, or it is not enabled.
    std::optional<InstanceTemplate> bastion;
    std::optional<GroupsSpec> groups;
  };

  struct Status {
    std::string cluster_id;
    InstanceRecord bastion;
    /// Their owner ids. What still bears one is a user's copy, or is shown by a stale list.
    std::vector<std::string> removed_bastions;
    GroupsStatus groups;
    runtime::Conditions conditions;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  [[nodiscard]] std::string bastion_name() const { return metadata.name + "-bastion"; }

  static Result<CloudCluster> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

}  // namespace davit::machine
