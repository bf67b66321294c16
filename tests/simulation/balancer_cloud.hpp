#pragma once

#include "cloud_model.hpp"

namespace davit::simulation {

/// A load balancer as the cloud holds it, whatever its API would answer.
struct BalancerFacts {
  std::string id;
  /// The address or host name that a Service should show.
  std::string address;
  bool internal = false;
  /// By port, each member as "ADDRESS:PORT".
  std::map<int, std::set<std::string>> members;

  friend bool operator==(const BalancerFacts&, const BalancerFacts&) = default;
};

/// One of the three clouds, in a run of load balancers. Among its assets a balancer is an
/// `instance`, a security group is `other`, and the rest are attached to their balancer.
class BalancerCloud : public CloudModel {
 public:
  /// The names of annotations. One is empty if the cloud cannot do that.
  struct Annotations {
    /// What each Service needs.
    std::map<std::string, std::string> required;
    std::string internal;
    std::string shared_id;
  };

  [[nodiscard]] const Annotations& annotations() const { return annotations_; }
  virtual std::vector<BalancerFacts> balancers() = 0;
  /// Of what `add_instance` gave.
  virtual std::string address_of(const std::string& instance) = 0;

  // What users do, at once. `erase_instance` deletes a balancer.
  /// As upstream would in another cluster of the same name.
  virtual void add_foreign_balancer(const std::string& service) = 0;
  virtual void remove_members(const std::string& balancer) = 0;

 protected:
  BalancerCloud(std::string provider_id_prefix, Annotations annotations, const Context& context)
      : CloudModel({.provider_id_prefix = std::move(provider_id_prefix)}, context.clock),
        annotations_(std::move(annotations)) {}

 private:
  // Only the other scenarios ask for these.
  std::set<int> open_ports(const std::string& /*group*/) final { return {}; }
  std::string copy(const Asset& /*original*/, const std::string& /*name*/) final { return {}; }
  void set_power(const std::string& /*id*/, bool /*on*/) final {}
  std::unique_ptr<RouteModel> add_route_table() final { return nullptr; }

  Annotations annotations_;
};

std::unique_ptr<BalancerCloud> make_fake_balancers(const Context& context);
std::unique_ptr<BalancerCloud> make_openstack_balancers(const Context& context);
std::unique_ptr<BalancerCloud> make_ec2_balancers(const Context& context);

}  // namespace davit::simulation
