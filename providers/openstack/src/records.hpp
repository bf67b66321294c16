#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/instance_status.hpp>
#include <davit/core/json.hpp>
#include <davit/http/url.hpp>

// The parts of Nova's and Neutron's replies that Davit reads.
namespace davit::openstack {

/// The project of a resource of Nova, Neutron or Cinder. Empty if the reply does not say.
std::string project_of(json::View resource);
/// The volume, snapshot or backup that Cinder says a volume came from. Empty if there is none.
std::string source_of(json::View volume);

struct ServerAddress {
  std::string network;
  std::string address;
  std::string mac;
  bool floating = false;
};

struct ServerRecord {
  std::string id;
  std::string name;
  std::string project;
  std::string status;
  std::string task_state;
  std::string fault;
  /// Nova gives the id before microversion 2.47, and the name from then on.
  std::string flavor_id;
  std::string flavor_name;
  std::string zone;
  std::vector<std::string> access_addresses;
  std::vector<ServerAddress> addresses;
  std::optional<OwnerMark> owner;
  std::optional<WallTime> created;
  std::map<std::string, std::string> metadata;
  bool may_be_copy = false;
  /// Its cell is down, so Nova knows little more than that it exists.
  bool partial = false;

  static ServerRecord read(json::View server);

  [[nodiscard]] InstanceState state() const;
  /// `status`, or the task while the power changes, since Nova keeps the old status until then.
  [[nodiscard]] const std::string& native_state() const;
};

using Servers = std::vector<ServerRecord>;

struct PortRecord {
  struct FixedIp {
    std::string address;
    std::string subnet_id;
  };

  std::string id;
  std::string name;
  std::string device_id;
  std::string network_id;
  std::string mac;
  bool active = false;
  std::vector<FixedIp> fixed_ips;
  std::vector<std::string> subport_ids;
  /// Its place in the spec, if Davit made it.
  std::optional<int> position;

  static PortRecord read(json::View port);
  /// Asks Neutron for what a lookup needs and no more.
  static http::Query fields();
};

struct FloatingIpRecord {
  std::string id;
  std::string address;
  std::string pool;
  std::string port;
  std::string description;
  std::optional<WallTime> created;
  std::optional<std::int64_t> revision;

  static FloatingIpRecord read(json::View item);
  /// An instance's or a load balancer's.
  [[nodiscard]] std::optional<OwnerMark> any_mark() const;
};

}  // namespace davit::openstack
