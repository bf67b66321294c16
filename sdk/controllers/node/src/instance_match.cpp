#include "instance_match.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "node_facts.hpp"

namespace davit::node {
namespace {

constexpr std::string_view name_it_by_id = "start the kubelet with --provider-id";

std::unexpected<Error> no_instance_named(const kube::Node& node) {
  return fail(Code::not_found, "the cloud lists no instance named '{}'; if it has another name, {}",
              node.metadata.name, name_it_by_id);
}

// Every waiting Node holds a frame of one of the two coroutines below, so they only await.

Result<InstanceStatus> required(const Result<std::optional<InstanceStatus>>& named,
                                const kube::Node& node) {
  if (!named && named.error().code == Code::ambiguous) {
    return fail(Code::ambiguous, "{}; {}", named.error().message, name_it_by_id);
  }
  if (!named) return fail(named.error());
  if (const auto& instance = *named) return *instance;
  return no_instance_named(node);
}

Result<InstanceStatus> required(const Result<Lookup>& lookup, const kube::Node& node) {
  if (!lookup) return fail(lookup.error());
  if (const auto* instance = std::get_if<InstanceStatus>(&*lookup)) return *instance;
  if (const auto* foreign = std::get_if<NotMine>(&*lookup)) {
    return fail(Code::not_mine, "{}", foreign->reason);
  }
  return fail(Code::not_found, "the cloud has no instance {}; check the kubelet's --provider-id",
              node.spec.provider_id);
}

Task<InstanceStatus> find_namesake(const Cloud& cloud, const kube::Node& node) {
  const auto named = co_await cloud.find_by_name(node.metadata.name);
  co_return required(named, node);
}

Task<InstanceStatus> find_bound_instance(const Cloud& cloud, const kube::Node& node) {
  const auto lookup = co_await look_up(cloud, node);
  co_return required(lookup, node);
}

/// Whether one is the other with a domain added, or they are equal. Letter case is ignored.
bool names_fit(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  return !one.empty() && text::equal_ignoring_case(one, other.substr(0, one.size())) &&
         (one.size() == other.size() || other[one.size()] == '.');
}

bool has_fitting_name(const InstanceStatus& instance, const kube::Node& node) {
  const auto fits = [&](const std::string& name) { return names_fit(name, node.metadata.name); };
  return fits(instance.name()) || std::ranges::any_of(instance.fields().aliases, fits);
}

Result<std::vector<IpAddress>> reported_ips(const kube::Node& node) {
  DAVIT_TRY(auto ips, provided_ips(node));
  std::erase_if(ips, std::mem_fn(&IpAddress::is_unspecified));
  for (const auto& [type, address] : node.status.addresses) {
    const auto ip = IpAddress::parse(address);
    if (ip && type.ends_with("IP")) ips.push_back(*ip);
  }
  return ips;
}

bool has_ip(const InstanceStatus& instance, const IpAddress& ip) {
  const auto is_it = [&](const InstanceAddress& one) {
    return IpAddress::parse(one.address) == ip;
  };
  return std::ranges::any_of(instance.fields().addresses, is_it) ||
         std::ranges::any_of(instance.fields().unlisted_addresses, is_it,
                             &UnlistedAddress::address);
}

bool may_run_on(const InstanceStatus& instance, const kube::Node& node, const Cloud& cloud) {
  if (node.spec.provider_id.empty()) return has_fitting_name(instance, node);
  const auto bound = identifier_of(cloud, node);
  return node.is_ready() && bound && bound->names_same_instance(instance.identifier());
}

Result<InstanceStatus> choose_loosely(std::vector<InstanceStatus> candidates,
                                      const kube::Node& node,
                                      const std::vector<std::shared_ptr<const kube::Node>>& peers,
                                      const Cloud& cloud) {
  DAVIT_TRY(const auto reported, reported_ips(node));
  const auto lacked_by = [&](const InstanceStatus& one) {
    return std::ranges::find_if(reported, [&](const IpAddress& ip) { return !has_ip(one, ip); });
  };
  const auto fits = [&](const InstanceStatus& one) { return has_fitting_name(one, node); };
  const bool any_fits = std::ranges::any_of(candidates, fits);
  std::erase_if(candidates,
                [&](const auto& one) { return !(any_fits ? fits(one) : is_confirmed(one, node)); });

  if (candidates.empty()) return no_instance_named(node);
  if (candidates.size() > 1) {
    const auto ids = text::list(candidates, [](const auto& one) { return one.identifier().id; });
    return fail(Code::ambiguous, "no instance is named '{}', and {} have a similar name: {}; {}",
                node.metadata.name, candidates.size(), ids, name_it_by_id);
  }
  const auto& instance = candidates.front();
  if (const auto lacked = lacked_by(instance); lacked != reported.end()) {
    return fail(Code::failed_precondition,
                "no instance is named '{}'; instance {} has a similar name, but lacks the "
                "kubelet's address {}: check --node-ip, or {}",
                node.metadata.name, instance.identifier().id, lacked->to_string(), name_it_by_id);
  }
  if (is_confirmed(instance, node)) return instance;
  for (const auto& peer : peers) {
    if (peer->metadata.name == node.metadata.name || !may_run_on(instance, *peer, cloud)) continue;
    return fail(
        Code::ambiguous,
        "no instance is named '{}', and instance {} may be that of Node {}; {} or --node-ip",
        node.metadata.name, instance.identifier().id, peer->metadata.name, name_it_by_id);
  }
  return instance;
}

}  // namespace

Task<InstanceStatus> find_exact_match(const Cloud& cloud, const kube::Node& node) {
  if (node.spec.provider_id.empty()) return find_namesake(cloud, node);
  return find_bound_instance(cloud, node);
}

Task<InstanceStatus> find_loose_match(const Cloud& cloud, const kube::Node& node,
                                      std::vector<std::shared_ptr<const kube::Node>> peers) {
  const InstanceFilter filter{.short_name = std::string(short_name_of(node.metadata.name))};
  DAVIT_CO_TRY(auto candidates, co_await cloud.list(filter));
  // The list of a moment ago may have lagged.
  const InstanceFilter exact{.name = node.metadata.name};
  if (std::ranges::any_of(candidates, [&](const auto& one) { return exact.passes(one); })) {
    co_return co_await find_namesake(cloud, node);
  }
  co_return choose_loosely(std::move(candidates), node, peers, cloud);
}

bool is_confirmed(const InstanceStatus& instance, const kube::Node& node) {
  const auto reported = reported_ips(node).value_or(std::vector<IpAddress>());
  const auto is_its = [&](const IpAddress& ip) { return has_ip(instance, ip); };
  return (!reported.empty() && std::ranges::all_of(reported, is_its)) ||
         text::equal_ignoring_case(node.status.system_uuid, instance.identifier().id) ||
         (!node.spec.provider_id.empty() && has_fitting_name(instance, node));
}

bool may_match_loosely(const kube::Node& node, const Result<InstanceStatus>& exact) {
  // The dots of an address separate no domain.
  return !exact && exact.error().code == Code::not_found && node.spec.provider_id.empty() &&
         !IpAddress::parse(node.metadata.name);
}

}  // namespace davit::node
