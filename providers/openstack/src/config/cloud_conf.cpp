#include <davit/core/text.hpp>
#include <davit/kit/ini.hpp>

#include "../balancer/settings.hpp"
#include "settings.hpp"

namespace davit::openstack::configuration {
namespace {

namespace ini = kit::ini;
using kit::same_key;

Result<void> read_global(const ini::Entry& entry, Settings& settings, Warnings& warnings) {
  const auto key = key_named(entry.key);
  if (!key) {
    const bool misplaced =
        kit::is_among(entry.key, {"public-network-name", "internal-network-name",
                                  "address-sort-order", "ipv6-support-disabled"});
    warnings.push_back(
        misplaced ? say_at(entry.place, "{} is ignored; it belongs in [Networking]", entry.key)
                  : entry.unknown_key_warning());
    return ok();
  }
  DAVIT_TRY(auto value, entry.value);
  if (entry.bare) {
    if (key != Key::use_clouds && key != Key::insecure) {
      return fail_at(entry.place, "{} needs '=' and a value", settings.name(*key));
    }
    value = "true";
  }
  if (entry.ends_at_comment && is_secret(*key)) {
    warnings.push_back(say_at(entry.place,
                              "{} ends at a comment; put it in double quotes to show where it ends",
                              settings.name(*key)));
  }
  settings.set(*key, {std::move(value), entry.place}, warnings);
  return ok();
}

Result<void> add_network(const ini::Entry& entry, std::vector<std::string>& networks) {
  DAVIT_TRY(auto name, entry.value);
  if (entry.bare) networks.clear();
  if (!name.empty()) networks.push_back(std::move(name));
  return ok();
}

Result<std::vector<Cidr>> read_sort_order(const ini::Entry& entry, Warnings& warnings) {
  DAVIT_TRY(const auto list, entry.value);
  std::vector<Cidr> order;
  int position = 0;
  for (const auto piece : text::split(list, ',')) {
    ++position;
    const auto text = text::trim(piece);
    if (const auto cidr = Cidr::parse(text)) {
      order.push_back(*cidr);
    } else if (!text.empty()) {
      warnings.push_back(
          say_at(entry.place, "item {} of address-sort-order is no CIDR and is ignored", position));
    }
  }
  return order;
}

Result<void> read_networking(const ini::Entry& entry, Networking& networking, Warnings& warnings) {
  if (same_key(entry.key, "public-network-name")) {
    return add_network(entry, networking.public_networks);
  }
  if (same_key(entry.key, "internal-network-name")) {
    return add_network(entry, networking.internal_networks);
  }
  if (same_key(entry.key, "address-sort-order")) {
    DAVIT_TRY(networking.address_sort_order, read_sort_order(entry, warnings));
  } else if (same_key(entry.key, "ipv6-support-disabled")) {
    DAVIT_TRY(networking.ipv6_disabled, entry.as_switch());
  } else {
    warnings.push_back(entry.unknown_key_warning());
  }
  return ok();
}

Result<void> read_route_section(const ini::Section& section, Settings& settings,
                                Warnings& warnings) {
  DAVIT_TRY(const auto others, section.read({{"router-id", &settings.router_id}}));
  for (const auto& entry : others) warnings.push_back(entry.unknown_key_warning());
  return ok();
}

Result<void> read_section(const ini::Section& section, Settings& settings, Warnings& warnings) {
  if (same_key(section.name, "Route")) return read_route_section(section, settings, warnings);
  if (kit::is_among(section.name, {"LoadBalancer", "LoadBalancerClass"})) {
    balancer::read_config_section(section, settings.load_balancer, warnings);
    return ok();
  }
  // These configure other parts of cloud-provider-openstack.
  if (kit::is_among(section.name, {"Metadata", "BlockStorage", "KeyManager", "Instances"}))
    return ok();
  const bool is_global = same_key(section.name, "Global");
  if (!is_global && !same_key(section.name, "Networking")) {
    warnings.push_back(kit::unknown_name_warning(section.place, "section", section.name, true));
    return ok();
  }
  if (!section.subsection.empty()) {
    warnings.push_back(say_at(section.place, "a named [{}] section is ignored", section.name));
    return ok();
  }
  for (const auto& entry : section.entries) {
    DAVIT_CHECK(is_global ? read_global(entry, settings, warnings)
                          : read_networking(entry, settings.networking, warnings));
  }
  return ok();
}

Result<void> fill_from_clouds_yaml(Settings& settings, Load& load) {
  const CloudChoice choice{.file = settings.get_path(Key::clouds_file, load.environment),
                           .cloud = settings.get(Key::cloud),
                           .region = settings.get(Key::region_name)};
  auto cloud = read_clouds_yaml(choice, load);
  if (!cloud) return fail(cloud.error().within(settings.place(Key::use_clouds).to_string()));
  // A secret in cloud.conf decides how to log in, so another kind must not contradict it.
  const auto holds_secret = [](const auto& entry) { return is_secret(entry.first); };
  if (settings.has_secret()) {
    std::erase_if(cloud->values, holds_secret);
    cloud->values.erase(Key::auth_type);
  }
  settings.fill_from(*cloud);
  return ok();
}

}  // namespace

Result<Settings> read_cloud_conf(std::string_view text, const std::string& source, Load& load) {
  DAVIT_TRY(const auto sections, ini::parse(text, source));
  Settings settings{.format = Format::cloud_conf, .origin = {source}};
  for (const auto& section : sections) DAVIT_CHECK(read_section(section, settings, load.warnings));

  DAVIT_TRY(const bool use_clouds, settings.get_switch(Key::use_clouds));
  if (use_clouds) {
    DAVIT_CHECK(fill_from_clouds_yaml(settings, load));
  } else if (settings.has(Key::clouds_file)) {
    load.warnings.push_back(
        say_at(settings.place(Key::clouds_file), "clouds-file is ignored without use-clouds=true"));
  }
  return settings;
}

}  // namespace davit::openstack::configuration
