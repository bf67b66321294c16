#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <davit/ec2/provider.hpp>
#include <davit/kit/config_text.hpp>

namespace davit::ec2 {

using kit::fail_at;
using kit::Setting;

/// The file that `--cloud-config` names, in the format of Kubernetes's AWS cloud provider.
struct CloudConfig {
  struct Override {
    Setting service;
    /// Unset for any.
    Setting region;
    Setting url;
    Setting signing_region;
  };

  Setting region;
  Setting cluster_id;
  Setting route_table_id;
  /// "ipv4" and "ipv6", in the order of their first mention.
  std::vector<std::string> ip_families;
  Setting profile;
  Setting role_arn;
  Setting source_arn;
  Setting ca_file;
  bool use_instance_metadata = false;
  /// Without its endpoint.
  LoadBalancerConfig load_balancers;
  std::vector<Override> overrides;
  kit::Warnings warnings;

  static Result<CloudConfig> read(const std::filesystem::path& file);
};

/// Whether `text` looks like "us-east-1", and so not like a zone.
bool is_region_name(std::string_view text);

}  // namespace davit::ec2
