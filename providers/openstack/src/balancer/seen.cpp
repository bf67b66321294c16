#include "seen.hpp"

namespace davit::openstack::balancer {

std::vector<const SeenBalancer*> Seen::balancers() const {
  std::vector<const SeenBalancer*> all;
  if (current) all.push_back(&*current);
  for (const auto& spare : spares) all.push_back(&spare);
  return all;
}

const SeenBalancer* Seen::balancer_at(const std::string& port_id) const {
  for (const auto* balancer : balancers()) {
    if (!port_id.empty() && balancer->port_id == port_id) return balancer;
  }
  return nullptr;
}

const SeenBalancer* Seen::subject() const {
  if (target) return &*target;
  return current ? &*current : nullptr;
}

bool Seen::is_ovn() const { return (subject() ? subject()->provider : settings.provider) == "ovn"; }

bool Seen::is_v6() const { return subject() ? subject()->is_v6() : spec.ipv6; }

std::string Seen::member_subnet_id() const {
  if (!settings.member_subnet_id.empty()) return settings.member_subnet_id;
  return subject() ? subject()->subnet_id : vip_subnet_id;
}

owned::Part part_of(const Balancer& balancer) {
  return {.kind = load_balancer_kind,
          .name = balancer.name,
          .id = balancer.id,
          .handle = balancer.port_id,
          .created = balancer.created,
          .deleting = balancer.is_deleting(),
          .evidence = owned::Part::Evidence::ours};
}

owned::Part part_of(const FloatingIpRecord& address) {
  return {.kind = address_kind,
          .id = address.id,
          .handle = address.address,
          .created = address.created,
          .attached_to = address.port,
          .evidence = owned::Part::Evidence::ours};
}

owned::Part part_of(const Group& group) {
  return {.kind = group_kind,
          .name = group.name,
          .id = group.id,
          .created = group.created,
          .evidence = owned::Part::Evidence::ours};
}

owned::Observation parts_in(const Seen& seen) {
  owned::Observation observation{.not_found = seen.not_found};
  auto& parts = observation.parts;
  for (const auto* balancer : seen.balancers()) parts.push_back(part_of(*balancer));
  for (const auto& address : seen.addresses) {
    auto& part = parts.emplace_back(part_of(address));
    if (const auto* holder = seen.balancer_at(address.port)) part.attached_to = holder->id;
  }
  for (const auto& group : seen.groups) parts.push_back(part_of(group));
  return observation;
}

}  // namespace davit::openstack::balancer
