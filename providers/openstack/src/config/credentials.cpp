#include <array>

#include <davit/core/text.hpp>

#include "settings.hpp"

namespace davit::openstack::configuration {
namespace {

std::unexpected<Error> needs(const Settings& settings, Key present, Key one, Key other) {
  return fail_at(settings.place(present), "{} needs {} or {}; add one", settings.name(present),
                 settings.name(one), settings.name(other));
}

Domain domain_of(const Settings& settings, Key id, Key name) {
  if (settings.has(id) || settings.has(name)) return {settings.get(id), settings.get(name)};
  if (settings.has(Key::domain_id) || settings.has(Key::domain_name)) {
    return {settings.get(Key::domain_id), settings.get(Key::domain_name)};
  }
  if (settings.has(Key::default_domain) || settings.has(Key::default_domain_name)) {
    return {settings.get(Key::default_domain), settings.get(Key::default_domain_name)};
  }
  // The `openstack` command's default. The cloud controller manager has none.
  return {.id = settings.format == Format::cloud_conf ? "" : "default"};
}

Result<Named> named_of(const Settings& settings, Key id, Key name, Key domain_id, Key domain_name) {
  if (!settings.has(id) && !settings.has(name)) return Named();
  Named named{settings.get(id), settings.get(name), domain_of(settings, domain_id, domain_name)};
  if (named.id.empty() && named.domain == Domain()) {
    return needs(settings, name, domain_name, domain_id);
  }
  return named;
}

Result<Named> user_for(const Settings& settings, Key needing) {
  if (!settings.has(Key::user_id) && !settings.has(Key::username)) {
    return needs(settings, needing, Key::username, Key::user_id);
  }
  return named_of(settings, Key::user_id, Key::username, Key::user_domain_id,
                  Key::user_domain_name);
}

Result<Key> secret_of_auth_type(const Settings& settings) {
  auto type = text::to_lower(settings.get(Key::auth_type));
  if (type.starts_with("v3")) type.erase(0, 2);
  if (type == "password") return Key::password;
  if (type == "token") return Key::token;
  if (kit::same_key(type, "applicationcredential")) return Key::application_credential_secret;
  return fail(Code::unsupported,
              "{}: {} '{}' is not supported; use password, token or v3applicationcredential",
              settings.place(Key::auth_type).to_string(), settings.name(Key::auth_type),
              text::abbreviate(settings.get(Key::auth_type), 32));
}

std::unexpected<Error> missing_secret(const Settings& settings) {
  const auto add = [&](Key present, Key secret) {
    return fail_at(settings.place(present), "{} has no secret; add {}", settings.name(present),
                   settings.name(secret));
  };
  for (const auto key : {Key::application_credential_id, Key::application_credential_name}) {
    if (settings.has(key)) return add(key, Key::application_credential_secret);
  }
  for (const auto key : {Key::username, Key::user_id}) {
    if (settings.has(key)) return add(key, Key::password);
  }
  return fail_at(settings.origin, "no credentials; add {} and {}, or {} and {}",
                 settings.name(Key::application_credential_id),
                 settings.name(Key::application_credential_secret), settings.name(Key::username),
                 settings.name(Key::password));
}

/// The key of the secret to log in with.
Result<Key> choose_secret(const Settings& settings, Warnings& warnings) {
  if (settings.has(Key::auth_type)) {
    DAVIT_TRY(const auto key, secret_of_auth_type(settings));
    if (settings.has(key)) return key;
    return fail_at(settings.place(Key::auth_type), "this {} needs {}; add it",
                   settings.name(Key::auth_type), settings.name(key));
  }
  // The order of the client whose file this is.
  const auto order =
      settings.format == Format::cloud_conf
          ? std::array{Key::token, Key::password, Key::application_credential_secret}
          : std::array{Key::password, Key::application_credential_secret, Key::token};
  std::optional<Key> chosen;
  for (const auto key : order) {
    if (!settings.has(key)) continue;
    if (!chosen) {
      chosen = key;
      continue;
    }
    warnings.push_back(say_at(settings.place(key),
                              "{} is ignored, since {} is set ({}); remove one", settings.name(key),
                              settings.name(*chosen), settings.place(*chosen).to_string()));
  }
  if (!chosen) return missing_secret(settings);
  return *chosen;
}

Result<ApplicationCredentialAuth> application_credential(const Settings& settings) {
  if (settings.has(Key::trust_id)) {
    return fail_at(settings.place(Key::trust_id),
                   "an application credential cannot use {}; remove one",
                   settings.name(Key::trust_id));
  }
  ApplicationCredentialAuth auth{
      .id = settings.get(Key::application_credential_id),
      .name = settings.get(Key::application_credential_name),
      .secret = Secret(settings.get(Key::application_credential_secret))};
  if (!auth.id.empty()) return auth;
  if (auth.name.empty()) {
    return needs(settings, Key::application_credential_secret, Key::application_credential_id,
                 Key::application_credential_name);
  }
  DAVIT_TRY(auth.user, user_for(settings, Key::application_credential_name));
  return auth;
}

/// The trustee's keys stand in for the user's.
Settings with_trustee_as_user(Settings settings, Warnings& warnings) {
  for (const auto& [trustee, user] : {std::pair(Key::trustee_id, Key::user_id),
                                      std::pair(Key::trustee_password, Key::password)}) {
    if (!settings.has(trustee)) continue;
    if (!settings.has(Key::trust_id)) {
      warnings.push_back(say_at(settings.place(trustee), "{} is ignored without {}",
                                settings.name(trustee), settings.name(Key::trust_id)));
      continue;
    }
    settings.values[user] = settings.at(trustee);
  }
  return settings;
}

}  // namespace

Result<void> apply_credentials(const Settings& given, Config& config, Warnings& warnings) {
  for (const auto key : {Key::system_scope, Key::passcode, Key::service_provider}) {
    if (!given.has(key)) continue;
    return fail(Code::unsupported, "{}: {} is not supported; use an application credential",
                given.place(key).to_string(), given.name(key));
  }
  if (given.has(Key::endpoint)) {
    warnings.push_back(say_at(given.place(Key::endpoint),
                              "{} is ignored; name the service, as in compute_endpoint_override",
                              given.name(Key::endpoint)));
  }
  const auto settings = with_trustee_as_user(given, warnings);
  DAVIT_TRY(const auto secret, choose_secret(settings, warnings));
  if (secret == Key::application_credential_secret) {
    DAVIT_TRY(config.auth, application_credential(settings));
    return ok();
  }
  if (secret == Key::token) {
    config.auth = TokenAuth{Secret(settings.get(secret))};
  } else {
    DAVIT_TRY(auto user, user_for(settings, secret));
    config.auth = PasswordAuth{std::move(user), Secret(settings.get(secret))};
  }
  // A trust names its own project.
  config.trust_id = settings.get(Key::trust_id);
  if (!config.trust_id.empty()) return ok();
  DAVIT_TRY(config.project, named_of(settings, Key::project_id, Key::project_name,
                                     Key::project_domain_id, Key::project_domain_name));
  return ok();
}

}  // namespace davit::openstack::configuration
