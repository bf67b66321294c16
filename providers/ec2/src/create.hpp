#pragma once

#include "client.hpp"

namespace davit::ec2 {

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner);
Task<void> check_instance(Client client, InstanceSpec spec,
                          std::optional<FloatingIpSpec> floating_ip);

}  // namespace davit::ec2
