#include "settings.hpp"

#include <davit/core/detail/text.hpp>
#include <davit/core/file.hpp>
#include <davit/http/url.hpp>

#include "cloud_config.hpp"
#include "imds.hpp"
#include "profile.hpp"

namespace davit::ec2 {
namespace {

class FixedSource final : public CredentialSource {
 public:
  explicit FixedSource(Credentials credentials) : credentials_(std::move(credentials)) {}

  Task<Credentials> fetch() override { co_return credentials_; }

 private:
  Credentials credentials_;
};

class SharedFileSource final : public CredentialSource {
 public:
  explicit SharedFileSource(ProfileLocation location) : location_(std::move(location)) {}

  Task<Credentials> fetch() override {
    DAVIT_CO_TRY(const auto profile, Profile::read(location_));
    co_return profile.credentials();
  }

 private:
  ProfileLocation location_;
};

/// Every place that a setting can come from.
struct SettingSources {
  CloudConfig file;
  const Environment* environment = nullptr;
  ProfileLocation location;
  Profile profile;

  /// Trimmed, since a value from a Kubernetes Secret often ends in a line break.
  [[nodiscard]] Setting variable(const std::string& name) const {
    return {std::string(detail::trim(environment->get(name))), {.source = name}};
  }
};

Setting first_set(std::initializer_list<Setting> candidates) {
  for (const auto& candidate : candidates) {
    if (!candidate.value.empty()) return candidate;
  }
  return {};
}

Result<std::string> choose_region(const SettingSources& from) {
  const auto region = first_set({{from.file.region, {}},
                                 from.variable("AWS_REGION"),
                                 from.variable("AWS_DEFAULT_REGION"),
                                 from.profile.get("region")});
  if (region.value.empty()) {
    return fail(Code::invalid_argument,
                "no region: set Region under [Global] in the cloud config, or AWS_REGION");
  }
  if (is_region_name(region.value)) return region.value;
  return detail::fail_at(region.place, "the region must be a name such as us-east-1");
}

std::optional<Endpoint> override_for(const CloudConfig& file, std::string_view service,
                                     std::string_view region) {
  for (const auto& one : file.overrides) {
    if (one.service == service && (one.region.empty() || one.region == region)) return one.endpoint;
  }
  return std::nullopt;
}

Result<Endpoint> choose_endpoint(const SettingSources& from, std::string_view service,
                                 const std::string& variable, std::string_view region) {
  if (auto chosen = override_for(from.file, service, region)) return *std::move(chosen);
  const auto url = first_set({from.variable(variable), from.variable("AWS_ENDPOINT_URL"),
                              from.profile.endpoint_of(service)});
  if (url.value.empty()) return Endpoint();
  const auto parsed = http::Url::parse(url.value);
  if (!parsed) return detail::fail_at(url.place, "{}", parsed.error().message);
  return Endpoint{.url = url.value};
}

Result<std::shared_ptr<CredentialSource>> choose_imds(const Context& context,
                                                      const SettingSources& from,
                                                      std::string_view region) {
  if (detail::parse_switch(from.variable("AWS_EC2_METADATA_DISABLED").value) == true) {
    return fail(
        Code::invalid_argument,
        "the cloud config sets UseInstanceMetadata, and AWS_EC2_METADATA_DISABLED forbids it");
  }
  const auto endpoint =
      first_set({{override_for(from.file, "imds", region).value_or(Endpoint()).url, {}},
                 from.variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
                 from.profile.get("ec2_metadata_service_endpoint"),
                 {"http://169.254.169.254", {}}});
  return make_imds_source(context, endpoint.value);
}

Result<std::shared_ptr<CredentialSource>> choose_credentials(const Context& context,
                                                             const SettingSources& from,
                                                             std::string_view region) {
  if (from.file.use_instance_metadata) return choose_imds(context, from, region);
  const auto key_id = from.variable("AWS_ACCESS_KEY_ID");
  const auto secret = from.variable("AWS_SECRET_ACCESS_KEY");
  if (from.file.profile.empty() && !(key_id.value.empty() && secret.value.empty())) {
    DAVIT_TRY(auto fixed, make_credentials(key_id, secret, from.variable("AWS_SESSION_TOKEN")));
    return std::make_shared<FixedSource>(std::move(fixed));
  }
  auto credentials = from.profile.credentials();
  if (credentials) return std::make_shared<SharedFileSource>(from.location);
  for (const std::string name :
       {"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}) {
    if (from.variable(name).value.empty()) continue;
    credentials.error().message += fmt::format(" ({} is set, but not supported)", name);
  }
  return fail(std::move(credentials).error());
}

/// With these, AWS's own tools reach other endpoints than Davit does.
void warn_of_endpoint_switches(const SettingSources& from, detail::Warnings& warnings) {
  for (const std::string name : {"AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT",
                                 "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}) {
    const auto key = detail::to_lower(name.substr(name.find('_') + 1));
    const auto setting = first_set({from.variable(name), from.profile.get(key)});
    if (detail::parse_switch(setting.value) != true) continue;
    warnings.push_back(detail::say_at(
        setting.place, "{} is ignored; name the endpoints of ec2 and sts yourself", key));
  }
}

Result<Settings> combine_settings(const Context& context, const SettingSources& from) {
  if (!from.profile.exists() && from.location.name != "default") {
    return fail(Code::invalid_argument, "there is no profile '{}' in '{}' or '{}'",
                from.location.name, from.location.config_file.string(),
                from.location.credentials_file.string());
  }
  Settings settings{.warnings = from.file.warnings};
  warn_of_endpoint_switches(from, settings.warnings);
  auto& config = settings.config;
  DAVIT_TRY(config.region, choose_region(from));
  DAVIT_TRY(config.ec2, choose_endpoint(from, "ec2", "AWS_ENDPOINT_URL_EC2", config.region));
  DAVIT_TRY(config.sts, choose_endpoint(from, "sts", "AWS_ENDPOINT_URL_STS", config.region));
  config.cluster_id = from.file.cluster_id;
  config.ip_families = from.file.ip_families;
  config.proxy = http::ProxyOptions::from(*from.environment);
  const auto ca_file = first_set(
      {{from.file.ca_file, {}}, from.variable("AWS_CA_BUNDLE"), from.profile.get("ca_bundle")});
  if (!ca_file.value.empty()) {
    DAVIT_TRY(config.tls.ca_bundle, read_text_file(ca_file.value));
  }
  DAVIT_TRY(settings.credentials, choose_credentials(context, from, config.region));
  return settings;
}

}  // namespace

Result<Settings> load_settings(const Context& context, const std::filesystem::path& file,
                               const Environment& environment) {
  SettingSources from{.environment = &environment};
  if (!file.empty()) {
    DAVIT_TRY(from.file, CloudConfig::read(file));
  }
  from.location = ProfileLocation::from(environment, from.file.profile);
  DAVIT_TRY(from.profile, Profile::read(from.location));
  auto settings = combine_settings(context, from);
  if (!settings) return fail(detail::with_warnings(settings.error(), from.file.warnings));
  return settings;
}

}  // namespace davit::ec2
