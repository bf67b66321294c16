#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/load_balancer_spec.hpp>
#include <davit/kit/ini.hpp>
#include <davit/openstack/config.hpp>

namespace davit::openstack::balancer {

using Warnings = std::vector<LoadBalancerWarning>;

/// The reason of a warning that has none of its own.
inline constexpr const char* setting_ignored = "LoadBalancerSettingIgnored";

/// "loadbalancer.openstack.org/`name`".
std::string annotation(std::string_view name);

/// What cloud.conf and the annotations of one Service say together.
struct Settings {
  bool enabled = true;
  std::string api_version = "v2";
  std::string provider = "amphora";
  bool serial = false;
  bool cascade = true;
  int max_shared = 2;
  bool manage_groups = false;

  std::string balancer_id;
  std::string subnet_id;
  std::string network_id;
  std::string port_id;
  /// Empty for the VIP's.
  std::string member_subnet_id;
  std::string flavor_id;
  std::string zone;

  bool internal = false;
  std::string floating_network_id;
  std::string floating_subnet_id;
  std::string floating_subnet;
  std::string floating_subnet_tags;
  bool keep_floating_ip = false;

  std::string method;
  /// What the key says, should the annotation be of no use.
  std::string configured_method;
  std::string node_selector;
  bool monitor = false;
  std::chrono::seconds monitor_delay{5};
  std::chrono::seconds monitor_timeout{3};
  int monitor_retries = 1;
  int monitor_retries_down = 3;

  std::optional<int> connection_limit;
  std::optional<int> timeout_client_data;
  std::optional<int> timeout_member_data;
  std::optional<int> timeout_member_connect;
  std::optional<int> timeout_tcp_inspect;
  /// "PROXY", "PROXYV2" or empty.
  std::string proxy_protocol;
  bool forwarded_for = false;
  std::string tls_reference;
  std::string container_store = "barbican";

  bool ingress_hostname = false;
  std::string ingress_hostname_suffix = "nip.io";
  std::string hostname;

  /// With an error nothing may be made or changed, and the rest still serves for a removal.
  Result<void> valid;
  Warnings warnings;

  friend bool operator==(const Settings&, const Settings&) = default;
};

Settings read_settings(const LoadBalancerConfig& config,
                       const std::map<std::string, std::string>& annotations);

/// Adds a `[LoadBalancer]` or a `[LoadBalancerClass]` to `config`. A bad value becomes its `fault`.
void read_config_section(const kit::ini::Section& section, LoadBalancerConfig& config,
                         kit::Warnings& warnings);

}  // namespace davit::openstack::balancer
