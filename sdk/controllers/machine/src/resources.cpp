#include "resources.hpp"

namespace davit::machine {

std::vector<json::Object> crds() { return {kube::crd_of<Machine>(), kube::crd_of<CloudCluster>()}; }

}  // namespace davit::machine
