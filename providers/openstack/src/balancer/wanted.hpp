#pragma once

#include "seen.hpp"

// What a Service and its settings ask of Octavia and Neutron. Nothing here has I/O.
namespace davit::openstack::balancer {

/// A Node that `node-selector` passes.
struct Backend {
  std::string name;
  /// Either is empty while the Node lacks it.
  std::string server_id;
  std::string address;

  /// The subnet of its address, if that is on `port` of its own server. Otherwise empty.
  [[nodiscard]] std::string subnet_on(const Port& port) const;
};

/// In a warning.
inline constexpr std::size_t most_nodes_named = 10;

std::vector<Backend> backends_of(const Seen& seen);

struct WantedPort {
  Listener listener;
  Pool pool;
  std::optional<Monitor> monitor;
  std::vector<Member> members;
};

struct Wanted {
  std::vector<WantedPort> ports;
  /// Of the managed group, in their canonical spelling.
  std::vector<SecurityRule> rules;
  /// If not empty, why the source ranges cannot be enforced.
  std::string why_open;
};

/// Fails for what would not work at all, and adds to `warnings` what is left out.
Result<Wanted> wanted_for(const Seen& seen, Warnings& warnings);

/// The body of the request that makes the balancer.
json::Object new_balancer(const Seen& seen, const Wanted& wanted);

/// "0.0.0.0/0" or "::/0".
inline const char* any_address(bool v6) { return v6 ? "::/0" : "0.0.0.0/0"; }
/// What a member is called where each takes a request of its own.
std::string serial_name(std::string_view node, std::string_view address, int port);

}  // namespace davit::openstack::balancer
