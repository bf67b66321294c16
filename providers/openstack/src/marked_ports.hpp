#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/cloud/instance_spec.hpp>
#include <davit/cloud/owner_mark.hpp>

#include "client.hpp"
#include "records.hpp"

namespace davit::openstack {

/// A port that bears an owner mark, with all that a spec may have asked of it.
struct MarkedPort {
  PortRecord record;
  std::set<std::string> security_groups;
  std::set<std::string> allowed_addresses;
  std::string vnic_type;
  std::optional<bool> port_security;

  static MarkedPort read(json::View port);
};

/// Oldest first.
Task<std::vector<MarkedPort>> list_marked_ports(Client client, OwnerMark owner);

/// The id of a port for each interface of `spec`, whose references are ids. It takes them from
/// `marked`, none of which may be in use, deletes those left over, and makes the missing ones
/// with the members of `options` added.
Task<std::vector<std::string>> ensure_ports(Client client, InstanceSpec spec, OwnerMark owner,
                                            json::Object options, std::vector<MarkedPort> marked);

}  // namespace davit::openstack
