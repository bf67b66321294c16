#pragma once

#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/address.hpp>
#include <davit/cloud/instance_identifier.hpp>

namespace davit {

struct LoadBalancerPort {
  /// "TCP", "UDP" or "SCTP".
  std::string protocol = "TCP";
  int port = 0;
  /// Where the members listen. With 0 the port has no members.
  int member_port = 0;
  std::string name;

  friend bool operator==(const LoadBalancerPort&, const LoadBalancerPort&) = default;
};

/// A host that traffic may go to. It may still lack its instance or its addresses.
struct LoadBalancerMember {
  std::string name;
  std::optional<InstanceIdentifier> instance;
  /// In the order of preference, internal ones first.
  std::vector<IpAddress> addresses;
  /// For options that select members.
  std::map<std::string, std::string> labels;

  friend bool operator==(const LoadBalancerMember&, const LoadBalancerMember&) = default;
};

/// What to balance. What a provider cannot honour, it rejects or warns of by name.
struct LoadBalancerSpec {
  /// These four name it, in each cloud's own way. Only `uid` is unique.
  std::string cluster_name;
  std::string namespace_name;
  std::string name;
  std::string uid;

  std::vector<LoadBalancerPort> ports;
  std::vector<LoadBalancerMember> members;
  /// The family to serve, and whether the other is wanted as well.
  bool ipv6 = false;
  bool dual_stack = false;
  /// An address that the user asks for.
  std::optional<IpAddress> address;
  /// Who may connect. Empty for anybody.
  std::vector<Cidr> source_ranges;
  /// A client's connections go to one member.
  bool client_affinity = false;
  /// If not 0, only the members that answer `GET /healthz` on this port may get traffic.
  int health_check_port = 0;
  /// What only one cloud has, such as a Service's annotations. A provider reads the keys that are
  /// its own, and passes over the others.
  std::map<std::string, std::string> options;
  /// The addresses or host names that clients have been given. A balancer that has been published
  /// is never replaced for being broken.
  std::vector<std::string> published;

  /// What no cloud takes: no name, no port, or a port that is out of range or comes twice.
  [[nodiscard]] Result<void> validate() const;

  friend bool operator==(const LoadBalancerSpec&, const LoadBalancerSpec&) = default;
};

/// How clients reach a balancer.
struct LoadBalancerStatus {
  std::string id;
  /// At least one of the two is set.
  std::optional<IpAddress> address;
  std::string hostname;
  /// Members are not sent the client's packets as they came, so nobody may bypass the balancer.
  bool proxied = false;
  /// What the provider wants to find in `LoadBalancerSpec::options` from now on.
  std::map<std::string, std::string> options;

  friend bool operator==(const LoadBalancerStatus&, const LoadBalancerStatus&) = default;
};

/// A wish that is not honoured, while the rest is.
struct LoadBalancerWarning {
  /// One word for an event, such as "LoadBalancerSourceRangesIgnored".
  std::string reason;
  std::string message;

  friend bool operator==(const LoadBalancerWarning&, const LoadBalancerWarning&) = default;
};

std::ostream& operator<<(std::ostream& out, const LoadBalancerStatus& status);
std::ostream& operator<<(std::ostream& out, const LoadBalancerWarning& warning);

}  // namespace davit
