#pragma once

#include <string>
#include <vector>

#include <davit/cloud/instance_spec.hpp>

#include "client.hpp"

// Turns names into ids. An id wins over a name, an unknown reference is `Code::invalid_argument`,
// and a name that several bear is `Code::ambiguous`.
namespace davit::openstack {

/// `spec` with an id for each reference, and with the project's only network if it names none.
/// Key pairs, zones and volume types go by name in OpenStack, and are only checked.
Task<InstanceSpec> with_ids(Client client, InstanceSpec spec);

Task<std::string> network_id_of(Client client, std::string reference);
/// The only external network, if `reference` is empty.
Task<std::string> pool_id_of(Client client, std::string reference);

}  // namespace davit::openstack
