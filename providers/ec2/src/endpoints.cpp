#include "endpoints.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

namespace davit::ec2 {
namespace {

struct Partition {
  std::string_view region_prefix;
  std::string_view domain;
  std::string_view dual_stack_domain;
};

const Partition& partition_of(std::string_view region) {
  static constexpr auto partitions = std::to_array<Partition>({
      {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
      {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
      {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
      {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
      {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
      {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
      {"", "amazonaws.com", "api.aws"},
  });
  return *std::ranges::find_if(
      partitions, [&](const Partition& one) { return region.starts_with(one.region_prefix); });
}

std::string regional_url(std::string_view service, const Config& config) {
  const auto& partition = partition_of(config.region);
  // GovCloud's ordinary endpoints are its FIPS ones.
  const bool named_fips =
      config.use_fips && (config.use_dual_stack || !config.region.starts_with("us-gov-"));
  return fmt::format("https://{}{}.{}.{}", service, named_fips ? "-fips" : "", config.region,
                     config.use_dual_stack ? partition.dual_stack_domain : partition.domain);
}

Result<void> complete_endpoint(Endpoint& endpoint, std::string_view service, const Config& config) {
  if (endpoint.signing_region.empty()) endpoint.signing_region = config.region;
  if (endpoint.url.empty()) endpoint.url = regional_url(service, config);
  if (const auto url = http::Url::parse(endpoint.url); !url) {
    return fail(url.error().within(fmt::format("the {} endpoint", service)));
  }
  if (endpoint.url.find_first_of("@?#") != std::string::npos) {
    return fail(Code::invalid_argument, "the {} endpoint {} must have no user, query or fragment",
                service, http::printable_url(endpoint.url));
  }
  if (endpoint.url.find('/', endpoint.url.find("://") + 3) == std::string::npos) {
    endpoint.url += '/';
  }
  return ok();
}

bool is_host_of_aws(const std::string& url, std::string_view region) {
  const auto host = text::to_lower(http::Url::parse(url).value_or(http::Url()).host);
  const auto& partition = partition_of(region);
  return host.ends_with(fmt::format(".{}", partition.domain)) ||
         host.ends_with(fmt::format(".{}", partition.dual_stack_domain));
}

}  // namespace

Result<Config> complete(Config config) {
  // It becomes part of a host name. The value is not shown, in case it is a misplaced secret.
  if (config.region.empty() || config.region.find_first_not_of(
                                   "abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    return fail(Code::invalid_argument, "the region must be a name such as us-east-1");
  }
  DAVIT_CHECK(complete_endpoint(config.ec2, "ec2", config));
  DAVIT_CHECK(complete_endpoint(config.sts, "sts", config));
  // Whoever names an emulator for EC2 does not mean to reach AWS.
  auto& elb = config.load_balancers.endpoint;
  if (elb.url.empty() && !is_host_of_aws(config.ec2.url, config.region)) elb = config.ec2;
  DAVIT_CHECK(complete_endpoint(elb, "elasticloadbalancing", config));
  return config;
}

Endpoint legacy_sts_endpoint(const Config& config) {
  static constexpr auto regions = std::to_array<std::string_view>(
      {"ap-northeast-1", "ap-south-1", "ap-southeast-1", "ap-southeast-2", "ca-central-1",
       "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "sa-east-1",
       "us-east-1", "us-east-2", "us-west-1", "us-west-2"});
  if (config.use_fips || config.use_dual_stack || std::ranges::count(regions, config.region) == 0) {
    return {};
  }
  return {.url = "https://sts.amazonaws.com", .signing_region = "us-east-1"};
}

}  // namespace davit::ec2
