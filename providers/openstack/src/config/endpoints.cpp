#include <array>

#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "settings.hpp"

namespace davit::openstack::configuration {
namespace {

/// Each follows a service's type, as in "network_endpoint_override", and means the second.
constexpr auto endpoint_suffixes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"endpoint_override", "endpoint"},
    {"endpoint", "endpoint"},
    {"interface", "interface"},
    {"endpoint_type", "interface"},
    {"region_name", "region_name"},
    {"service_type", "service_type"},
    {"service_name", "service_name"},
});

/// `setting` holds one or more, with commas between them.
Result<std::vector<std::string>> read_interfaces(const Setting& setting, std::string_view key) {
  std::vector<std::string> interfaces;
  for (const auto piece : text::split(setting.value, ',')) {
    auto name = text::to_lower(text::trim(piece));
    if (name.ends_with("url")) name.resize(name.size() - 3);
    if (name != "public" && name != "internal" && name != "admin") {
      return fail_at(setting.place, "{} must be public, internal or admin", key);
    }
    interfaces.push_back(std::move(name));
  }
  return interfaces;
}

Result<std::string> read_endpoint_url(const Setting& setting, std::string_view region) {
  auto url = text::replace_all(setting.value, "{region_name}", region);
  if (http::Url::parse(text::replace_all(url, "%(project_id)s", "0"))) return url;
  return fail_at(setting.place, "an endpoint must be a URL such as https://example.com:9696");
}

Result<void> apply_endpoint_key(std::string_view field, const Setting& setting,
                                std::string_view region, EndpointChoice& choice) {
  if (field == "region_name") choice.region = setting.value;
  if (field == "service_type") choice.service_type = setting.value;
  if (field == "service_name") choice.service_name = setting.value;
  if (field == "interface") {
    DAVIT_TRY(choice.interfaces, read_interfaces(setting, "an interface"));
  } else if (field == "endpoint") {
    DAVIT_TRY(choice.url, read_endpoint_url(setting, region));
  }
  return ok();
}

}  // namespace

std::optional<EndpointKey> endpoint_key_named(std::string_view name) {
  for (const auto& type : service_types) {
    for (const auto& [suffix, field] : endpoint_suffixes) {
      if (kit::same_key(name, fmt::format("{}_{}", type.name, suffix))) {
        return EndpointKey{type.service, field};
      }
    }
  }
  return std::nullopt;
}

Result<void> apply_endpoints(const Settings& settings, Config& config) {
  if (settings.has(Key::interface)) {
    DAVIT_TRY(const auto interfaces,
              read_interfaces(settings.at(Key::interface), settings.name(Key::interface)));
    config.interface = interfaces.front();
    config.fallback_interfaces.assign(interfaces.begin() + 1, interfaces.end());
  }
  for (const auto& [key, setting] : settings.endpoints) {
    const auto [service, field] = key;
    auto& choice = config.endpoints[std::string(service_name(service))];
    auto applied = apply_endpoint_key(field, setting, config.region, choice);
    if (applied) continue;
    if (!is_only_for_load_balancers(service)) return applied;
    config.load_balancer.fault = applied.error().message;
  }
  return ok();
}

}  // namespace davit::openstack::configuration
