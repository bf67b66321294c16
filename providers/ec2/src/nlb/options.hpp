#pragma once

#include <algorithm>

#include <davit/cloud/load_balancer_spec.hpp>
#include <davit/ec2/provider.hpp>

#include "../query.hpp"

namespace davit::ec2::nlb {

inline constexpr std::string_view annotation_prefix =
    "service.beta.kubernetes.io/aws-load-balancer-";
inline constexpr const char* preserve_client_ip = "preserve_client_ip.enabled";
inline constexpr const char* proxy_protocol = "proxy_protocol_v2.enabled";
inline constexpr const char* anywhere = "0.0.0.0/0";

/// A listener and its target group. Each protocol is "TCP", "TLS" or "UDP".
struct Port {
  int number = 0;
  std::string protocol;
  int member_port = 0;
  std::string member_protocol;
};

/// What a spec asks for, with upstream's annotations read.
struct Options {
  bool internal = false;
  /// Ids or names. The next two, if they are given, have an entry for each subnet.
  std::vector<std::string> subnets;
  std::vector<std::string> allocations;
  std::vector<std::string> private_addresses;
  std::vector<std::string> security_groups;
  /// The IPv4 CIDRs that may connect. With none, nobody may.
  std::vector<std::string> ranges;
  Tags tags;
  /// An empty value stands for any.
  Tags member_labels;
  std::vector<Port> ports;
  std::string certificate;
  std::string tls_policy;
  /// These three go by ELB's own names. The last holds only what an annotation sets.
  Tags attributes;
  Tags health_check;
  Tags group_attributes;
  std::vector<LoadBalancerWarning> warnings;

  [[nodiscard]] bool is_open_to_all() const { return std::ranges::count(ranges, anywhere) > 0; }

  static Result<Options> read(const LoadBalancerSpec& spec, const LoadBalancerConfig& config);
};

/// For an annotation, given without its prefix, that has no effect.
LoadBalancerWarning ignored(std::string_view annotation, std::string_view why);

std::string why_declined(const LoadBalancerSpec& spec);

}  // namespace davit::ec2::nlb
