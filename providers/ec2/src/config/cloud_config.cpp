#include "cloud_config.hpp"

#include <algorithm>
#include <array>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/ini.hpp>

namespace davit::ec2 {
namespace {

using kit::fail_at;
using kit::same_key;
using kit::ini::Entry;

constexpr auto section_names = std::to_array<std::string_view>({"Global", "ServiceOverride"});
constexpr auto global_keys = std::to_array<std::string_view>(
    {"Region", "Zone", "KubernetesClusterID", "KubernetesClusterTag", "NodeIPFamilies", "Profile",
     "CAFile", "UseInstanceMetadata", "RoleARN", "SourceARN"});
constexpr auto override_keys =
    std::to_array<std::string_view>({"Service", "Region", "URL", "SigningRegion"});

/// Those that only load balancers, routes and topology labels read, and that a file in use may well
/// hold.
constexpr auto unused_keys = std::to_array<std::string_view>(
    {"VPC", "SubnetID", "RouteTableID", "DisableSecurityGroupIngress", "ElbSecurityGroup",
     "DisableStrictZoneCheck", "NLBSecurityGroupMode", "SigningMethod", "SigningName",
     "ClusterServiceLoadBalancerHealthProbeMode", "ClusterServiceSharedLoadBalancerHealthProbePort",
     "ClusterServiceSharedLoadBalancerHealthProbePath", "SupportedTopologyInstanceTypePattern"});

bool is_among(std::string_view key, std::span<const std::string_view> known) {
  return std::ranges::any_of(known, [&](std::string_view one) { return same_key(key, one); });
}

/// "us-west-2" of "us-west-2a" and of "us-west-2-lax-1a".
std::string region_of_zone(std::string_view zone) {
  constexpr std::string_view digits = "0123456789";
  return std::string(zone.substr(0, zone.find_first_not_of(digits, zone.find_first_of(digits))));
}

class CloudConfigReader {
 public:
  Result<CloudConfig> read(const std::vector<kit::ini::Section>& sections) {
    for (const auto& section : sections) {
      if (same_key(section.name, "Global")) {
        for (const auto& entry : section.entries) DAVIT_CHECK(read_global(entry));
      } else if (same_key(section.name, "ServiceOverride")) {
        DAVIT_CHECK(read_override(section));
      } else {
        config_.warnings.push_back(
            kit::unknown_name_warning(section.place, "section", section.name, section_names, true));
      }
    }
    if (config_.region.empty()) config_.region = zone_region_;
    if (config_.cluster_id.empty()) config_.cluster_id = legacy_cluster_id_;
    if (families_.size() == 2) {
      config_.ip_families =
          families_[0] == "ipv4" ? IpFamilies::ipv4_then_ipv6 : IpFamilies::ipv6_then_ipv4;
    } else if (!families_.empty()) {
      config_.ip_families = families_[0] == "ipv4" ? IpFamilies::ipv4 : IpFamilies::ipv6;
    }
    return std::move(config_);
  }

 private:
  bool is_known(const Entry& entry, std::span<const std::string_view> known) {
    if (is_among(entry.key, known)) return true;
    if (!is_among(entry.key, unused_keys)) {
      config_.warnings.push_back(
          kit::unknown_name_warning(entry.place, "key", entry.key, known, entry.has_value()));
    }
    return false;
  }

  Result<void> read_global(const Entry& entry) {
    if (!is_known(entry, global_keys)) return ok();
    DAVIT_TRY(const auto value, entry.value);
    const auto is = [&](std::string_view key) { return same_key(entry.key, key); };
    if (is("UseInstanceMetadata")) {
      const auto on = entry.bare ? true : kit::parse_switch(value);
      if (!on) return fail_at(entry.place, "UseInstanceMetadata must be true or false");
      config_.use_instance_metadata = *on;
    }
    if (value.empty()) return ok();
    if (is("Region") && !is_region_name(value)) {
      return fail_at(entry.place, "Region must be a name such as us-east-1");
    }
    if (is("Zone") && !is_region_name(region_of_zone(value))) {
      return fail_at(entry.place, "Zone must be a name such as us-east-1a");
    }
    if (is("Region")) config_.region = value;
    if (is("Zone")) zone_region_ = region_of_zone(value);
    if (is("KubernetesClusterID")) config_.cluster_id = value;
    if (is("KubernetesClusterTag")) legacy_cluster_id_ = value;
    if (is("Profile")) config_.profile = {value, entry.place};
    if (is("RoleARN")) config_.role_arn = {value, entry.place};
    if (is("SourceARN")) config_.source_arn = value;
    if (is("CAFile")) config_.ca_file = value;
    if (is("NodeIPFamilies")) return read_families(value, entry.place);
    return ok();
  }

  Result<void> read_families(std::string_view value, const kit::Place& place) {
    for (const auto piece : text::split(value, ',')) {
      auto family = text::to_lower(text::trim(piece));
      if (family != "ipv4" && family != "ipv6") {
        return fail_at(place, "NodeIPFamilies must be ipv4 or ipv6");
      }
      if (std::ranges::count(families_, family) == 0) families_.push_back(std::move(family));
    }
    return ok();
  }

  Result<void> read_override(const kit::ini::Section& section) {
    CloudConfig::Override read;
    for (const auto& entry : section.entries) {
      if (!is_known(entry, override_keys)) continue;
      DAVIT_TRY(const auto value, entry.value);
      if (same_key(entry.key, "Service")) read.service = text::to_lower(text::trim(value));
      if (same_key(entry.key, "Region")) read.region = text::trim(value);
      if (same_key(entry.key, "SigningRegion")) read.endpoint.signing_region = text::trim(value);
      if (!same_key(entry.key, "URL")) continue;
      read.endpoint.url = text::trim(value);
      const auto url = http::Url::parse(read.endpoint.url);
      if (!url) return fail_at(entry.place, "{}", url.error().message);
    }
    if (read.service.empty() || read.endpoint.url.empty()) {
      return kit::fail_at(section.place, "a ServiceOverride needs a Service and a URL");
    }
    config_.overrides.push_back(std::move(read));
    return ok();
  }

  CloudConfig config_;
  std::string zone_region_;
  std::string legacy_cluster_id_;
  std::vector<std::string> families_;
};

}  // namespace

bool is_region_name(std::string_view text) {
  return !text.empty() && text::is_digit(text.back()) && text.contains('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

Result<CloudConfig> CloudConfig::read(const std::filesystem::path& file) {
  DAVIT_TRY(const auto text, read_text_file(file));
  DAVIT_TRY(const auto sections, kit::ini::parse(text, file.string()));
  return CloudConfigReader().read(sections);
}

}  // namespace davit::ec2
