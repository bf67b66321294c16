#pragma once

#include <string>
#include <vector>

#include "client.hpp"

// From the names in a spec to ids. Names match exactly, and one that is ambiguous is an error.
namespace davit::ec2 {

struct ImageRecord {
  std::string id;
  std::string root_device;
  /// Those that the image maps, the root included.
  std::vector<std::string> devices;
};

/// Anyone may publish an image under any name, so a name counts only among those of `owners`.
Task<ImageRecord> resolve_image(Client client, std::string image, std::vector<std::string> owners);

/// By id or Name tag, or "default", or by the id of one of its subnets.
Task<std::string> resolve_vpc(Client client, std::string network);

/// Succeeds if `network` names one VPC or subnet.
Task<void> require_network(Client client, std::string network);

struct PlacedInterface {
  std::string subnet;
  std::string address;
  std::vector<std::string> security_groups;
};

Task<std::vector<PlacedInterface>> place_interfaces(Client client, InstanceSpec spec);

/// Checks the references that a create passes on for EC2 to judge, where the credentials may read
/// their lists.
Task<void> check_passed_on(Client client, InstanceSpec spec, std::string pool);

}  // namespace davit::ec2
