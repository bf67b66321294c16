#pragma once

#include "resources.hpp"

// From a spec to a request. Names match exactly, and one that is ambiguous is an error.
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

struct PlacedInterface {
  std::string subnet;
  std::string address;
  std::vector<std::string> security_groups;
};

Task<std::vector<PlacedInterface>> place_interfaces(Client client, InstanceSpec spec);

/// Checks the references that a create passes on for EC2 to judge, where the credentials may read
/// their lists.
Task<void> check_passed_on(Client client, InstanceSpec spec, std::string pool);

/// `InstanceSpec::options`.
struct LaunchOptions {
  std::string instance_profile;
  std::optional<bool> public_ip;
  std::vector<std::string> image_owners{"self", "amazon"};
};

/// Refuses, by name, whatever EC2 could not honour. It makes no call.
Result<LaunchOptions> check_launchable(const InstanceSpec& spec);
/// RunInstances, without its client token. The same input and references give the same request.
Task<Call> launch_request(Client client, InstanceSpec spec, OwnerMark owner, LaunchOptions options);

}  // namespace davit::ec2
