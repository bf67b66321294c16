#include "resources.hpp"

namespace davit::service {

std::vector<json::Object> crds() {
  return {kube::crd_of<ServiceBroker>(), kube::crd_of<ServiceInstance>(),
          kube::crd_of<ServiceBinding>()};
}

}  // namespace davit::service
