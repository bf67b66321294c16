#pragma once

#include <davit/ec2/provider.hpp>

namespace davit::ec2 {

/// Fills in the region's own endpoints, and checks everything.
Result<Config> complete(Config config);

/// The global endpoint in the regions that once had no other, and else an empty one.
Endpoint legacy_sts_endpoint(const Config& config);

}  // namespace davit::ec2
