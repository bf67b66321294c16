#pragma once

#include <davit/cloud/orphans.hpp>
#include <davit/kube/client.hpp>

namespace davit::balancer {

/// Services, for `davit::find_unowned`. They are read only if the cloud lists a marked part.
OwnerKind owner_kind(const kube::Client& client, const Cloud& cloud);

}  // namespace davit::balancer
