#include <davit/balancer/names.hpp>
#include <davit/kube/node.hpp>

#include "balancer_world.hpp"
#include "cloud_users.hpp"

namespace davit::simulation {
namespace {

using kube::Service;

/// Few, so that a name is used again. Guests join the balancers of hosts.
constexpr std::array service_names{"web-0", "web-1", "web-2", "host-0", "guest-0", "guest-1"};

bool may_share(const Service& service) { return !service.metadata.name.starts_with("web"); }

std::optional<Service> find_service(const BalancerWorld& world, const std::string& name) {
  return world.server.find<Service>({name, "default"});
}

/// No two Services ask for one port.
std::vector<Service::Port> draw_ports(BalancerWorld& world, std::string_view name) {
  const auto first = 80 + 10 * (std::ranges::find(service_names, name) - service_names.begin());
  std::vector<Service::Port> ports;
  for (auto port = static_cast<int>(first); port < first + 3; ++port) {
    if (world.chance(0.5) && (port < first + 2 || !ports.empty())) continue;
    ports.push_back({.port = port, .node_port = port + (world.chance(0.7) ? 30000 : 31000)});
  }
  return ports;
}

void add_service(BalancerWorld& world, const std::string& name) {
  const auto& names = world.balancers->annotations();
  Service service{.metadata = {.name = name, .ns = "default"},
                  .spec = {.type = "LoadBalancer", .ports = draw_ports(world, name)}};
  auto& annotations = service.metadata.annotations;
  annotations.insert(names.required.begin(), names.required.end());
  if (name.starts_with("guest") && !names.shared_id.empty()) {
    const auto host = find_service(world, "host-0").value_or(Service());
    if (!wants_balancer(host) || address_of(host).empty()) return;
    annotations[names.shared_id] = kube::value_of(host.metadata.annotations, names.shared_id);
  } else if (const auto original = find_service(world, "web-1");
             original && original->metadata.annotations.contains(balancer::record_annotation) &&
             world.due(faults::copy)) {
    world.journal.fired(faults::copy.name);
    annotations = original->metadata.annotations;
    service.metadata.finalizers = original->metadata.finalizers;
  }
  world.journal.note("user", "creates {}", json::write(service.to_json()));
  world.server.add(service);
}

void add_member_node(BalancerWorld& world) {
  const auto name = "node-" + world.dice->uuid().substr(0, 6);
  const auto id = add_instance(world, name);
  world.journal.note("user", "adds {} at {}", name, world.balancers->address_of(id));
  world.server.add(kube::Node{.metadata = {.name = name},
                              .spec = {world.cloud->names().provider_id_prefix + id},
                              .status = {{{"InternalIP", world.balancers->address_of(id)}}}});
}

void change_nodes(BalancerWorld& world) {
  const auto nodes = world.server.list<kube::Node>();
  if (nodes.size() < 2 || (nodes.size() < 5 && world.chance(0.5))) return add_member_node(world);
  const auto& name = nodes[world.below(nodes.size())].metadata.name;
  world.journal.note("user", "removes {}", name);
  world.server.remove(kube::Node::resource, {name});
}

void edit_service(BalancerWorld& world, const Service& service, std::string_view what,
                  const std::function<void(Service&)>& edit) {
  world.journal.note("user", "{} {}", what, service.metadata.name);
  world.server.edit<Service>(service.metadata.key(), edit);
}

void risk_address(BalancerWorld& world, const std::string& name) {
  world.promised.erase(name);
  world.address_risked_at[name] = world.now();
}

/// As `kubectl replace` does.
void strip(BalancerWorld& world, const Service& service) {
  world.journal.reached("annotations stripped");
  edit_service(world, service, "strips", [&](Service& one) {
    one.metadata.finalizers.clear();
    std::erase_if(one.metadata.annotations, [&](const auto& annotation) {
      return annotation.first.starts_with("davit.dev/") ||
             (annotation.first == world.balancers->annotations().shared_id && !may_share(one));
    });
  });
}

void damage_balancer(BalancerWorld& world, const std::string& address) {
  const auto all = world.balancers->balancers();
  const auto found = std::ranges::find(all, address, &BalancerFacts::address);
  if (found == all.end()) return;
  if (world.chance(0.7)) {
    world.journal.note("user", "removes the members of {}", found->id);
    world.journal.reached("members removed by hand");
    return world.balancers->remove_members(found->id);
  }
  world.journal.reached("balancer deleted by hand");
  for (const auto& one : world.services()) {
    if (address_of(one) == address || may_share(one)) risk_address(world, one.metadata.name);
  }
  lose_instance(world, found->id);
}

/// These need the finalizer and the record: only a manager that runs can make up for their loss.
void end_or_turn(BalancerWorld& world, const Service& service) {
  const auto& name = service.metadata.name;
  const auto& internal = world.balancers->annotations().internal;
  risk_address(world, name);
  if (!may_share(service) && !internal.empty() && world.chance(0.3)) {
    const bool was = kube::value_of(service.metadata.annotations, internal) == "true";
    edit_service(world, service, was ? "exposes" : "makes internal", [&](Service& one) {
      one.metadata.annotations[internal] = was ? "false" : "true";
    });
  } else if (world.chance(0.5)) {
    world.journal.reached("Service retyped");
    edit_service(world, service, "makes a ClusterIP of",
                 [](Service& one) { one.spec.type = "ClusterIP"; });
  } else {
    world.journal.note("user", "deletes {}", name);
    world.journal.reached("Service deleted");
    world.server.remove(Service::resource, service.metadata.key());
  }
}

}  // namespace

void add_first_services(BalancerWorld& world) {
  add_member_node(world);
  add_member_node(world);
  for (const auto* name : {"web-0", "web-1", "host-0"}) add_service(world, name);
}

void act_on_balancers(BalancerWorld& world) {
  if (world.chance(0.05)) change_nodes(world);
  if (world.chance(0.6)) return;
  const std::string name = service_names.at(world.below(service_names.size()));
  const auto service = find_service(world, name);
  const auto choice = world.below(10);
  // A restore would undo all else, and no restored object would know of the result.
  if (world.changes_since_snapshot && (!service || choice >= 2 || !wants_balancer(*service)))
    return;
  if (!service) return add_service(world, name);
  const auto& metadata = service->metadata;
  const auto address = address_of(*service);
  if (metadata.deletion_timestamp) return;
  if (!wants_balancer(*service)) {
    risk_address(world, name);
    edit_service(world, *service, "makes a LoadBalancer of",
                 [](Service& one) { one.spec.type = "LoadBalancer"; });
  } else if (choice < 2) {
    edit_service(world, *service, "changes the ports of",
                 [&](Service& one) { one.spec.ports = draw_ports(world, name); });
  } else if (choice == 2 && !address.empty()) {
    strip(world, *service);
  } else if (choice == 3 && !address.empty()) {
    damage_balancer(world, address);
  } else if (choice > 7 && !metadata.finalizers.empty() &&
             metadata.annotations.contains(balancer::record_annotation)) {
    end_or_turn(world, *service);
  }
}

void tidy_up_services(BalancerWorld& world) {
  // The balancer that a guest names may be full, gone or going.
  for (const auto& name : {"guest-0", "guest-1"}) {
    const auto guest = world.server.find_json(Service::resource, {name, "default"});
    const auto status = guest ? json::write(guest->at("status")) : "";
    if (!status.contains("annotation loadbalancer.") && !status.contains("cannot be shared"))
      continue;
    risk_address(world, name);
    world.remove(Service::resource, name);
  }
}

}  // namespace davit::simulation
