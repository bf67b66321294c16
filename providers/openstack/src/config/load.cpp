#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "settings.hpp"

namespace davit::openstack {
namespace configuration {
namespace {

/// By content, since a mounted secret may have any name.
bool looks_like_ini(std::string_view text) {
  if (text::to_lower(text).contains("\n[global]")) return true;
  for (const auto untrimmed : text::split(text, '\n')) {
    const auto line = text::trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    return line.starts_with('[') || line.starts_with(';') || line.find('=') < line.find(':');
  }
  return true;
}

Result<Settings> read_settings(const std::filesystem::path& file, Load& load) {
  const auto& environment = load.environment;
  if (!file.empty()) {
    DAVIT_TRY(const auto text, load.files.read_text(file));
    if (text::trim(text).empty()) return fail_at({file.string()}, "the file is empty");
    if (looks_like_ini(text)) return read_cloud_conf(text, file.string(), load);
  } else if (const auto cloud = environment.get("OS_CLOUD");
             cloud.empty() || cloud == "envvars" || cloud == environment.get("OS_CLOUD_NAME")) {
    // These are the `openstack` command's names for the cloud that the variables describe.
    auto variables = read_variables(environment);
    if (variables.has(Key::auth_url)) return variables;
  }
  return read_clouds_yaml({.file = file, .takes_variables = true}, load);
}

/// The `openstack` command's HTTP library reads these.
void add_ca_from_variables(const Environment& environment, Settings& settings) {
  if (settings.format == Format::cloud_conf || !settings.get(Key::auth_url).starts_with("https:")) {
    return;
  }
  for (const std::string name : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (auto file = environment.get(name); !file.empty()) {
      settings.values.emplace(Key::cacert, Setting{std::move(file), {name}});
    }
  }
}

Result<std::string> auth_url_of(const Settings& settings) {
  const auto name = settings.name(Key::auth_url);
  if (!settings.has(Key::auth_url)) {
    return fail_at(settings.origin, "add {}, the URL of Keystone{}", name,
                   settings.format == Format::cloud_conf ? ", under [Global]" : "");
  }
  auto url = settings.get(Key::auth_url);
  if (!http::Url::parse(url)) {
    return fail_at(settings.place(Key::auth_url),
                   "{} must be a URL such as https://keystone.example.com:5000/v3", name);
  }
  return url;
}

Result<std::string> read_pem(const Settings& settings, Key key, Load& load) {
  if (!settings.has(key)) return std::string();
  if (settings.get(key).contains("-----BEGIN")) {
    return fail_at(settings.place(key), "{} takes a file's path, not its content",
                   settings.name(key));
  }
  const auto file = settings.get_path(key, load.environment);
  auto pem = load.files.read_text(file);
  if (!pem) {
    // What stands in place of a key's path may be the key.
    if (key == Key::key) pem.error().message = "the file is missing or cannot be read";
    return fail(pem.error().within(say_at(settings.place(key), "{}", settings.name(key))));
  }
  if (!pem->contains("-----BEGIN")) {
    return fail_at(settings.place(key), "{} is not in PEM format", file.string());
  }
  return pem;
}

Result<http::TlsOptions> tls_of(const Settings& settings, Load& load) {
  http::TlsOptions tls;
  DAVIT_TRY(tls.skip_verification, settings.get_switch(Key::insecure));
  DAVIT_TRY(tls.ca_bundle, read_pem(settings, Key::cacert, load));
  DAVIT_TRY(tls.client_certificate, read_pem(settings, Key::cert, load));
  DAVIT_TRY(auto key, read_pem(settings, Key::key, load));
  if (key.empty() && tls.client_certificate.contains("PRIVATE KEY-----")) {
    key = tls.client_certificate;
  }
  if (key.empty() != tls.client_certificate.empty()) {
    load.warnings.push_back(say_at(settings.place(key.empty() ? Key::cert : Key::key),
                                   "{} and {} go together, so no client certificate is used",
                                   settings.name(Key::cert), settings.name(Key::key)));
    tls.client_certificate.clear();
    return tls;
  }
  tls.client_key = Secret(std::move(key));
  return tls;
}

Result<Config> read_config(const std::filesystem::path& file, Load& load) {
  const auto& environment = load.environment;
  DAVIT_TRY(auto settings, read_settings(file, load));
  add_ca_from_variables(environment, settings);
  Config result{.region = settings.get(Key::region_name),
                .networking = settings.networking,
                .proxy = http::ProxyOptions::from(environment),
                .router_id = settings.router_id.value,
                .load_balancer = settings.load_balancer};
  DAVIT_TRY(result.auth_url, auth_url_of(settings));
  DAVIT_CHECK(apply_credentials(settings, result, load.warnings));
  DAVIT_CHECK(apply_endpoints(settings, result));
  DAVIT_TRY(result.tls, tls_of(settings, load));

  // A providerID is for ever, so only the spelling that upstream obeys may change its form.
  const auto regional = environment.get("OS_CCM_REGIONAL");
  result.regional_provider_ids = regional == "true";
  if (!regional.empty() && regional != "true" && regional != "false") {
    load.warnings.emplace_back("OS_CCM_REGIONAL: only 'true' turns regional providerIDs on");
  }
  return result;
}

}  // namespace
}  // namespace configuration

Result<LoadedConfig> load_config(const std::filesystem::path& file,
                                 const Environment& environment) {
  FileReader files;
  return load_config(file, environment, files);
}

Result<LoadedConfig> load_config(const std::filesystem::path& file, const Environment& environment,
                                 FileReader& files) {
  configuration::Load load{.environment = environment, .files = files};
  auto loaded = configuration::read_config(file, load);
  if (!loaded) return fail(kit::with_warnings(std::move(loaded).error(), load.warnings));
  return LoadedConfig{*std::move(loaded), std::move(load.warnings)};
}

}  // namespace davit::openstack
