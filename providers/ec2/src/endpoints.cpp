#include "endpoints.hpp"

#include <array>

#include <davit/http/url.hpp>

namespace davit::ec2 {
namespace {

std::string_view domain_of_partition(std::string_view region) {
  static constexpr auto by_prefix = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"cn-", "amazonaws.com.cn"},
      {"eu-isoe-", "cloud.adc-e.uk"},
      {"eusc-", "amazonaws.eu"},
      {"us-iso-", "c2s.ic.gov"},
      {"us-isob-", "sc2s.sgov.gov"},
      {"us-isof-", "csp.hci.ic.gov"},
  });
  for (const auto& [prefix, domain] : by_prefix) {
    if (region.starts_with(prefix)) return domain;
  }
  return "amazonaws.com";
}

Result<void> complete_endpoint(Endpoint& endpoint, std::string_view service,
                               const std::string& region) {
  if (endpoint.signing_region.empty()) endpoint.signing_region = region;
  if (endpoint.url.empty()) {
    endpoint.url = fmt::format("https://{}.{}.{}", service, region, domain_of_partition(region));
  }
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

}  // namespace

Result<Config> complete(Config config) {
  // It becomes part of a host name. The value is not shown, in case it is a misplaced secret.
  if (config.region.empty() || config.region.find_first_not_of(
                                   "abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    return fail(Code::invalid_argument, "the region must be a name such as us-east-1");
  }
  DAVIT_CHECK(complete_endpoint(config.ec2, "ec2", config.region));
  DAVIT_CHECK(complete_endpoint(config.sts, "sts", config.region));
  return config;
}

}  // namespace davit::ec2
