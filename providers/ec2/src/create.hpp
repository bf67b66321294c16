#pragma once

#include "client.hpp"

namespace davit::ec2 {

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner);

}  // namespace davit::ec2
