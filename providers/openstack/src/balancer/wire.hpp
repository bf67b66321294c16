#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/security_group.hpp>

#include "../client.hpp"
#include "../records.hpp"

// What is read of Octavia's and Neutron's resources. The `fields` of a balancer's child are as the
// API spells them, so one comparison serves for all.
namespace davit::openstack::balancer {

using Strings = std::vector<std::string>;

inline bool has(const Strings& strings, std::string_view wanted) {
  return std::ranges::find(strings, wanted) != strings.end();
}

/// Null if there is none.
template <class T>
const T* with_id(const std::vector<T>& items, std::string_view id) {
  const auto found = std::ranges::find(items, id, &T::id);
  return found != items.end() ? &*found : nullptr;
}

/// The N of the Octavia version 2.N that brought each.
namespace since {
inline constexpr int timeouts = 1;
inline constexpr int backup_members = 1;
inline constexpr int tags = 5;
inline constexpr int flavors = 6;
inline constexpr int allowed_cidrs = 12;
inline constexpr int source_ip_port = 13;
inline constexpr int zones = 14;
inline constexpr int http_monitors_on_udp = 16;
inline constexpr int proxy_v2 = 22;
inline constexpr int sctp = 23;
}  // namespace since

inline Call octavia(std::string method, Strings path, json::Object body = {}) {
  return {.service = Service::load_balancer,
          .method = std::move(method),
          .path = std::move(path),
          .body = std::move(body)};
}

/// `{key: fields}`, the form of a request's body.
json::Object wrapped(std::string_view key, json::Value fields);
json::Array as_array(const Strings& strings);

struct Balancer {
  std::string id;
  std::string name;
  std::string description;
  /// Its provisioning status.
  std::string status;
  std::string provider;
  std::optional<IpAddress> address;
  std::string port_id;
  std::string subnet_id;
  std::string network_id;
  std::string flavor_id;
  std::string zone;
  /// Sorted.
  Strings tags;
  bool enabled = true;
  std::size_t listener_count = 0;
  std::optional<WallTime> created;

  [[nodiscard]] bool is_active() const { return status == "ACTIVE"; }
  [[nodiscard]] bool is_broken() const { return status == "ERROR"; }
  [[nodiscard]] bool is_deleting() const { return status == "PENDING_DELETE"; }
  [[nodiscard]] bool is_busy() const { return !is_active() && !is_broken(); }
  [[nodiscard]] bool is_v6() const { return address && address->is_v6(); }

  static Balancer read(json::View item);
};

struct Listener {
  std::string id;
  std::string name;
  std::string balancer_id;
  std::string protocol;
  int port = 0;
  std::string pool_id;
  Strings tags;
  json::Object fields;

  /// Whether one balancer cannot have both. HTTP, with or without TLS, counts as TCP.
  [[nodiscard]] bool collides_with(const Listener& other) const;

  static Listener read(json::View item);
};

struct Pool {
  std::string id;
  std::string name;
  std::string balancer_id;
  std::string protocol;
  std::string status;
  std::string monitor_id;
  bool has_listener = false;
  json::Object fields;

  static Pool read(json::View item);
};

struct Monitor {
  std::string id;
  std::string name;
  std::string type;
  json::Object fields;

  static Monitor read(json::View item);
};

struct Member {
  std::string id;
  std::string name;
  /// In its canonical spelling.
  std::string address;
  int port = 0;
  std::string subnet_id;
  json::Object fields;

  static Member read(json::View item);
};

/// What a request that creates it holds, apart from its parent and its children.
json::Object to_json(const Listener& listener);
json::Object to_json(const Pool& pool);
json::Object to_json(const Monitor& monitor);
json::Object to_json(const Member& member);
json::Array to_json(const std::vector<Member>& members);

struct ExternalNetwork {
  std::string id;
  Strings subnet_ids;

  static ExternalNetwork read(json::View item);
};

struct Subnet {
  std::string id;
  std::string name;
  std::string network_id;
  std::optional<Cidr> cidr;
  Strings tags;

  [[nodiscard]] bool is_v6() const { return cidr && cidr->network().is_v6(); }
  [[nodiscard]] bool contains(const IpAddress& address) const {
    return cidr && cidr->contains(address);
  }

  static Subnet read(json::View item);
};

struct Port : PortRecord {
  Strings groups;
  bool has_security = true;
  std::optional<std::int64_t> revision;

  static Port read(json::View item);
  static http::Query fields();
};

/// Its `owner` is the mark at the end of its description.
struct Group : SecurityGroupStatus {
  static Group read(json::View item);
};

}  // namespace davit::openstack::balancer
