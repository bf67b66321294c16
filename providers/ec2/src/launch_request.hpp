#pragma once

#include <optional>
#include <string>
#include <vector>

#include "references.hpp"

namespace davit::ec2 {

/// `InstanceSpec::options`.
struct LaunchOptions {
  std::string instance_profile;
  std::optional<bool> public_ip;
  std::vector<std::string> image_owners{"self", "amazon"};
};

/// Refuses, by name, whatever EC2 could not honour. It makes no call.
Result<LaunchOptions> check_launchable(const InstanceSpec& spec);

/// RunInstances, without its client token. The same input gives the same request.
Result<Call> launch_request(const Config& config, const InstanceSpec& spec, const OwnerMark& owner,
                            const LaunchOptions& options, const ImageRecord& image,
                            const std::vector<PlacedInterface>& interfaces);

}  // namespace davit::ec2
