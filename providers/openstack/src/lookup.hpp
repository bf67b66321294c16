#pragma once

#include <vector>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/provider.hpp>

#include "client.hpp"
#include "records.hpp"

namespace davit::openstack {

Task<Lookup> find_instance(Client client, InstanceIdentifier id);
Task<std::vector<InstanceStatus>> list_instances(Client client, InstanceFilter filter);
Task<std::vector<InstanceStatus>> find_instances(Client client, LookupBatch batch);
Task<double> estimate_batch_cost(Client client, std::size_t count);

/// Asks Neutron for the servers' ports, and joins the two.
Task<std::vector<InstanceStatus>> statuses_of(Client client, std::vector<ServerRecord> servers);

}  // namespace davit::openstack
