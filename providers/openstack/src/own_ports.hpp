#pragma once

#include <string>
#include <vector>

#include <davit/cloud/instance_spec.hpp>
#include <davit/cloud/owner_mark.hpp>

#include "client.hpp"
#include "records.hpp"

namespace davit::openstack {

/// Oldest first.
Task<std::vector<PortRecord>> list_marked_ports(Client client, OwnerMark owner);

/// The id of a port for each interface of `spec`, whose references are ids. It takes them from
/// `marked`, none of which may be in use, deletes those left over, and makes the missing ones
/// with the members of `options` added.
Task<std::vector<std::string>> ensure_ports(Client client, InstanceSpec spec, OwnerMark owner,
                                            json::Object options, std::vector<PortRecord> marked);

}  // namespace davit::openstack
