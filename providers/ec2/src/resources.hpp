#pragma once

#include "marks.hpp"
#include "operations.hpp"

// Instances, elastic IPs and security groups, as EC2 describes them.
namespace davit::ec2 {

struct InterfaceRecord {
  std::string id;
  std::string vpc;
  std::string subnet;
  std::string primary_address;
};

/// An item of an `instancesSet`.
struct InstanceRecord {
  std::string id;
  /// Empty once it is terminated.
  std::optional<InstanceStatus> status;
  /// Why it was terminated, if EC2 says.
  std::string end_reason;
  /// Those in use, by device index.
  std::vector<InterfaceRecord> interfaces;
  /// The ids of those on its first interface.
  std::vector<std::string> security_groups;
  /// Whether it bears the configured cluster's tag, or none is configured.
  bool in_cluster = true;
  /// Whether EC2 drops its traffic from and to other addresses than its own.
  bool source_dest_check = false;

  static Result<InstanceRecord> read(const Client& client, xml::Element item);
};

/// By id, terminated ones included.
using RecordsById = std::map<std::string, InstanceRecord>;

/// Fails with `Code::not_mine` for another provider, region or account, or a Fargate task.
Result<void> require_same_scope(const Client& client, const InstanceIdentifier& id);
/// Empty if EC2 itself says that there is none.
Task<std::optional<InstanceRecord>> describe_instance(Client client, std::string id);
/// For a change: one that has a status, or else `Code::not_found` or `Code::not_mine`.
Task<InstanceRecord> require_instance(Client client, InstanceIdentifier id);
/// Adds those that pass the filter with any of `wanted`. Unlike `InstanceId`, a filter does not
/// fail the request over one unknown id.
Task<void> describe_where(Client client, std::string filter, std::set<std::string> wanted,
                          RecordsById& seen);

/// With those that this process allocated and EC2 does not show yet.
Task<std::vector<ElasticIp>> list_marked_addresses(Client client, OwnerFilter filter);
Task<std::optional<ElasticIp>> describe_address(Client client, std::string allocation_id);
/// One that the user has allocated.
Task<ElasticIp> find_users_address(Client client, std::string text);
/// Detaches it first. False if EC2 says that there is no such address.
Task<bool> release_address(Client client, ElasticIp address);

/// An item of a `securityGroupInfo`.
SecurityGroupStatus read_group(xml::Element item);
/// Adds `rule` to a call that authorizes or revokes. They are numbered from 1.
void write_permission(Call& call, std::size_t number, const SecurityRule& rule);

}  // namespace davit::ec2
