#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <davit/ec2/provider.hpp>
#include <davit/kit/config_text.hpp>

#include "profile.hpp"

namespace davit::ec2 {

/// The file that `--cloud-config` names, in the format of Kubernetes's AWS cloud provider.
struct CloudConfig {
  struct Override {
    std::string service;
    /// Empty for any.
    std::string region;
    Endpoint endpoint;
  };

  std::string region;
  std::string cluster_id;
  std::optional<IpFamilies> ip_families;
  Setting profile;
  Setting role_arn;
  std::string source_arn;
  std::string ca_file;
  bool use_instance_metadata = false;
  std::vector<Override> overrides;
  kit::Warnings warnings;

  static Result<CloudConfig> read(const std::filesystem::path& file);
};

/// Whether `text` looks like "us-east-1", and so not like a zone.
bool is_region_name(std::string_view text);

}  // namespace davit::ec2
