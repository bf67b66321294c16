#pragma once

#include <davit/ec2/provider.hpp>

namespace davit::ec2 {

/// Fills in the region's own endpoints, and checks everything.
Result<Config> complete(Config config);

}  // namespace davit::ec2
