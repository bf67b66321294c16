#pragma once

#include <string>
#include <vector>

#include <davit/core/declare.hpp>
#include <davit/kube/object.hpp>

namespace davit::kube {

/// The parts of a Service that a load balancer needs.
struct Service {
  static constexpr Resource resource{
      .version = "v1", .plural = "services", .kind = "Service", .namespaced = true};

  /// It lacks the target, so only a test should change a Service's ports.
  struct Port {
    DAVIT_STRUCT(Port);
    std::string DAVIT_FIELD(name);
    std::string DAVIT_FIELD(protocol) = "TCP";
    int DAVIT_FIELD(port) = 0;
    int DAVIT_FIELD(node_port) = 0;
  };

  struct Spec {
    DAVIT_STRUCT(Spec);
    std::string DAVIT_FIELD(type);
    std::vector<Port> DAVIT_FIELD(ports);
    std::vector<std::string> DAVIT_FIELD(ip_families);
    std::string DAVIT_FIELD(session_affinity);
    std::string DAVIT_FIELD(external_traffic_policy);
    int DAVIT_FIELD(health_check_node_port) = 0;
    std::string DAVIT_FIELD(load_balancer_class);
    std::string DAVIT_FIELD(load_balancer_ip, "", .name = "loadBalancerIP");
    std::vector<std::string> DAVIT_FIELD(load_balancer_source_ranges);
  };

  struct Ingress {
    DAVIT_STRUCT(Ingress);
    std::string DAVIT_FIELD(ip);
    std::string DAVIT_FIELD(ip_mode, "VIP or Proxy.");
    std::string DAVIT_FIELD(hostname);
  };

  struct LoadBalancerStatus {
    DAVIT_STRUCT(LoadBalancerStatus);
    std::vector<Ingress> DAVIT_FIELD(ingress);
  };

  struct Status {
    DAVIT_STRUCT(Status);
    LoadBalancerStatus DAVIT_FIELD(load_balancer);
  };

  DAVIT_STRUCT(Service);
  ObjectMeta DAVIT_FIELD(metadata, "", .omit_empty = false);
  Spec DAVIT_FIELD(spec);
  Status DAVIT_FIELD(status);
};

}  // namespace davit::kube
