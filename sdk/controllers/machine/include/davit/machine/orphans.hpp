#pragma once

#include <vector>

#include <davit/cloud/orphans.hpp>
#include <davit/kube/client.hpp>

namespace davit::machine {

/// Machines and CloudClusters, for `davit::find_unowned`. It also has to read every Node.
std::vector<OwnerKind> owner_kinds(const kube::Client& client, const Cloud& cloud);

/// `davit::find_unowned` with only those.
Task<std::vector<Unowned>> find_unowned(kube::Client client, Cloud cloud, OrphanOptions options);

}  // namespace davit::machine
