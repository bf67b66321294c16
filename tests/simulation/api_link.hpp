#pragma once

#include "kube_world.hpp"
#include "link.hpp"

namespace davit::simulation {

/// The unreliable way from a process to the API server.
kube::Client connect_to_api(KubeWorld& world, const std::shared_ptr<Link>& link);

}  // namespace davit::simulation
