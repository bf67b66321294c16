#include "cloud_config.hpp"

#include <algorithm>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/ini.hpp>

namespace davit::ec2 {
namespace {

/// Upstream reads these for what Davit lacks, such as classic load balancers.
bool is_unused_key(std::string_view key) {
  return kit::is_among(key,
                       {"SubnetID", "ElbSecurityGroup", "DisableStrictZoneCheck", "SigningMethod",
                        "SigningName", "SupportedTopologyInstanceTypePattern"});
}

/// "us-west-2" of "us-west-2a" and of "us-west-2-lax-1a".
std::string region_of_zone(std::string_view zone) {
  constexpr std::string_view digits = "0123456789";
  return std::string(zone.substr(0, zone.find_first_not_of(digits, zone.find_first_of(digits))));
}

Result<void> add_families(const kit::ini::Entry& entry, std::vector<std::string>& families) {
  DAVIT_TRY(const auto list, entry.value);
  for (const auto piece : text::split(list, ',')) {
    auto family = text::to_lower(text::trim(piece));
    if (family != "ipv4" && family != "ipv6") {
      return fail_at(entry.place, "NodeIPFamilies must be ipv4 or ipv6");
    }
    if (std::ranges::count(families, family) == 0) families.push_back(std::move(family));
  }
  return ok();
}

/// Gives the other entries.
Result<std::vector<kit::ini::Entry>> read_balancer_keys(const kit::ini::Section& section,
                                                        LoadBalancerConfig& config) {
  Setting vpc;
  Setting group_mode;
  Setting probe_mode;
  Setting port{"10256"};
  Setting path{config.shared_health_check_path};
  DAVIT_TRY(auto others,
            section.read({{"VPC", &vpc},
                          {"NLBSecurityGroupMode", &group_mode},
                          {"ClusterServiceLoadBalancerHealthProbeMode", &probe_mode},
                          {"ClusterServiceSharedLoadBalancerHealthProbePort", &port},
                          {"ClusterServiceSharedLoadBalancerHealthProbePath", &path}}));
  if (vpc.is_set()) config.vpc = vpc.value;
  if (group_mode.is_set() && group_mode.value != "Managed") {
    return fail_at(group_mode.place, "NLBSecurityGroupMode must be Managed, or be left out");
  }
  config.own_security_group |= group_mode.is_set();
  if (!probe_mode.is_set() || probe_mode.value == "ServiceNodePort") return others;
  if (probe_mode.value != "Shared") {
    return fail_at(probe_mode.place, "the health probe mode must be Shared or ServiceNodePort");
  }
  const auto number = text::parse_number<std::uint16_t>(port.value == "0" ? "10256" : port.value);
  if (!number) return fail_at(port.place, "the health probe port must be a number up to 65535");
  config.shared_health_check_port = *number;
  config.shared_health_check_path = path.value;
  return others;
}

Result<void> read_global(kit::ini::Section section, CloudConfig& config) {
  DAVIT_TRY(section.entries, read_balancer_keys(section, config.load_balancers));
  Setting zone;
  Setting cluster_tag;
  DAVIT_TRY(const auto others, section.read({{"Region", &config.region},
                                             {"Zone", &zone},
                                             {"KubernetesClusterID", &config.cluster_id},
                                             {"KubernetesClusterTag", &cluster_tag},
                                             {"RouteTableID", &config.route_table_id},
                                             {"Profile", &config.profile},
                                             {"RoleARN", &config.role_arn},
                                             {"SourceARN", &config.source_arn},
                                             {"CAFile", &config.ca_file}}));
  for (const auto& entry : others) {
    if (kit::same_key(entry.key, "UseInstanceMetadata")) {
      DAVIT_TRY(config.use_instance_metadata, entry.as_switch());
    } else if (kit::same_key(entry.key, "DisableSecurityGroupIngress")) {
      DAVIT_TRY(const bool disabled, entry.as_switch());
      config.load_balancers.member_rules = !disabled;
    } else if (kit::same_key(entry.key, "NodeIPFamilies")) {
      DAVIT_CHECK(add_families(entry, config.ip_families));
    } else if (!is_unused_key(entry.key)) {
      config.warnings.push_back(entry.unknown_key_warning());
    }
  }
  if (config.region.is_set() && !is_region_name(config.region.value)) {
    return fail_at(config.region.place, "Region must be a name such as us-east-1");
  }
  if (zone.is_set() && !is_region_name(region_of_zone(zone.value))) {
    return fail_at(zone.place, "Zone must be a name such as us-east-1a");
  }
  if (!config.region.is_set()) config.region = {region_of_zone(zone.value), zone.place};
  if (!config.cluster_id.is_set()) config.cluster_id = cluster_tag;
  return ok();
}

Result<void> read_override(const kit::ini::Section& section, CloudConfig& config) {
  auto& [service, region, url, signing_region] = config.overrides.emplace_back();
  DAVIT_TRY(const auto others, section.read({{"Service", &service},
                                             {"Region", &region},
                                             {"URL", &url},
                                             {"SigningRegion", &signing_region}}));
  for (const auto& entry : others) {
    if (!is_unused_key(entry.key)) config.warnings.push_back(entry.unknown_key_warning());
  }
  for (auto* one : {&service, &region, &url, &signing_region}) one->value = text::trim(one->value);
  if (url.is_set()) DAVIT_CHECK(url.as_url());
  if (service.is_set() && url.is_set()) return ok();
  return fail_at(section.place, "a ServiceOverride needs a Service and a URL");
}

}  // namespace

bool is_region_name(std::string_view text) {
  return !text.empty() && text::is_digit(text.back()) && text.contains('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

Result<CloudConfig> CloudConfig::read(const std::filesystem::path& file) {
  DAVIT_TRY(const auto text, read_text_file(file));
  DAVIT_TRY(const auto sections, kit::ini::parse(text, file.string()));
  CloudConfig config;
  for (const auto& section : sections) {
    if (kit::same_key(section.name, "Global")) {
      DAVIT_CHECK(read_global(section, config));
    } else if (kit::same_key(section.name, "ServiceOverride")) {
      DAVIT_CHECK(read_override(section, config));
    } else {
      config.warnings.push_back(
          kit::unknown_name_warning(section.place, "section", section.name, true));
    }
  }
  return config;
}

}  // namespace davit::ec2
