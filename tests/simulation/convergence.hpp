#pragma once

#include "kube_world.hpp"

namespace davit::simulation {

/// Succeeds if every object has what its spec asks for, once, and nothing else exists. Otherwise
/// names the first difference.
Result<void> check_convergence(const KubeWorld& world);

}  // namespace davit::simulation
