#include <algorithm>

#include <davit/core/text.hpp>

#include "keystone.hpp"

namespace davit::openstack {
namespace {

struct CatalogEntry {
  std::string region;
  std::string region_name;
  std::string url;

  [[nodiscard]] bool is_in(const std::string& wanted) const {
    return region == wanted || region_name == wanted;
  }
};

/// With what the configuration says of all services filled in.
EndpointChoice choice_for(const Config& config, Service service) {
  const auto found = config.endpoints.find(std::string(service_name(service)));
  auto choice = found == config.endpoints.end() ? EndpointChoice() : found->second;
  if (choice.interfaces.empty()) {
    choice.interfaces = config.fallback_interfaces;
    choice.interfaces.insert(choice.interfaces.begin(), config.interface);
  }
  if (choice.region.empty()) choice.region = config.region;
  return choice;
}

/// Of every region, the best first.
std::vector<CatalogEntry> entries_for(json::View catalog, Service service,
                                      const EndpointChoice& choice) {
  std::vector<std::string_view> types;
  if (!choice.service_type.empty()) types.emplace_back(choice.service_type);
  for (const auto& type : service_types) {
    if (type.service == service && choice.service_type.empty()) types.push_back(type.name);
  }
  std::vector<CatalogEntry> entries;
  for (const auto type : types) {
    for (const auto& interface : choice.interfaces) {
      for (const auto listed : catalog.items()) {
        if (listed["type"].as_string() != type) continue;
        if (!choice.service_name.empty() && listed["name"].text() != choice.service_name) continue;
        for (const auto endpoint : listed["endpoints"].items()) {
          if (endpoint["interface"].as_string() != interface) continue;
          const auto name = endpoint["region"].text();
          entries.push_back(
              {.region = std::string(endpoint["region_id"].as_string().value_or(name)),
               .region_name = name,
               .url = endpoint["url"].text()});
        }
      }
    }
  }
  return entries;
}

Result<void> choose_region(const Config& config, json::View catalog,
                           const std::string& earlier_region, Token& token) {
  const auto choice = choice_for(config, Service::compute);
  auto& region = token.scope.region;
  region = choice.region;
  std::vector<std::string> regions;
  for (const auto& entry : entries_for(catalog, Service::compute, choice)) {
    if (!region.empty() && entry.is_in(region)) return ok();
    if (std::ranges::count(regions, entry.region) == 0) regions.push_back(entry.region);
  }
  if (!choice.url.empty() && (!region.empty() || regions.empty())) return ok();
  const auto interfaces = text::join(choice.interfaces, " or ");
  if (regions.empty()) {
    return fail(Code::failed_precondition, "the catalog has no {} compute endpoint", interfaces);
  }
  const auto known = text::join(regions, ", ");
  if (!region.empty()) {
    return fail(Code::failed_precondition,
                "the catalog has no {} compute endpoint in region '{}'; its regions are: {}",
                interfaces, region, known);
  }
  // Other clients take the first too. Keystone promises no order, so a renewal keeps the choice.
  const bool keep = std::ranges::count(regions, earlier_region) > 0;
  region = keep ? earlier_region : regions.front();
  if (regions.size() > 1) {
    token.warning =
        fmt::format("no region is set, so '{}' is used; set region to one of: {}", region, known);
  }
  return ok();
}

bool is_version_segment(const std::string& segment) {
  return segment.size() > 1 && segment[0] == 'v' &&
         segment.find_first_not_of("0123456789.", 1) == std::string::npos;
}

std::string with_api_version(Service service, std::string_view endpoint,
                             const std::string& project) {
  const auto encoded_project = http::percent_encode(project);
  auto url = text::replace_all(without_final_slashes(endpoint), "%(project_id)s", encoded_project);
  if (service == Service::volume) {
    // The older names of Cinder may lead to its older versions, beside which it serves the third.
    for (const std::string version : {"/v1/", "/v2/"}) {
      url = text::replace_all(url, version + encoded_project, "/v3/" + encoded_project);
    }
  }
  const auto parsed = http::Url::parse(url);
  if (parsed && std::ranges::any_of(parsed->segments, is_version_segment)) return url;
  if (service == Service::volume) return url + "/v3/" + encoded_project;
  if (service == Service::image) return url + "/v2";
  if (service == Service::key_manager) return url + "/v1";
  return url + (service == Service::compute ? "/v2.1" : "/v2.0");
}

}  // namespace

Result<void> choose_endpoints(const Config& config, json::View catalog,
                              const std::string& earlier_region, Token& token) {
  DAVIT_CHECK(choose_region(config, catalog, earlier_region, token));
  for (const auto service : catalog_services) {
    const auto choice = choice_for(config, service);
    auto url = choice.url;
    for (const auto& entry : entries_for(catalog, service, choice)) {
      const bool fits = choice.region.empty()
                            ? entry.is_in(token.scope.region) || entry.region.empty()
                            : entry.is_in(choice.region);
      if (url.empty() && fits) url = entry.url;
    }
    if (!url.empty() || service == Service::compute) {
      token.endpoints[service] = with_api_version(service, url, token.scope.project);
    }
  }
  return ok();
}

}  // namespace davit::openstack
