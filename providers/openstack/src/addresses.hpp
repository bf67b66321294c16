#pragma once

#include <vector>

#include <davit/openstack/config.hpp>

#include "records.hpp"

namespace davit::openstack {

/// A port that a trunk carries, which Nova does not show.
struct Subport {
  PortRecord port;
  std::string network;
};

struct DerivedAddresses {
  std::vector<InstanceAddress> listed;
  /// Those that a setting leaves out.
  std::vector<UnlistedAddress> dropped;
};

/// The server's addresses by type, under the rules of upstream's cloud controller manager.
Result<DerivedAddresses> derive_addresses(const ServerRecord& server,
                                          const std::vector<PortRecord>& ports,
                                          const std::vector<Subport>& subports,
                                          const Networking& networking);

}  // namespace davit::openstack
