#pragma once

#include <optional>
#include <vector>

#include "client.hpp"
#include "instance_record.hpp"

namespace davit::ec2 {

/// How many values EC2 takes in the filters of one request.
inline constexpr std::size_t most_filter_values = 200;

/// Fails with `Code::not_mine` for another provider, region or account, or a Fargate task.
Result<void> check_reach(const Client& client, const InstanceIdentifier& id);

/// Empty if EC2 itself says that there is none. A terminated one has no status.
Task<std::optional<InstanceRecord>> describe_instance(Client client, std::string id);

/// What EC2 shows of the instances that a client token made, terminated ones included.
Task<std::vector<InstanceRecord>> describe_launched_with(Client client, std::string token);

Task<Lookup> find_instance(Client client, InstanceIdentifier id);
Task<std::vector<InstanceStatus>> find_instances(Client client, LookupBatch batch);
Task<std::vector<InstanceStatus>> list_instances(Client client, InstanceFilter filter);

/// False if EC2 says that there is no such instance.
Task<bool> terminate_instance(Client client, InstanceIdentifier id);
Task<void> set_instance_power(Client client, InstanceIdentifier id, bool on);

}  // namespace davit::ec2
