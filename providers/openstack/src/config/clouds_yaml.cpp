#include <algorithm>
#include <array>

#include <davit/core/text.hpp>
#include <davit/kit/yaml.hpp>

#include "settings.hpp"

namespace davit::openstack::configuration {
namespace {

namespace yaml = kit::yaml;
using std::filesystem::path;

/// Keys that other OpenStack clients use, and that have no bearing on Davit.
bool is_for_other_clients(std::string_view key) {
  const auto lowered = text::to_lower(key);
  return lowered.ends_with("_api_version") || lowered.ends_with("-api-version") ||
         kit::is_among(
             key, {"allow_reauth", "api_timeout", "cache", "description", "disable_vendor_agent",
                   "floating_ip_source", "force_ipv4", "image_api_use_tasks", "image_format",
                   "log_file", "log_level", "message", "networks", "operation_log",
                   "requires_floating_ip", "secgroup_source", "status", "vendor_hook"});
}

std::vector<path> search_directories(const Environment& environment) {
  std::vector<path> directories{"."};
  if (const path home = environment.get("XDG_CONFIG_HOME"); !home.empty()) {
    directories.push_back(home / "openstack");
  }
  if (const path home = environment.get("HOME"); !home.empty()) {
    directories.push_back(home / ".config/openstack");
  }
  if (const auto site = environment.get("DAVIT_OPENSTACK_SITE_DIR"); !site.empty()) {
    directories.emplace_back(site);
    return directories;
  }
  const auto shared = environment.get("XDG_CONFIG_DIRS");
  directories.push_back(path(shared.empty() ? "/etc/xdg" : shared.substr(0, shared.find(':'))) /
                        "openstack");
  directories.emplace_back("/etc/openstack");
  return directories;
}

/// Empty if there is none.
path find_file(std::string_view stem, const std::vector<path>& directories) {
  for (const auto& directory : directories) {
    for (const std::string_view extension : {"yaml", "yml", "json"}) {
      auto file = directory / fmt::format("{}.{}", stem, extension);
      std::error_code ignored;
      if (exists(file, ignored)) return file;
    }
  }
  return {};
}

/// The map `section` of a file's root. Null if `file` is empty.
Result<yaml::Node> read_yaml_section(const path& file, std::string_view section, Load& load) {
  if (file.empty()) return yaml::Node();
  DAVIT_TRY(const auto text, load.files.read_text(file));
  DAVIT_TRY(const auto root, yaml::parse_leniently(text, file.string(), load.warnings));
  // Beside the section, other keys often only hold anchors.
  if (root[section].is_null()) DAVIT_CHECK(root.check_keys({section}, load.warnings));
  DAVIT_CHECK(root[section].expect(yaml::Kind::map));
  return root[section];
}

/// The names of clouds are data, so unlike keys they must match exactly.
yaml::Node entry_named(const yaml::Node& entries, std::string_view name) {
  const auto found = std::ranges::find(entries.children, name, &yaml::Node::key);
  return found == entries.children.end() ? yaml::Node() : *found;
}

Result<yaml::Node> choose_cloud(const yaml::Node& clouds, const std::string& name,
                                const path& file) {
  if (clouds.children.empty()) return fail_at({file.string()}, "no cloud is under 'clouds:'");
  if (name.empty() && clouds.children.size() == 1) return clouds.children.front();
  std::vector<std::string> names;
  for (const auto& cloud : clouds.children) {
    if (cloud.key == name) return cloud;
    if (cloud.kind == yaml::Kind::map) names.push_back(cloud.key);
  }
  return fail_at(clouds.place, "{}; set OS_CLOUD, or cloud in cloud.conf, to one of: {}",
                 name.empty() ? "there are several clouds" : fmt::format("no cloud '{}'", name),
                 text::join(names, ", "));
}

/// Whether "null" could be meant as the value, where YAML means none.
bool may_be_any_word(Key key) {
  constexpr std::array names{
      Key::username,    Key::project_name,     Key::application_credential_name,
      Key::domain_name, Key::user_domain_name, Key::project_domain_name};
  return is_secret(key) || std::ranges::find(names, key) != names.end();
}

/// A list's items get commas between them.
Result<std::string> text_or_list(const yaml::Node& node) {
  if (node.kind != yaml::Kind::list) return node.as_text();
  std::vector<std::string> items;
  for (const auto& item : node.children) {
    DAVIT_TRY(items.emplace_back(), item.as_text());
  }
  return text::join(items, ",");
}

Result<void> read_setting(const yaml::Node& member, Settings& settings, Warnings& warnings) {
  using kit::same_key;
  if (same_key(member.key, "regions") || is_for_other_clients(member.key)) return ok();
  if (const auto key = endpoint_key_named(member.key)) {
    DAVIT_TRY(auto value, text_or_list(member));
    if (!value.empty()) settings.endpoints[*key] = {std::move(value), member.place};
    return ok();
  }
  if (same_key(member.key, "verify") && member.text.find_first_of("/.") != std::string::npos) {
    settings.values.emplace(Key::cacert, Setting{member.text, member.place});
    return ok();
  }
  if (same_key(member.key, "verify")) {
    DAVIT_TRY(const bool verify, member.as_switch());
    if (member.is_null()) return ok();
    settings.set(Key::insecure, {verify ? "false" : "true", member.place}, warnings);
    return ok();
  }
  // Here "cloud" is the old name of "profile".
  const auto key = key_named(same_key(member.key, "cloud") ? "profile" : member.key);
  if (!key) {
    warnings.push_back(
        kit::unknown_name_warning(member.place, "key", member.key, !member.is_null()));
    return ok();
  }
  if (member.is_null() && !member.text.empty() && may_be_any_word(*key)) {
    warnings.push_back(say_at(member.place, "{} is unset; quote it if that is the text itself",
                              settings.name(*key)));
  }
  const bool may_be_list = key == Key::interface || key == Key::region_name;
  DAVIT_TRY(auto value, may_be_list ? text_or_list(member) : member.as_text());
  // An old way to list regions, of which the first is the default.
  if (key == Key::region_name) value = value.substr(0, value.find(','));
  // A block scalar ends in a line break that nobody means.
  if (value.ends_with('\n')) value.pop_back();
  settings.set(*key, {std::move(value), member.place}, warnings);
  return ok();
}

/// Keys count both under `auth` and beside it, as they do for other clients.
Result<Settings> read_entry(const yaml::Node& entry, Warnings& warnings) {
  DAVIT_CHECK(entry.expect(yaml::Kind::map));
  Settings settings{.format = Format::clouds_yaml, .origin = entry.place};
  auto beside_auth = settings;
  for (const auto& member : entry.children) {
    if (!kit::same_key(member.key, "auth")) {
      DAVIT_CHECK(read_setting(member, beside_auth, warnings));
      continue;
    }
    DAVIT_CHECK(member.expect(yaml::Kind::map));
    for (const auto& inner : member.children) DAVIT_CHECK(read_setting(inner, settings, warnings));
  }
  settings.overlay(beside_auth, warnings);
  return settings;
}

/// Settles the region, whose `values` then win over all else.
Result<void> apply_regions(const yaml::Node& regions, Settings& settings, Warnings& warnings) {
  DAVIT_CHECK(regions.expect(yaml::Kind::list));
  std::vector<std::string> names;
  for (const auto& region : regions.children) {
    DAVIT_TRY(auto name, (region.kind == yaml::Kind::map ? region["name"] : region).as_text());
    if (name.empty()) return fail_at(region.place, "a region needs a name");
    settings.values.emplace(Key::region_name, Setting{name, region.place});
    if (name == settings.get(Key::region_name)) {
      DAVIT_TRY(auto values, read_entry(region["values"], warnings));
      values.fill_from(settings);
      settings.values = std::move(values.values);
      settings.endpoints = std::move(values.endpoints);
      return ok();
    }
    names.push_back(std::move(name));
  }
  if (names.empty()) return ok();
  return fail_at(regions.place, "no region '{}'; choose one of: {}", settings.get(Key::region_name),
                 text::join(names, ", "));
}

struct CloudFiles {
  path clouds;
  path secure;
  /// Where clouds-public.yaml may be.
  std::vector<path> directories;
};

Result<CloudFiles> locate_files(const path& given, const Environment& environment) {
  CloudFiles files{.clouds = given,
                   .secure = environment.get("OS_CLIENT_SECURE_FILE"),
                   .directories = search_directories(environment)};
  if (files.clouds.empty()) files.clouds = environment.get("OS_CLIENT_CONFIG_FILE");
  if (files.clouds.empty()) files.clouds = find_file("clouds", files.directories);
  if (files.clouds.empty()) {
    const std::vector<std::string> names(files.directories.begin(), files.directories.end());
    return fail(Code::not_found,
                "no clouds.yaml is in {}; name a cloud.conf or a clouds.yaml, or set OS_AUTH_URL "
                "and the other OS_* variables",
                text::join(names, ", "));
  }
  files.directories.insert(files.directories.begin(), files.clouds.parent_path());
  // A file that was named must not pick up the passwords of whoever runs the program.
  if (files.secure.empty()) {
    files.secure = find_file(
        "secure", given.empty() ? files.directories : std::vector{files.clouds.parent_path()});
  }
  return files;
}

Result<yaml::Node> find_profile(const Settings& settings, const CloudFiles& files, Load& load) {
  if (!settings.has(Key::profile)) return yaml::Node();
  const auto file = find_file("clouds-public", files.directories);
  DAVIT_TRY(const auto profiles, read_yaml_section(file, "public-clouds", load));
  auto profile = entry_named(profiles, settings.get(Key::profile));
  if (profile.is_null()) {
    load.warnings.push_back(say_at(settings.place(Key::profile),
                                   "profile '{}' is in no clouds-public.yaml, and none is built in",
                                   settings.get(Key::profile)));
  }
  return profile;
}

void override_from_variable(Key key, const Settings& variables, Settings& settings) {
  if (variables.has(key)) settings.values[key] = variables.values.at(key);
}

/// The `openstack` command mixes the variables with an entry only if `OS_CLOUD` has chosen it.
/// Otherwise they may be left from work on another cloud, and only complete one that has no secret.
void apply_variables(Settings variables, bool chosen_by_variable, Settings& settings,
                     Warnings& warnings) {
  const auto ignore = [&](const Setting& setting) {
    warnings.push_back(say_at(setting.place, "is ignored for {}", settings.origin.to_string()));
  };
  for (const auto key : {Key::region_name, Key::interface, Key::profile})
    variables.values.erase(key);
  // The command reads these only when there is no file.
  for (const auto& [key, setting] : std::exchange(variables.endpoints, {})) ignore(setting);
  if (const auto insecure = variables.values.extract(Key::insecure)) ignore(insecure.mapped());

  if (chosen_by_variable) {
    settings.overlay(variables, warnings);
    return;
  }
  if (!settings.has_secret()) settings.fill_from(variables);
  for (const auto& [key, setting] : variables.values) {
    if (settings.get(key) != setting.value) ignore(setting);
  }
}

}  // namespace

Result<Settings> read_clouds_yaml(const CloudChoice& choice, Load& load) {
  const auto& environment = load.environment;
  auto& warnings = load.warnings;
  DAVIT_TRY(const auto files, locate_files(choice.file, environment));
  DAVIT_TRY(auto clouds, read_yaml_section(files.clouds, "clouds", load));
  DAVIT_TRY(const auto secure_clouds, read_yaml_section(files.secure, "clouds", load));
  const auto name = choice.cloud.empty() ? environment.get("OS_CLOUD") : choice.cloud;
  // A cloud may be in secure.yaml alone.
  if (const auto hidden = entry_named(secure_clouds, name); !hidden.is_null()) {
    clouds.children.push_back(hidden);
  }
  DAVIT_TRY(const auto cloud, choose_cloud(clouds, name, files.clouds));
  const auto secure = entry_named(secure_clouds, cloud.key);

  DAVIT_TRY(auto settings, read_entry(secure, warnings));
  DAVIT_TRY(const auto own, read_entry(cloud, warnings));
  settings.origin = cloud.place;
  settings.fill_from(own);
  DAVIT_TRY(const auto profile, find_profile(settings, files, load));
  DAVIT_TRY(auto inherited, read_entry(profile, warnings));

  const auto* lister = secure["regions"].is_null() ? &cloud : &secure;
  if ((*lister)["regions"].is_null()) {
    lister = &profile;
  } else {
    inherited.values.erase(Key::region_name);
  }
  settings.fill_from(inherited);

  const auto variables = read_variables(environment);
  override_from_variable(Key::region_name, variables, settings);
  if (!choice.region.empty()) settings.values[Key::region_name] = {choice.region, cloud.place};
  DAVIT_CHECK(apply_regions((*lister)["regions"], settings, warnings));
  override_from_variable(Key::interface, variables, settings);
  if (choice.takes_variables) {
    apply_variables(variables, !environment.get("OS_CLOUD").empty(), settings, warnings);
  }
  if (settings.has(Key::auth_url) && settings.has(Key::region_name)) {
    auto& url = settings.values[Key::auth_url].value;
    url = text::replace_all(url, "{region_name}", settings.get(Key::region_name));
  }
  return settings;
}

}  // namespace davit::openstack::configuration
