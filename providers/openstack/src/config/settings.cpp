#include "settings.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>

namespace davit::openstack::configuration {
namespace {

struct Spelling {
  Key key;
  /// Also the variable's name, in upper case after "OS_".
  std::string_view clouds_yaml;
  std::string_view cloud_conf;
};

/// A key's usual spelling comes before its older ones.
constexpr auto spellings = std::to_array<Spelling>({
    {Key::auth_url, "auth_url", "auth-url"},
    {Key::auth_type, "auth_type", ""},
    {Key::auth_type, "auth_plugin", ""},
    {Key::user_id, "user_id", "user-id"},
    {Key::user_id, "userid", ""},
    {Key::user_name, "username", "username"},
    {Key::user_name, "user_name", ""},
    {Key::password, "password", "password"},
    {Key::token, "token", "token"},
    {Key::token, "auth_token", ""},
    {Key::project_id, "project_id", "tenant-id"},
    {Key::project_id, "tenant_id", ""},
    {Key::project_name, "project_name", "tenant-name"},
    {Key::project_name, "tenant_name", ""},
    {Key::domain_id, "domain_id", "domain-id"},
    {Key::domain_name, "domain_name", "domain-name"},
    {Key::default_domain, "default_domain", ""},
    {Key::default_domain, "default_domain_id", ""},
    {Key::default_domain_name, "default_domain_name", ""},
    {Key::user_domain_id, "user_domain_id", "user-domain-id"},
    {Key::user_domain_name, "user_domain_name", "user-domain-name"},
    {Key::project_domain_id, "project_domain_id", "tenant-domain-id"},
    {Key::project_domain_name, "project_domain_name", "tenant-domain-name"},
    {Key::credential_id, "application_credential_id", "application-credential-id"},
    {Key::credential_name, "application_credential_name", "application-credential-name"},
    {Key::credential_secret, "application_credential_secret", "application-credential-secret"},
    {Key::trust_id, "trust_id", "trust-id"},
    {Key::trustee_id, "", "trustee-id"},
    {Key::trustee_password, "", "trustee-password"},
    {Key::system_scope, "system_scope", ""},
    {Key::passcode, "passcode", ""},
    {Key::service_provider, "service_provider", ""},
    {Key::endpoint, "endpoint", ""},
    {Key::region, "region_name", "region"},
    {Key::interface, "interface", "os-endpoint-type"},
    {Key::interface, "endpoint_type", ""},
    {Key::ca_file, "cacert", "ca-file"},
    {Key::certificate_file, "cert", "cert-file"},
    {Key::key_file, "key", "key-file"},
    {Key::insecure, "insecure", "tls-insecure"},
    {Key::use_clouds, "", "use-clouds"},
    {Key::clouds_file, "", "clouds-file"},
    {Key::cloud, "", "cloud"},
    {Key::profile, "profile", ""},
});

std::string variable_name(std::string_view key) { return "OS_" + text::to_upper(key); }

}  // namespace

bool is_secret(Key key) {
  return key == Key::password || key == Key::token || key == Key::credential_secret ||
         key == Key::trustee_password;
}

std::optional<Key> key_named(std::string_view name) {
  for (const auto& spelling : spellings) {
    for (const auto known : {spelling.clouds_yaml, spelling.cloud_conf}) {
      if (!known.empty() && kit::same_key(name, known)) return spelling.key;
    }
  }
  return std::nullopt;
}

std::vector<std::string_view> key_names(Format format) {
  std::vector<std::string_view> names;
  for (const auto& spelling : spellings) {
    const auto name = format == Format::cloud_conf ? spelling.cloud_conf : spelling.clouds_yaml;
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

std::string Settings::get(Key key) const { return has(key) ? values.at(key).value : std::string(); }

const Place& Settings::place(Key key) const { return has(key) ? values.at(key).place : origin; }

std::string Settings::name(Key key) const {
  const auto& spelling = *std::ranges::find(spellings, key, &Spelling::key);
  if (format == Format::variables) return variable_name(spelling.clouds_yaml);
  const bool as_in_cloud_conf = spelling.clouds_yaml.empty() ||
                                (format == Format::cloud_conf && !spelling.cloud_conf.empty());
  return std::string(as_in_cloud_conf ? spelling.cloud_conf : spelling.clouds_yaml);
}

Result<bool> Settings::get_switch(Key key) const {
  if (!has(key)) return false;
  if (const auto value = kit::parse_switch(get(key))) return *value;
  return fail_at(place(key), "{} must be true or false", name(key));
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
  for (const auto& spelling : spellings) {
    if (spelling.clouds_yaml.empty()) continue;
    const auto name = variable_name(spelling.clouds_yaml);
    auto value = environment.get(name);
    // Left by sourcing an openrc file that has Windows line ends.
    if (value.ends_with('\r')) value.pop_back();
    if (!value.empty()) settings.values.emplace(spelling.key, Setting{std::move(value), {name}});
  }
  for (const auto& [name, value] : environment.variables) {
    const auto key = name.starts_with("OS_") ? endpoint_key_named(name.substr(3)) : std::nullopt;
    if (key && !value.empty()) settings.endpoints[*key] = {std::string(text::trim(value)), {name}};
  }
  return settings;
}

}  // namespace davit::openstack::configuration
