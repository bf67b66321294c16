#pragma once

#include <cstddef>

#include "contender.hpp"

namespace davit::bench {

struct ServiceMeasurement {
  /// From the start of the process until each Service has an address, and an ACTIVE balancer.
  double seconds = 0;
  /// Until the manager has fallen silent.
  double cloud_requests = 0;
  /// Those of a second process that finds nothing changed, with its login and version discovery.
  double restart_requests = 0;
  double restart_writes = 0;
};

/// On a new API server with three Nodes, and a new fake OpenStack. There a request takes 50 ms, a
/// new load balancer 5 s, and a change of one 1 s.
ServiceMeasurement balance_services(const Contender& contender, std::size_t services);

}  // namespace davit::bench
