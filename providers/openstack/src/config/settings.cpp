#include "settings.hpp"

#include <algorithm>
#include <array>

#include <boost/describe/enum_to_string.hpp>

#include <davit/core/text.hpp>

namespace davit::openstack::configuration {
namespace {

using Spellings = std::vector<std::pair<Key, std::string_view>>;

/// Those that differ from clouds.yaml's by more than '-' for '_'.
Spellings cloud_conf_spellings() {
  return {{Key::project_id, "tenant-id"},
          {Key::project_name, "tenant-name"},
          {Key::project_domain_id, "tenant-domain-id"},
          {Key::project_domain_name, "tenant-domain-name"},
          {Key::region_name, "region"},
          {Key::interface, "os-endpoint-type"},
          {Key::cacert, "ca-file"},
          {Key::cert, "cert-file"},
          {Key::key, "key-file"},
          {Key::insecure, "tls-insecure"}};
}

/// A key's usual spelling comes before its older ones.
Spellings clouds_yaml_spellings() {
  Spellings all{{Key::auth_type, "auth_plugin"},
                {Key::user_id, "userid"},
                {Key::username, "user_name"},
                {Key::token, "auth_token"},
                {Key::project_id, "tenant_id"},
                {Key::project_name, "tenant_name"},
                {Key::default_domain, "default_domain_id"},
                {Key::interface, "endpoint_type"}};
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Key>>(
      [&](auto usual) { all.emplace(all.begin(), usual.value, usual.name); });
  return all;
}

std::string variable_name(std::string_view key) { return "OS_" + text::to_upper(key); }

}  // namespace

bool is_secret(Key key) {
  return key == Key::password || key == Key::token || key == Key::application_credential_secret ||
         key == Key::trustee_password;
}

std::optional<Key> key_named(std::string_view name) {
  for (const auto& spellings : {clouds_yaml_spellings(), cloud_conf_spellings()}) {
    for (const auto& [key, spelling] : spellings) {
      if (kit::same_key(name, spelling)) return key;
    }
  }
  return std::nullopt;
}

std::string Settings::name(Key key) const {
  const auto* usual = boost::describe::enum_to_string(key, "");
  if (format == Format::variables) return variable_name(usual);
  if (format == Format::clouds_yaml) return usual;
  for (const auto& [spelled, spelling] : cloud_conf_spellings()) {
    if (spelled == key) return std::string(spelling);
  }
  return text::replace_all(usual, "_", "-");
}

std::filesystem::path Settings::get_path(Key key, const Environment& environment) const {
  const auto text = get(key);
  const auto home = environment.get("HOME");
  if (text.starts_with("~/") && !home.empty()) return std::filesystem::path(home) / text.substr(2);
  if (text.empty() || place(key).line == 0) return text;
  auto beside = std::filesystem::path(place(key).source).parent_path() / text;
  std::error_code ignored;
  if (exists(beside, ignored)) return beside;
  return text;
}

void Settings::set(Key key, Setting setting, Warnings& warnings) {
  if (has(key) && get(key) != setting.value) {
    warnings.push_back(
        say_at(setting.place, "{} replaces the value on line {}", name(key), place(key).line));
  }
  values.erase(key);
  if (!setting.value.empty()) values.emplace(key, std::move(setting));
}

void Settings::fill_from(const Settings& weaker) {
  values.insert(weaker.values.begin(), weaker.values.end());
  endpoints.insert(weaker.endpoints.begin(), weaker.endpoints.end());
}

void Settings::overlay(const Settings& outer, Warnings& warnings) {
  constexpr std::array staying{
      Key::project_id,        Key::project_name,        Key::domain_id,
      Key::domain_name,       Key::user_domain_id,      Key::user_domain_name,
      Key::project_domain_id, Key::project_domain_name, Key::token};
  for (const auto& [key, setting] : outer.values) {
    const bool stays = has(key) && std::ranges::count(staying, key) > 0;
    if (has(key) && get(key) != setting.value) {
      warnings.push_back(say_at(setting.place, "{} {} of {}", stays ? "is ignored for" : "replaces",
                                name(key), place(key).to_string()));
    }
    if (!stays) values[key] = setting;
  }
  for (const auto& [key, setting] : outer.endpoints) endpoints[key] = setting;
}

bool Settings::has_secret() const {
  return std::ranges::any_of(values, [](const auto& entry) { return is_secret(entry.first); });
}

Settings read_variables(const Environment& environment) {
  Settings settings{.format = Format::variables, .origin = {"the environment"}};
  for (const auto& [key, spelling] : clouds_yaml_spellings()) {
    if (key >= Key::trustee_id) continue;
    const auto name = variable_name(spelling);
    auto value = environment.get(name);
    // Left by sourcing an openrc file that has Windows line ends.
    if (value.ends_with('\r')) value.pop_back();
    if (!value.empty()) settings.values.emplace(key, Setting{std::move(value), {name}});
  }
  for (const auto& [name, value] : environment.variables) {
    const auto key = name.starts_with("OS_") ? endpoint_key_named(name.substr(3)) : std::nullopt;
    if (key && !value.empty()) settings.endpoints[*key] = {std::string(text::trim(value)), {name}};
  }
  return settings;
}

}  // namespace davit::openstack::configuration
