#include "instance_match.hpp"

#include <algorithm>

#include <davit/core/detail/text.hpp>

#include "node_facts.hpp"

namespace davit::node {
namespace {

constexpr std::string_view name_it_by_id = "start the kubelet with --provider-id";

std::unexpected<Error> no_instance_named(const kube::Node& node) {
  return fail(Code::not_found, "the cloud lists no instance named '{}'; if it has another name, {}",
              node.metadata.name, name_it_by_id);
}

// Every waiting Node holds a frame of one of the two coroutines below, so they only await.

Result<InstanceMatch> required(const Result<std::optional<InstanceStatus>>& named,
                               const kube::Node& node) {
  if (!named && named.error().code == Code::ambiguous) {
    return fail(Code::ambiguous, "{}; {}", named.error().message, name_it_by_id);
  }
  if (!named) return fail(named.error());
  if (const auto& instance = *named) return InstanceMatch{.instance = *instance};
  return no_instance_named(node);
}

Result<InstanceMatch> required(const Result<Lookup>& lookup, const kube::Node& node) {
  if (!lookup) return fail(lookup.error());
  if (const auto* instance = std::get_if<InstanceStatus>(&*lookup)) {
    return InstanceMatch{.instance = *instance};
  }
  if (const auto* foreign = std::get_if<NotMine>(&*lookup)) {
    return fail(Code::not_mine, "{}", foreign->reason);
  }
  return fail(Code::not_found, "the cloud has no instance {}; check the kubelet's --provider-id",
              node.spec.provider_id);
}

Task<InstanceMatch> find_namesake(Cloud& cloud, const kube::Node& node) {
  const auto named = co_await cloud.find_by_name(node.metadata.name);
  co_return required(named, node);
}

Task<InstanceMatch> find_bound_instance(Cloud& cloud, const kube::Node& node) {
  const auto lookup = co_await look_up(cloud, node);
  co_return required(lookup, node);
}

/// Empty if neither its name nor an alias fits.
std::string fitting_name(const InstanceStatus& instance, const kube::Node& node) {
  if (names_fit(instance.name(), node.metadata.name)) return instance.name();
  for (const auto& alias : instance.fields().aliases) {
    if (names_fit(alias, node.metadata.name)) return alias;
  }
  return {};
}

Result<std::vector<IpAddress>> reported_ips(const kube::Node& node) {
  DAVIT_TRY(auto ips, provided_ips(node));
  std::erase_if(ips, std::mem_fn(&IpAddress::is_unspecified));
  // After an earlier try, the addresses in the status may be ours and not the kubelet's.
  if (is_unconfirmed(node)) return ips;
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

Result<InstanceMatch> choose_loosely(std::vector<InstanceStatus> candidates,
                                     const kube::Node& node) {
  DAVIT_TRY(const auto reported, reported_ips(node));
  const auto lacked_by = [&](const InstanceStatus& one) {
    return std::ranges::find_if(reported, [&](const IpAddress& ip) { return !has_ip(one, ip); });
  };
  const auto is_confirmed = [&](const InstanceStatus& one) {
    return (!reported.empty() && lacked_by(one) == reported.end()) ||
           detail::equal_ignoring_case(node.status.system_uuid, one.identifier().id);
  };
  const auto fits = [&](const InstanceStatus& one) { return !fitting_name(one, node).empty(); };
  const bool any_fits = std::ranges::any_of(candidates, fits);
  std::erase_if(candidates,
                [&](const auto& one) { return !(any_fits ? fits(one) : is_confirmed(one)); });

  if (candidates.empty()) return no_instance_named(node);
  if (candidates.size() > 1) {
    std::vector<std::string> ids;
    ids.reserve(candidates.size());
    for (const auto& one : candidates) ids.push_back(one.identifier().id);
    return fail(Code::ambiguous, "no instance is named '{}', and {} have a similar name: {}; {}",
                node.metadata.name, ids.size(), detail::join(ids, ", "), name_it_by_id);
  }
  const auto& instance = candidates.front();
  if (const auto lacked = lacked_by(instance); lacked != reported.end()) {
    return fail(Code::failed_precondition,
                "no instance is named '{}'; instance {} has a similar name, but lacks the "
                "kubelet's address {}: check --node-ip, or {}",
                node.metadata.name, instance.identifier().id, lacked->to_string(), name_it_by_id);
  }
  if (is_confirmed(instance)) return InstanceMatch{.instance = instance};
  return InstanceMatch{.instance = instance, .unconfirmed_name = fitting_name(instance, node)};
}

}  // namespace

bool names_fit(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  return !one.empty() && detail::equal_ignoring_case(one, other.substr(0, one.size())) &&
         (one.size() == other.size() || other[one.size()] == '.');
}

Task<InstanceMatch> find_exact_match(Cloud& cloud, const kube::Node& node) {
  if (node.spec.provider_id.empty()) return find_namesake(cloud, node);
  return find_bound_instance(cloud, node);
}

Task<InstanceMatch> find_loose_match(Cloud& cloud, const kube::Node& node) {
  const InstanceFilter filter{.short_name = std::string(short_name_of(node.metadata.name))};
  DAVIT_CO_TRY(auto candidates, co_await cloud.list(filter));
  // The list of a moment ago may have lagged.
  const InstanceFilter exact{.name = node.metadata.name};
  if (std::ranges::any_of(candidates, [&](const auto& one) { return exact.passes(one); })) {
    co_return co_await find_namesake(cloud, node);
  }
  co_return choose_loosely(std::move(candidates), node);
}

bool may_match_loosely(const kube::Node& node, const Result<InstanceMatch>& exact) {
  // The dots of an address separate no domain.
  return !exact && exact.error().code == Code::not_found && node.spec.provider_id.empty() &&
         !IpAddress::parse(node.metadata.name);
}

}  // namespace davit::node
