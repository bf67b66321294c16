#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/kube/crd.hpp>
#include <davit/kube/labels.hpp>
#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/runtime/conditions.hpp>

namespace davit::pool {

inline constexpr int most_replicas = 100'000;
inline constexpr json::Options label_name{.pattern = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$",
                                          .size = {.max = 63}};
inline constexpr json::Options zone_name{.size = {1, 255}};
inline constexpr json::Rule short_name_rule{"size(self.metadata.name) <= 63",
                                            "the name is also a label, of 63 characters at most"};

/// A number, or a string such as "25%".
struct IntOrPercent {
  int value = 0;
  bool percent = false;

  [[nodiscard]] int rounded_down(int whole) const { return percent ? whole * value / 100 : value; }
  [[nodiscard]] int rounded_up(int whole) const {
    return percent ? (whole * value + 99) / 100 : value;
  }

  static Result<IntOrPercent> from_json(json::View view);
  [[nodiscard]] json::Value to_json() const;
  static json::Object json_schema();
  friend bool operator==(const IntOrPercent&, const IntOrPercent&) = default;
};

struct Selector {
  DAVIT_STRUCT(Selector);

  struct Requirement {
    DAVIT_STRUCT(Requirement);
    std::string DAVIT_FIELD(key, "The label's key.", .required = true);
    std::string DAVIT_FIELD(operator_, "How it is compared.", .required = true,
                            .values = {"In", "NotIn", "Exists", "DoesNotExist"});
    std::vector<std::string> DAVIT_FIELD(values, "For In and NotIn.");
  };

  kube::StringMap DAVIT_FIELD(match_labels, "Labels that must all be there.");
  std::vector<Requirement> DAVIT_FIELD(match_expressions, "Requirements that must all be met.");

  [[nodiscard]] bool empty() const { return match_labels.empty() && match_expressions.empty(); }
  [[nodiscard]] Result<kube::LabelSelector> compile() const;
};

/// A Machine's spec, less its providerID. A pool passes on the fields that it does not know.
struct MachineSpec {
  json::Object fields;

  /// The fields that can change in a Machine that exists.
  [[nodiscard]] json::Object timeouts() const;
  /// The others, which say what is created.
  [[nodiscard]] json::Object instance_fields() const;

  static Result<MachineSpec> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const { return fields; }
  static json::Object json_schema();
  friend bool operator==(const MachineSpec&, const MachineSpec&) = default;
};

struct MachineTemplate {
  DAVIT_STRUCT(MachineTemplate);

  struct Metadata {
    DAVIT_STRUCT(Metadata);
    kube::StringMap DAVIT_FIELD(labels, "Of each Machine.");
    kube::StringMap DAVIT_FIELD(annotations, "Of each Machine. delete-machine is not passed on.");
  };

  Metadata DAVIT_FIELD(metadata, "A change reaches the Machines that exist.");
  MachineSpec DAVIT_FIELD(spec, "Of each Machine. Its timeouts change in place.", .required = true);
};

struct PoolSpec {
  DAVIT_STRUCT(PoolSpec, "",
               .rules = {{"!has(self.template.spec.clusterName) || "
                          "self.template.spec.clusterName == self.clusterName",
                          "template.spec.clusterName differs from clusterName"},
                         {"!has(self.failureDomains) || !has(self.template.spec.failureDomain)",
                          "give failureDomains or template.spec.failureDomain, not both"}});
  std::string DAVIT_FIELD(cluster_name, "The CloudCluster, in the same namespace.",
                          .immutable = true, .like = &label_name, .required = true);
  std::optional<int> DAVIT_FIELD(replicas,
                                 "How many Machines. By default as many as it has, and at least "
                                 "the autoscaler's minimum, or else 1.",
                                 .range = {0, most_replicas});
  Selector DAVIT_FIELD(selector, "Its Machines, and ownerless ones to adopt. By default, by name.");
  MachineTemplate DAVIT_FIELD(template_, "What each Machine is made from.");
  std::vector<std::string> DAVIT_FIELD(
      failure_domains, "The zones to spread new Machines over. A change moves no Machine.",
      .items = &zone_name, .list_type = "set", .size = {.max = 100});
  int DAVIT_FIELD(min_ready_seconds, "How long a Machine must be Ready to count as available.",
                  .range = {.min = 0}) = 0;
};

/// Requests that are stored before they are sent. Each may be repeated, and has one effect at most.
struct Step {
  DAVIT_STRUCT(Step);

  struct Creation {
    DAVIT_STRUCT(Creation);
    std::string DAVIT_FIELD(name, "Of the Machine.");
    std::string DAVIT_FIELD(machine_set, "Its owner.");
    std::string DAVIT_FIELD(failure_domain, "Its zone, if the pool chooses that.");
  };

  struct Deletion {
    DAVIT_STRUCT(Deletion);
    std::string DAVIT_FIELD(name, "Of the Machine.");
    std::string DAVIT_FIELD(uid, "A precondition.");
    std::string DAVIT_FIELD(resource_version, "A precondition.");
  };

  std::vector<Creation> DAVIT_FIELD(creations, "Machines to create.");
  std::vector<Deletion> DAVIT_FIELD(deletions, "Machines to delete.");

  [[nodiscard]] bool empty() const { return creations.empty() && deletions.empty(); }
};

struct PoolStatus {
  DAVIT_STRUCT(PoolStatus);
  int DAVIT_FIELD(replicas, "Its Machines, those being deleted too.", .schema_default = true) = 0;
  int DAVIT_FIELD(updated_replicas, "Those of the present template.", .schema_default = true) = 0;
  int DAVIT_FIELD(ready_replicas, "Those that are Ready.", .schema_default = true) = 0;
  int DAVIT_FIELD(available_replicas, "Those that have been Ready for minReadySeconds.",
                  .schema_default = true) = 0;
  std::string DAVIT_FIELD(selector, "The selector, as kubectl takes it.");
  std::int64_t DAVIT_FIELD(observed_generation, "Of the spec that the counts refer to.") = 0;
  std::optional<WallTime> DAVIT_FIELD(last_progress_time, "While work is under way.");
  std::string DAVIT_FIELD(id, "Follows from the UID, so a restored copy has another's at first.");
  std::int64_t DAVIT_FIELD(creations, "How many it has asked for. It numbers the Machines.") = 0;
  std::int64_t DAVIT_FIELD(deletions, "How many it has asked for.") = 0;
  Step DAVIT_FIELD(step, "Requests that may be under way.", .omit_empty = true);
  runtime::Conditions DAVIT_FIELD(conditions, "Ready and Available.");
};

inline constexpr kube::Column cluster_column{"Cluster", ".spec.clusterName"};
inline constexpr kube::Column desired_column{"Desired", ".spec.replicas", "integer"};
inline constexpr kube::Column current_column{"Current", ".status.replicas", "integer"};
inline constexpr kube::Column available_column{"Available", ".status.availableReplicas", "integer"};
inline constexpr kube::Scale pool_scale{".spec.replicas", ".status.replicas", ".status.selector"};

struct MachineSet {
  static constexpr kube::Resource resource = set_resource;
  static constexpr std::string_view name_label = set_name_label;
  DAVIT_RESOURCE(MachineSet, "Machines that are made from one template.", .categories = {"davit"},
                 .columns = {cluster_column, desired_column, current_column, available_column,
                             kube::reason_column, kube::age_column, kube::message_column},
                 .rules = {short_name_rule}, .scale = pool_scale, .short_names = {"ms"});

  kube::ObjectMeta metadata;
  PoolSpec DAVIT_FIELD(spec, "A MachineDeployment writes that of its sets.");
  PoolStatus DAVIT_FIELD(status, "Written by the controller.");
};

struct MachineDeployment {
  static constexpr kube::Resource resource = deployment_resource;
  static constexpr std::string_view name_label = deployment_name_label;
  DAVIT_RESOURCE(MachineDeployment, "A pool of Machines that scales, and rolls to a new template.",
                 .categories = {"davit"},
                 .columns = {cluster_column,
                             desired_column,
                             current_column,
                             {"Updated", ".status.updatedReplicas", "integer"},
                             available_column,
                             kube::reason_column,
                             kube::age_column,
                             kube::message_column},
                 .rules = {short_name_rule}, .scale = pool_scale, .short_names = {"md"});

  struct RollingUpdate {
    DAVIT_STRUCT(RollingUpdate);
    IntOrPercent DAVIT_FIELD(max_surge, "Machines beyond replicas. A share rounds up."){1};
    IntOrPercent DAVIT_FIELD(max_unavailable, "Of replicas. A share rounds down.",
                             .schema_default = true);
  };

  struct Strategy {
    DAVIT_STRUCT(Strategy);
    std::string DAVIT_FIELD(type, "The only one.", .values = {"RollingUpdate"}) = "RollingUpdate";
    RollingUpdate DAVIT_FIELD(rolling_update, "The bounds of a roll.");
  };

  struct Spec : PoolSpec {
    DAVIT_STRUCT(Spec);
    DAVIT_BASE(PoolSpec);
    Strategy DAVIT_FIELD(strategy, "How Machines are replaced.");
    bool DAVIT_FIELD(
        paused, "Stops a roll. The pool still scales, but a new one makes no Machine.") = false;
    int DAVIT_FIELD(progress_deadline_seconds, "After so long with no progress, the pool is stuck.",
                    .range = {.min = 1}) = 600;
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "What the pool asks for.");
  PoolStatus DAVIT_FIELD(status, "Written by the controller.");
};

struct MachineHealthCheck {
  static constexpr kube::Resource resource = health_check_resource;
  DAVIT_RESOURCE(MachineHealthCheck, "Has pools replace their unhealthy Machines.",
                 .categories = {"davit"},
                 .columns = {cluster_column,
                             {"Machines", ".status.expectedMachines", "integer"},
                             {"Healthy", ".status.currentHealthy", "integer"},
                             kube::reason_column,
                             kube::age_column,
                             kube::message_column},
                 .short_names = {"mhc"});

  struct UnhealthyCondition {
    DAVIT_STRUCT(UnhealthyCondition);
    std::string DAVIT_FIELD(type, "Of a Node's condition.", .required = true, .size = {1, 316});
    std::string DAVIT_FIELD(status, "Of that condition.", .required = true,
                            .values = {"True", "False", "Unknown"});
    Duration DAVIT_FIELD(timeout, "How long it must last.",
                         .duration = {Duration(), std::chrono::years(1)}, .required = true,
                         .size = {.max = 64}){};
  };

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(cluster_name, "The CloudCluster, in the same namespace.",
                            .immutable = true, .like = &label_name, .required = true);
    Selector DAVIT_FIELD(selector, "The cluster's Machines to check. An empty one matches all.",
                         .required = true);
    std::vector<UnhealthyCondition> DAVIT_FIELD(unhealthy_conditions,
                                                "Any of them makes a Machine unhealthy.",
                                                .size = {.max = 100});
    Duration DAVIT_FIELD(node_startup_timeout, "How long a Machine may lack a Node. 0 is for ever.",
                         .duration = {Duration(), std::chrono::years(1)},
                         .size = {.max = 64}) = std::chrono::minutes(10);
    std::optional<IntOrPercent> DAVIT_FIELD(
        max_unhealthy, "With more, none is replaced. By default 40%, or one of two.");
  };

  struct Replacements {
    DAVIT_STRUCT(Replacements);
    std::string DAVIT_FIELD(machine_set, "Whose Machines they were.", .required = true);
    WallTime DAVIT_FIELD(since, "When the newest of its Machines was made, at the first of them.");
    std::vector<std::string> DAVIT_FIELD(machines, "The first few that were deleted.");
  };

  struct Status {
    DAVIT_STRUCT(Status);
    int DAVIT_FIELD(expected_machines, "How many are checked.", .schema_default = true) = 0;
    int DAVIT_FIELD(current_healthy, "How many show no fault.", .schema_default = true) = 0;
    int DAVIT_FIELD(remediations_allowed, "How many more may be unhealthy.",
                    .schema_default = true) = 0;
    std::vector<Replacements> DAVIT_FIELD(replacements, "Those that have given no healthy Machine.",
                                          .list_keys = {"machineSet"});
    runtime::Conditions DAVIT_FIELD(conditions, "Ready and RemediationAllowed, which are alike.");
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "What counts as unhealthy.");
  Status DAVIT_FIELD(status, "Written by the controller.");
};

/// What pools read of a Machine. Reading refuses nothing, since each must be counted.
struct Machine {
  static constexpr kube::Resource resource = machine::machine_resource;
  DAVIT_RESOURCE(Machine);

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(cluster_name);
    std::string DAVIT_FIELD(failure_domain);
  };

  struct NodeRef {
    DAVIT_STRUCT(NodeRef);
    std::string DAVIT_FIELD(name);
  };

  struct Status {
    DAVIT_STRUCT(Status);
    std::string DAVIT_FIELD(phase);
    NodeRef DAVIT_FIELD(node_ref);
    runtime::Conditions DAVIT_FIELD(conditions);
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec);
  Status DAVIT_FIELD(status);

  // Each reconcile of a pool asks these of every Machine, so `after_read` works them out once.
  std::optional<WallTime> ready_since;
  bool marked_for_deletion = false;
  bool made_by_a_pool = false;
  bool unready = false;

  [[nodiscard]] bool is_deleting() const { return metadata.deletion_timestamp.has_value(); }
  void on_read_error(const Error& /*error*/) {}
  Result<void> after_read(json::View view);
};

/// Pools read only whether it is paused.
struct CloudCluster {
  static constexpr kube::Resource resource = machine::cluster_resource;
  DAVIT_RESOURCE(CloudCluster);
  kube::ObjectMeta metadata;
};

using MachinePointer = std::shared_ptr<const Machine>;
using SetPointer = std::shared_ptr<const MachineSet>;

/// Fails with the first key or value that no label may have.
Result<void> check_labels(const kube::StringMap& labels);

/// Those of its template, and those that name the pool and its cluster.
template <class T>
kube::StringMap machine_labels(const T& pool) {
  auto labels = pool.spec.template_.metadata.labels;
  labels[std::string(cluster_name_label)] = pool.spec.cluster_name;
  labels[std::string(T::name_label)] = pool.metadata.name;
  return labels;
}

/// Zero if it has none.
int revision_of(const MachineSet& set);

}  // namespace davit::pool
