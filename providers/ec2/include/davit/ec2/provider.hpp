#pragma once

#include <memory>
#include <string>

#include <davit/cloud/registry.hpp>
#include <davit/ec2/credentials.hpp>
#include <davit/http/transport.hpp>

namespace davit::ec2 {

struct Endpoint {
  /// Empty for the region's own.
  std::string url;
  /// Empty for the configured region.
  std::string signing_region;
};

/// Which addresses an instance reports.
enum class IpFamilies { ipv4, ipv6, ipv4_then_ipv6, ipv6_then_ipv4 };

struct Config {
  std::string region;
  Endpoint ec2;
  Endpoint sts;
  /// If set, a name matches only instances tagged "kubernetes.io/cluster/<id>" or
  /// "KubernetesCluster=<id>", and new instances get the first tag.
  std::string cluster_id;
  IpFamilies ip_families = IpFamilies::ipv4;
  http::TransportOptions transport;
};

/// A provider with every capability, whose providerIDs are "aws:///<zone>/<id>".
Result<std::shared_ptr<Provider>> make_provider(
    Context context, Config config, std::shared_ptr<CredentialSource> credentials,
    const http::TransportFactory& make_transport = http::make_transport);

/// Makes it from the configuration file, the `AWS_*` variables and the shared files.
ProviderEntry provider_entry(std::string name = "ec2");

}  // namespace davit::ec2
