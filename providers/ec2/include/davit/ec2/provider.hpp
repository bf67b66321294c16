#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <davit/cloud/registry.hpp>
#include <davit/ec2/credentials.hpp>
#include <davit/http/transport.hpp>

namespace davit::ec2 {

/// Where a service of AWS is reached.
struct Endpoint {
  /// Empty for the region's own.
  std::string url;
  /// Empty for the configured region.
  std::string signing_region;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// Which addresses an instance reports.
enum class IpFamilies { ipv4, ipv6, ipv4_then_ipv6, ipv6_then_ipv4 };

/// Of network load balancers.
struct LoadBalancerConfig {
  /// An empty URL stands for the region's own, or for EC2's if that is no host of AWS.
  Endpoint endpoint;
  /// The id of the VPC for new ones. Empty for that of the members.
  std::string vpc;
  /// Whether each new one gets a security group of its own.
  bool own_security_group = false;
  /// Whether the members' security groups get rules that let its traffic in.
  bool member_rules = true;
  /// If not 0, health checks ask this port over HTTP, unless the spec has a port for them.
  int shared_health_check_port = 0;
  std::string shared_health_check_path = "/healthz";

  friend bool operator==(const LoadBalancerConfig&, const LoadBalancerConfig&) = default;
};

/// Only `region` is required. It is fixed for the provider's life.
struct Config {
  std::string region;
  Endpoint ec2;
  Endpoint sts;
  /// If set, a name matches only instances tagged "kubernetes.io/cluster/<id>" or
  /// "KubernetesCluster=<id>", and new instances get the first tag.
  std::string cluster_id;
  IpFamilies ip_families = IpFamilies::ipv4;
  http::TlsOptions tls;
  http::ProxyOptions proxy;
  /// Which of the region's own endpoints stand in for an empty URL.
  bool use_fips = false;
  bool use_dual_stack = false;
  /// With `IpFamilies::ipv4`, whether to refuse an IPv6 address that a kubelet asks for too.
  bool only_ip_families = false;
  /// Where refused launches are noted, so that the next process need not wait to see whether they
  /// made an instance. Empty for none.
  std::filesystem::path cache_directory;
  /// Holds the routes to pods. If empty, the one table with the cluster's tag.
  std::string route_table_id;
  LoadBalancerConfig load_balancers;

  friend bool operator==(const Config&, const Config&) = default;
};

/// A provider with every capability, whose providerIDs are "aws:///<zone>/<id>". It checks
/// `config`, and neither fetches credentials nor makes a request until it is used.
Result<std::shared_ptr<Provider>> make_provider(
    Context context, Config config, std::shared_ptr<CredentialSource> credentials,
    const http::TransportFactory& make_transport = http::make_transport);

/// The entry "ec2", which makes it from the configuration file, the `AWS_*` variables and the
/// shared files.
ProviderEntry provider_entry();

}  // namespace davit::ec2
