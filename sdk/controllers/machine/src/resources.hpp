#pragma once

#include <optional>
#include <string>

#include <davit/machine/names.hpp>
#include <davit/runtime/conditions.hpp>

#include "instance_record.hpp"
#include "instance_template.hpp"

// `to_json` writes only what the controllers may change. `from_json` refuses nothing: an object
// left out of the cache could never be deleted.
namespace davit::machine {

/// When each step of a deletion began.
struct DeletionTimes {
  std::optional<WallTime> pre_drain_hooks;
  std::optional<WallTime> drain;
  std::optional<WallTime> volume_detach;
  std::optional<WallTime> pre_terminate_hooks;
  std::optional<WallTime> instance;

  friend bool operator==(const DeletionTimes&, const DeletionTimes&) = default;
};

struct Machine {
  static constexpr kube::Resource resource = machine_resource;

  struct Spec {
    std::string cluster_name;
    InstanceTemplate wanted;
    /// A copy of the status's, never an input.
    std::string provider_id;
    /// Zero waits for ever.
    Duration node_drain_timeout{};
    Duration node_volume_detach_timeout{};
  };

  struct Status {
    std::string phase;
    InstanceRecord instance;
    std::string node_name;
    DeletionTimes deletion;
    runtime::Conditions conditions;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  [[nodiscard]] kube::ObjectKey cluster_key() const {
    return {.name = spec.cluster_name, .ns = metadata.ns};
  }

  static Result<Machine> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

struct CloudCluster {
  static constexpr kube::Resource resource = cluster_resource;

  struct Spec {
    std::string primary_network;
    /// Empty if there is none, or it is not enabled.
    std::optional<InstanceTemplate> bastion;
  };

  struct Status {
    std::string cluster_id;
    InstanceRecord bastion;
    runtime::Conditions conditions;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  static Result<CloudCluster> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

inline bool is_paused(const kube::ObjectMeta& metadata) {
  return metadata.annotations.contains(paused_annotation);
}

}  // namespace davit::machine
