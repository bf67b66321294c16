#include <array>

#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "settings.hpp"

namespace davit::openstack::configuration {
namespace {

using Field = EndpointKey::Field;

/// Each follows a service's type: "network_endpoint_override".
constexpr auto endpoint_suffixes = std::to_array<std::pair<std::string_view, Field>>({
    {"endpoint_override", Field::url},
    {"endpoint", Field::url},
    {"interface", Field::interfaces},
    {"endpoint_type", Field::interfaces},
    {"region_name", Field::region},
    {"service_type", Field::service_type},
    {"service_name", Field::service_name},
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

Result<void> set_field(Field field, const Setting& setting, const std::string& region,
                       EndpointChoice& choice) {
  switch (field) {
    case Field::url:
      choice.url = text::replace_all(setting.value, "{region_name}", region);
      if (http::Url::parse(text::replace_all(choice.url, "%(project_id)s", "0"))) break;
      return fail_at(setting.place, "an endpoint must be a URL such as https://example.com:9696");
    case Field::interfaces: {
      DAVIT_TRY(choice.interfaces, read_interfaces(setting, "an interface"));
      break;
    }
    case Field::region:
      choice.region = setting.value;
      break;
    case Field::service_type:
      choice.service_type = setting.value;
      break;
    case Field::service_name:
      choice.service_name = setting.value;
      break;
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
              read_interfaces(settings.values.at(Key::interface), settings.name(Key::interface)));
    config.interface = interfaces.front();
    config.fallback_interfaces.assign(interfaces.begin() + 1, interfaces.end());
  }
  for (const auto& [key, setting] : settings.endpoints) {
    auto& choice = config.endpoints[std::string(service_name(key.service))];
    DAVIT_CHECK(set_field(key.field, setting, config.region, choice));
  }
  return ok();
}

}  // namespace davit::openstack::configuration
