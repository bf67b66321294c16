#include "settings.hpp"

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "../credentials/plan.hpp"
#include "../endpoints.hpp"
#include "sources.hpp"

namespace davit::ec2 {
namespace {

/// For AWS's tools, "fips-us-east-1" and "us-east-1-fips" ask for FIPS endpoints in "us-east-1".
Result<void> choose_region(const SettingSources& from, Config& config) {
  const auto region = first_set({from.file.region, from.variable("AWS_REGION"),
                                 from.variable("AWS_DEFAULT_REGION"), from.profile.get("region")});
  if (!region.is_set()) {
    return fail(Code::invalid_argument,
                "no region: set Region under [Global] in the cloud config, or AWS_REGION");
  }
  config.region = text::replace_all(text::replace_all(region.value, "fips-", ""), "-fips", "");
  config.use_fips |= config.region != region.value;
  if (is_region_name(config.region)) return ok();
  DAVIT_CHECK(kit::check_unquoted(region.value, region.place));
  return fail_at(region.place, "the region must be a name such as us-east-1");
}

/// `id` is the service's in AWS's SDKs, such as "Elastic Load Balancing v2".
Result<Endpoint> choose_endpoint(const SettingSources& from, std::string_view id,
                                 std::string_view region) {
  auto chosen = from.override_for(id, region);
  const auto service = text::replace_all(text::to_lower(id), " ", "_");
  if (!chosen.url.empty()) return chosen;
  DAVIT_TRY(const bool ignored, from.is_on("ignore_configured_endpoint_urls"));
  const auto url = first_set({from.variable("AWS_ENDPOINT_URL_" + text::to_upper(service)),
                              from.variable("AWS_ENDPOINT_URL"),
                              from.profile.get(fmt::format("services.{}.endpoint_url", service)),
                              from.profile.get("endpoint_url")});
  if (ignored || !url.is_set()) return chosen;
  DAVIT_TRY(chosen.url, url.as_url());
  return chosen;
}

Result<void> choose_endpoints(const SettingSources& from, Config& config) {
  DAVIT_TRY(config.ec2, choose_endpoint(from, "ec2", config.region));
  DAVIT_TRY(config.sts, choose_endpoint(from, "sts", config.region));
  // Older releases of upstream name it so.
  auto& elb = config.load_balancers.endpoint =
      from.override_for("elasticloadbalancing", config.region);
  if (elb.url.empty()) {
    DAVIT_TRY(elb, choose_endpoint(from, "Elastic Load Balancing v2", config.region));
  }
  const auto style = from.variable_or_key("sts_regional_endpoints");
  if (!style.is_set() || text::equal_ignoring_case(style.value, "regional")) return ok();
  if (!text::equal_ignoring_case(style.value, "legacy")) {
    return fail_at(style.place, "sts_regional_endpoints must be regional or legacy");
  }
  if (config.sts.url.empty()) config.sts = legacy_sts_endpoint(config);
  return ok();
}

IpFamilies ip_families_of(const std::vector<std::string>& names) {
  const bool ipv6_first = !names.empty() && names[0] == "ipv6";
  if (names.size() < 2) return ipv6_first ? IpFamilies::ipv6 : IpFamilies::ipv4;
  return ipv6_first ? IpFamilies::ipv6_then_ipv4 : IpFamilies::ipv4_then_ipv6;
}

std::filesystem::path choose_cache_directory(const Environment& environment) {
  const std::filesystem::path chosen = environment.get("XDG_CACHE_HOME");
  const std::filesystem::path home = environment.get("HOME");
  if (chosen.is_absolute()) return chosen / "davit/ec2";
  return home.is_absolute() ? home / ".cache/davit/ec2" : "";
}

/// Settings that lose to another, or do nothing alone, and that name another account or endpoint.
void warn_of_unused_settings(const SettingSources& from, kit::Warnings& warnings) {
  const auto warn = [&](const Setting& setting, std::string_view why) {
    if (setting.is_set()) warnings.push_back(kit::say_at(setting.place, "not used: {}", why));
  };
  if (const auto other = from.variable("AWS_DEFAULT_PROFILE"); other.value != from.profile.name) {
    warn(other, "AWS_PROFILE or the cloud config names another profile");
  }
  if (from.file.use_instance_metadata) {
    warn(first_set({from.variable("AWS_ACCESS_KEY_ID"), from.variable_or_key("role_arn"),
                    from.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
                    from.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")}),
         "the cloud config sets UseInstanceMetadata");
  } else if (!from.variable_or_key("web_identity_token_file").is_set()) {
    warn(from.variable("AWS_ROLE_ARN"), "AWS_WEB_IDENTITY_TOKEN_FILE is not set");
  }
  warn(from.variable("AWS_DATA_PATH"), "endpoints are never read from botocore's data files");
}

Result<Settings> combine_settings(const Context& context, SettingSources from,
                                  const http::TransportFactory& make_transport) {
  DAVIT_CHECK(from.read_shared_files());
  Settings settings{.warnings = from.file.warnings};
  warn_of_unused_settings(from, settings.warnings);
  auto& config = settings.config;
  DAVIT_TRY(config.use_fips, from.is_on("use_fips_endpoint"));
  DAVIT_TRY(config.use_dual_stack, from.is_on("use_dualstack_endpoint"));
  DAVIT_CHECK(choose_region(from, config));
  config.load_balancers = from.file.load_balancers;
  DAVIT_CHECK(choose_endpoints(from, config));
  config.cluster_id = from.file.cluster_id.value;
  config.route_table_id = from.file.route_table_id.value;
  config.ip_families = ip_families_of(from.file.ip_families);
  config.only_ip_families = !from.file.ip_families.empty();
  config.proxy = http::ProxyOptions::from(from.environment);
  config.cache_directory = choose_cache_directory(from.environment);
  const auto ca_file = first_set({from.file.ca_file, from.variable_or_key("ca_bundle")});
  if (ca_file.is_set()) {
    DAVIT_TRY(config.tls.ca_bundle, read_text_file(ca_file.value));
    config.tls.ca_file = ca_file.value;
  }
  DAVIT_TRY(auto completed, complete(config));
  DAVIT_TRY(settings.credentials,
            make_credential_chain(context, std::move(completed), std::move(from), make_transport));
  return settings;
}

}  // namespace

Result<Settings> load_settings(const Context& context, const std::filesystem::path& file,
                               const Environment& environment,
                               const http::TransportFactory& make_transport) {
  SettingSources from{.environment = environment};
  if (!file.empty()) {
    DAVIT_TRY(from.file, CloudConfig::read(file));
  }
  auto settings = combine_settings(context, from, make_transport);
  if (!settings) return fail(kit::with_warnings(settings.error(), from.file.warnings));
  return settings;
}

}  // namespace davit::ec2
