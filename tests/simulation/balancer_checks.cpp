#include <algorithm>

#include <davit/kube/node.hpp>

#include "balancer_world.hpp"

namespace davit::simulation {
namespace {

constexpr Code unsettled = Code::failed_precondition;

/// A removal that was rightly begun may be retried, or land, this much later.
constexpr Duration longest_removal_request = 30s + 2 * request_timeout;

bool asks_for_internal(const BalancerWorld& world, const kube::Service& service) {
  return kube::value_of(service.metadata.annotations, world.balancers->annotations().internal) ==
         "true";
}

/// What stays hidden for longer than the settle time counts as lost, and a restore can take the
/// record of which twin was in use.
bool may_be_given_up(const BalancerWorld& world, const std::string& balancer) {
  return std::ranges::any_of(world.assets(), [&](const Asset& one) {
    return (one.id == balancer || one.attached_to == balancer) &&
           (world.hidden_too_long.contains(one.id) ||
            (world.was_restored && world.twins.contains(one.id)));
  });
}

/// Nothing tells a part that is hidden, or that a request has yet to make, from one that is not
/// there. Nor does a removal wait for the second part of a request that was answered.
bool is_left_for_orphans(const BalancerWorld& world, const std::string& id) {
  return world.hidden_too_long.contains(id) ||
         (world.twins.contains(id) && world.shown_late.contains(id));
}

Result<void> check_no_leak(const BalancerWorld& world, const std::set<std::string>& used) {
  std::string records;
  for (const auto& service : world.services()) records += json::write(service.to_json());
  std::set<std::string> groups;
  for (const auto& one : world.assets()) {
    const bool needed = one.kind == ResourceKind::other
                            ? records.contains(one.owner.owner) && groups.insert(one.name).second
                            : used.contains(one.id) || used.contains(one.attached_to);
    if (needed || is_left_for_orphans(world, one.id) || is_left_for_orphans(world, one.attached_to))
      continue;
    return fail(unsettled, "{} '{}' has leaked, or is a duplicate", one.id, one.name);
  }
  return ok();
}

}  // namespace

bool wants_balancer(const kube::Service& service) {
  return service.spec.type == "LoadBalancer" && !service.metadata.deletion_timestamp;
}

std::string address_of(const kube::Service& service) {
  const auto& ingress = service.status.load_balancer.ingress;
  return ingress.empty() ? "" : ingress.front().ip + ingress.front().hostname;
}

void check_balancer_promises(BalancerWorld& world) {
  const auto all = world.balancers->balancers();
  auto& journal = world.journal;
  if (std::ranges::count(all, world.foreign) == 0) {
    journal.violation("{} is someone else's, and was changed", world.foreign.id);
  }
  for (const auto& service : world.services()) {
    const auto& name = service.metadata.name;
    const auto address = address_of(service);
    if (address == world.foreign.address) journal.violation("{} shows a foreign address", name);
    if (const auto promise = world.promised.find(name); promise != world.promised.end()) {
      const auto kept = std::ranges::find(all, promise->second, &BalancerFacts::address);
      if (kept == all.end()) journal.violation("{} has lost its address {}", name, promise->second);
      if (kept != all.end() && may_be_given_up(world, kept->id)) world.promised.erase(promise);
      continue;
    }
    const auto shown = std::ranges::find(all, address, &BalancerFacts::address);
    const auto risked = world.address_risked_at.find(name);
    if (shown != all.end() && wants_balancer(service) && !may_be_given_up(world, shown->id) &&
        shown->internal == asks_for_internal(world, service) &&
        (risked == world.address_risked_at.end() ||
         world.now() - risked->second > longest_removal_request)) {
      world.promised[name] = address;
    }
  }
}

Result<void> check_balancers_converged(BalancerWorld& world) {
  const auto all = world.balancers->balancers();
  const auto nodes = world.server.list<kube::Node>();
  std::map<std::string, BalancerFacts> wanted;
  for (const auto& service : world.services()) {
    const auto& name = service.metadata.name;
    const auto text =
        json::write(world.server.find_json(kube::Service::resource, service.metadata.key())
                        .value_or(json::Object()));
    if (!wants_balancer(service)) {
      if (!text.contains("finalizers") && !text.contains("davit.dev/")) continue;
      return fail(unsettled, "{} has not been let go: {}", name, text);
    }
    const auto shown = std::ranges::find(all, address_of(service), &BalancerFacts::address);
    if (shown == all.end() || text.contains("conditions") || !text.contains("finalizers")) {
      return fail(unsettled, "{} is not ready: {}", name, text);
    }
    auto& facts = wanted.try_emplace(shown->id, shown->id, shown->address).first->second;
    if (!facts.members.empty()) world.journal.reached("balancer shared");
    facts.internal = asks_for_internal(world, service);
    for (const auto& port : service.spec.ports) {
      for (const auto& node : nodes) {
        facts.members[port.port].insert(
            fmt::format("{}:{}", node.status.addresses.at(0).address, port.node_port));
      }
    }
  }
  std::set used{world.foreign.id};
  for (const auto& [id, facts] : wanted) {
    used.insert(id);
    if (std::ranges::count(all, facts) > 0) continue;
    return fail(unsettled, "{} at {} is not as its Services and the Nodes ask", id, facts.address);
  }
  return check_no_leak(world, used);
}

}  // namespace davit::simulation
