#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <davit/cloud/address.hpp>
#include <davit/core/environment.hpp>
#include <davit/core/file.hpp>
#include <davit/core/secret.hpp>
#include <davit/http/transport.hpp>

namespace davit::openstack {

/// A Keystone domain. The id wins if both are set.
struct Domain {
  std::string id;
  std::string name;

  friend bool operator==(const Domain&, const Domain&) = default;
};

/// A user or a project: an id, or a name within a domain. The id wins if both are set.
struct Named {
  std::string id;
  std::string name;
  Domain domain;

  friend bool operator==(const Named&, const Named&) = default;
};

/// Logs in as a user.
struct PasswordAuth {
  Named user;
  Secret password;

  friend bool operator==(const PasswordAuth&, const PasswordAuth&) = default;
};

/// It carries its own project, so no scope is sent with it.
struct ApplicationCredentialAuth {
  /// An id, or a name with its user.
  std::string id;
  std::string name;
  Named user;
  Secret secret;

  friend bool operator==(const ApplicationCredentialAuth&,
                         const ApplicationCredentialAuth&) = default;
};

/// With a project or a trust in `Config`, it is traded for a token of that scope. Without, it is
/// used as it is. Either way it cannot be renewed past its own expiry.
struct TokenAuth {
  Secret token;

  friend bool operator==(const TokenAuth&, const TokenAuth&) = default;
};

/// Which addresses a server reports, and as what: the `[Networking]` section of a cloud.conf.
struct Networking {
  /// By name. Their addresses are external.
  std::vector<std::string> public_networks;
  /// By name. If any is given, the fixed addresses of networks in neither list are dropped.
  std::vector<std::string> internal_networks;
  /// Addresses within these come first, in this order.
  std::vector<Cidr> address_sort_order;
  /// Drops every IPv6 address.
  bool ipv6_disabled = false;

  friend bool operator==(const Networking&, const Networking&) = default;
};

/// How one service's endpoint is found. An empty member leaves the usual way.
struct EndpointChoice {
  /// Used in place of the catalog's.
  std::string url;
  /// In order of preference.
  std::vector<std::string> interfaces;
  std::string region;
  /// Of its entry in the catalog.
  std::string service_type;
  std::string service_name;

  friend bool operator==(const EndpointChoice&, const EndpointChoice&) = default;
};

/// The `[LoadBalancer]` and `[LoadBalancerClass]` sections of a cloud.conf.
struct LoadBalancerConfig {
  /// As the manual spells them: `keys["subnet-id"]`.
  std::map<std::string, std::string> keys;
  /// The keys of each, by its name.
  std::map<std::string, std::map<std::string, std::string>> classes;
  /// A value that `load_config` could not read, with its place. It fails what would make or change
  /// a load balancer, and nothing else.
  std::string fault;

  friend bool operator==(const LoadBalancerConfig&, const LoadBalancerConfig&) = default;
};

/// One project in one region. Only `auth_url` and `auth` are required.
struct Config {
  /// As typed: with or without "/v3" or a final slash.
  std::string auth_url;
  /// It may gain alternatives at its end, so read it with `std::get_if`.
  std::variant<PasswordAuth, ApplicationCredentialAuth, TokenAuth> auth;
  /// If this and `trust_id` are empty, the user's default project.
  Named project;
  /// Wins over `project`.
  std::string trust_id;
  /// If empty, the catalog's first.
  std::string region;
  /// "public", "internal" or "admin".
  std::string interface = "public";
  /// Puts the region in providerIDs: `OS_CCM_REGIONAL=true`.
  bool regional_provider_ids = false;
  Networking networking;
  http::TlsOptions tls;
  http::ProxyOptions proxy;
  /// Tried in order for a service that lacks `interface`.
  std::vector<std::string> fallback_interfaces;
  /// By service: "compute", "network", "image", "volume", "load_balancer" or "key_manager".
  std::map<std::string, EndpointChoice> endpoints;
  /// The router that holds the routes to pods: `[Route] router-id`. Empty for no routes.
  std::string router_id;
  LoadBalancerConfig load_balancer;

  friend bool operator==(const Config&, const Config&) = default;
};

/// What `load_config` read.
struct LoadedConfig {
  Config config;
  /// Each names the file and line, such as that of an unknown key.
  std::vector<std::string> warnings;
};

/// Reads `file`, a cloud.conf or a clouds.yaml. With no file, it reads the clouds.yaml that
/// `OS_CLOUD` points to, or else the `OS_*` variables. An error names the file, the line and the
/// cause, and never a secret.
Result<LoadedConfig> load_config(const std::filesystem::path& file, const Environment& environment);
/// For a caller that loads again and again: with the same `files`, a pipe is read only once.
Result<LoadedConfig> load_config(const std::filesystem::path& file, const Environment& environment,
                                 FileReader& files);

}  // namespace davit::openstack
