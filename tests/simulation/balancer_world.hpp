#pragma once

#include <davit/kube/service.hpp>

#include "balancer_cloud.hpp"
#include "kube_world.hpp"

namespace davit::simulation {

/// All that outlives a crash in a run of load balancers.
struct BalancerWorld : KubeWorld {
  BalancerWorld(std::uint64_t seed, bool keep_history);

  [[nodiscard]] std::vector<kube::Service> services() const { return server.list<kube::Service>(); }

  /// `cloud`.
  BalancerCloud* balancers = nullptr;
  /// Another cluster's, for a Service of the same name as one of ours.
  BalancerFacts foreign;
  /// By the Service's name, the address that it shows and must keep.
  std::map<std::string, std::string> promised;
  /// By the Service's name, when a user last did what can cost it its address.
  std::map<std::string, TimePoint> address_risked_at;
};

/// Whether it asks for a balancer of ours, and is not being deleted.
bool wants_balancer(const kube::Service& service);
/// Empty if it shows none.
std::string address_of(const kube::Service& service);

/// One user's doing, perhaps: to a Service, a Node or a balancer.
void act_on_balancers(BalancerWorld& world);
void add_first_services(BalancerWorld& world);
/// What the manual leaves to an operator, once the faults have stopped.
void tidy_up_services(BalancerWorld& world);

/// No address that a Service shows is released, and nothing foreign is changed.
void check_balancer_promises(BalancerWorld& world);
/// The cloud holds exactly what the Services and the Nodes ask for.
Result<void> check_balancers_converged(BalancerWorld& world);

}  // namespace davit::simulation
