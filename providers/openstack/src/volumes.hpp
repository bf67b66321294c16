#pragma once

#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/answers.hpp>
#include <davit/cloud/instance_spec.hpp>

#include "client.hpp"

namespace davit::openstack {

struct PreparedVolumes {
  /// Nova's `block_device_mapping_v2`. Empty if the spec has no volume.
  json::Array mappings;
  /// Set until all can be attached.
  std::optional<Pending> pending;
};

inline bool has_volumes(const InstanceSpec& spec) {
  return spec.boot_volume || !spec.extra_volumes.empty();
}

/// Finds the volumes of `spec`, whose references are ids, by their mark; deletes those left over;
/// and makes the missing ones. They go through Cinder, since one that Nova makes bears no mark.
Task<PreparedVolumes> ensure_volumes(Client client, InstanceSpec spec, OwnerMark owner);
/// Whether a server has reserved or attached one of them.
Task<bool> is_any_volume_taken(Client client, InstanceSpec spec, OwnerMark owner);

}  // namespace davit::openstack
