#pragma once

#include <optional>
#include <vector>

#include <davit/core/text.hpp>
#include <davit/node/controllers.hpp>
#include <davit/node/placement.hpp>
#include <davit/node/selection.hpp>

// What a Node says about itself and its instance.
namespace davit::node {

inline bool is_managed(const kube::Node& node, const Options& options) {
  return is_managed(node, options.selector);
}

/// The kubelet's --node-ip. A single one may be unspecified, which chooses only a family.
inline Result<std::vector<IpAddress>> provided_ips(const kube::Node& node) {
  const auto text = kube::value_of(node.metadata.annotations, provided_ip_annotation);
  const auto pieces = text::split(text, ',');
  std::vector<IpAddress> ips;
  for (const auto piece : pieces) {
    if (const auto ip = IpAddress::parse(text::trim(piece))) ips.push_back(*ip);
  }
  const bool one = pieces.size() == 1 && ips.size() == 1;
  const bool pair = pieces.size() == 2 && ips.size() == 2 && ips[0].is_v6() != ips[1].is_v6() &&
                    !ips[0].is_unspecified() && !ips[1].is_unspecified();
  if (pieces.empty() || one || pair) return ips;
  return fail(Code::invalid_argument,
              "annotation {} is '{}': expected one IP address, or an IPv4 and an IPv6 address "
              "with a comma between them; check the kubelet's --node-ip",
              provided_ip_annotation, text);
}

/// From the providerID and the recorded scope. `Code::not_mine` if the Node names no instance.
inline Result<InstanceIdentifier> identifier_of(const Cloud& cloud, const kube::Node& node) {
  if (node.spec.provider_id.empty()) return fail(Code::not_mine, "the Node has no providerID");
  auto identifier = cloud.read_provider_id(node.spec.provider_id);
  if (!identifier) return fail(Code::not_mine, "{}", identifier.error().message);
  identifier->scope = recorded_scope(node.metadata);
  return identifier;
}

inline bool same_annotation(const kube::Node& one, const kube::Node& other, std::string_view key) {
  return kube::value_of(one.metadata.annotations, key) ==
         kube::value_of(other.metadata.annotations, key);
}

/// Whether both versions are the same Node, with the same providerID and scope.
inline bool same_binding(const kube::Node& one, const kube::Node& other) {
  return one.metadata.uid == other.metadata.uid && one.spec.provider_id == other.spec.provider_id &&
         same_annotation(one, other, scope_annotation);
}

/// Asks for the instance that the Node names; `NotMine` if it names none.
inline Task<Lookup> look_up(const Cloud& cloud, const kube::Node& node,
                            Task<Lookup> (Cloud::*ask)(InstanceIdentifier) const = &Cloud::find) {
  auto identifier = identifier_of(cloud, node);
  if (!identifier) co_return NotMine{identifier.error().message};
  co_return co_await (cloud.*ask)(*std::move(identifier));
}

}  // namespace davit::node
