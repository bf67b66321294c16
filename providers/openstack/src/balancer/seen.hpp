#pragma once

#include <davit/cloud/load_balancer.hpp>

#include "identity.hpp"
#include "settings.hpp"

namespace davit::openstack::balancer {

inline constexpr const char* address_kind = "floating_ip";
inline constexpr const char* group_kind = SecurityGroupDriver::kind;

struct SeenBalancer : Balancer {
  Share share;
  /// The one on its VIP port, whoever's it is.
  std::optional<FloatingIpRecord> floating_ip;
  bool port_is_read = false;

  /// Whether it is deleted when the Service leaves it.
  [[nodiscard]] bool ends_with_service() const {
    return share.others.empty() && is_made_for_a_service(*this, share);
  }
};

/// The children of a balancer.
struct Tree {
  std::vector<Listener> listeners;
  std::vector<Pool> pools;
  /// Only of the Service's own pools, by the pool's id.
  std::map<std::string, Monitor> monitors;
  std::map<std::string, std::vector<Member>> members;
};

/// All that one read has learnt for one Service. While its balancer is busy, that is little else.
struct Seen {
  LoadBalancerSpec spec;
  Settings settings;
  Identity who;
  /// The N of Octavia's newest version, 2.N. A removal does not ask.
  int version = 0;

  /// The one in use. A removal has none.
  std::optional<SeenBalancer> current;
  /// The other balancers that the Service is on.
  std::vector<SeenBalancer> spares;
  /// The one that the annotation names, if the Service is not on it yet.
  std::optional<SeenBalancer> target;
  /// Of `target`, or else of `current`.
  Tree tree;
  /// `current` bears another name of the cluster, so only a mark can keep it the Service's.
  bool needs_mark = false;
  Duration busy_for{};
  /// For a new balancer.
  std::string vip_subnet_id;

  /// The Service's own, the recorded one first.
  std::vector<FloatingIpRecord> addresses;
  /// What `LoadBalancerSpec::address` names, if the project has it and it is not in place.
  std::optional<FloatingIpRecord> requested;
  /// Where an address comes from. The network is empty if the cloud has none.
  std::string floating_network_id;
  std::vector<Subnet> floating_subnets;

  /// The Service's own, the recorded one first.
  std::vector<Group> groups;
  /// Those of the members' servers, and those that have the group.
  std::vector<Port> ports;
  std::optional<Cidr> member_cidr;

  /// As in `owned::Observation`.
  std::map<std::string, std::string> not_found;
  /// The VIP ports of recorded balancers that Octavia cannot find, and whether that is proven.
  std::map<std::string, bool> vacated_ports;
  Warnings warnings;

  [[nodiscard]] std::vector<const SeenBalancer*> balancers() const;
  /// Of `balancers`. Null if there is none.
  [[nodiscard]] const SeenBalancer* balancer_at(const std::string& port_id) const;
  /// The one that is to serve. Null if it has yet to be made.
  [[nodiscard]] const SeenBalancer* subject() const;

  /// Whether the annotation has come to name another balancer, or no longer names a shared one.
  [[nodiscard]] bool wants_to_move() const {
    return current && (target || (settings.balancer_id.empty() && !current->share.owner &&
                                  !current->ends_with_service()));
  }
  [[nodiscard]] bool is_ovn() const;
  [[nodiscard]] bool is_v6() const;
  [[nodiscard]] bool wants_floating_ip() const { return !settings.internal && !is_v6(); }
  /// Empty while the VIP's subnet is not known.
  [[nodiscard]] std::string member_subnet_id() const;
};

owned::Part part_of(const Balancer& balancer);
owned::Part part_of(const FloatingIpRecord& address);
owned::Part part_of(const Group& group);
owned::Observation parts_in(const Seen& seen);

}  // namespace davit::openstack::balancer
