#include "plan.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <davit/core/text.hpp>
#include <davit/http/url.hpp>

#include "keys.hpp"

namespace davit::ec2 {
namespace {

constexpr std::size_t most_chained_roles = 16;

/// Empty if this source is not set up, so that the next is tried.
using MaybeBase = Result<std::optional<BaseCredentials>>;

MaybeBase keys_if_set(const Setting& key_id, const Setting& secret, const Setting& token) {
  if (!key_id.is_set() && !secret.is_set()) return std::nullopt;
  if (!key_id.is_set()) return fail_at(secret.place, "a secret access key, but no access key id");
  if (!secret.is_set()) return fail_at(key_id.place, "an access key id, but no secret access key");
  for (const auto& part : {key_id, secret, token}) {
    if (is_key_text(part.value)) continue;
    return fail_at(part.place,
                   "a key or token cannot hold a space, a quote or a non-ASCII character");
  }
  return Credentials{key_id.value, Secret(secret.value), Secret(token.value)};
}

MaybeBase environment_keys(const SettingSources& from) {
  const auto either = [&](const std::string& name, const std::string& older_name) {
    return first_set({from.variable(name), from.variable(older_name)});
  };
  return keys_if_set(either("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
                     either("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
                     either("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"));
}

/// Its keys, or else its process.
MaybeBase own_credentials(const Profile& profile) {
  DAVIT_TRY(auto keys,
            keys_if_set(
                profile.get("aws_access_key_id"), profile.get("aws_secret_access_key"),
                first_set({profile.get("aws_session_token"), profile.get("aws_security_token")})));
  if (keys) return keys;
  // Tools that log in by SSO put these beside a process that gives the same role's keys.
  if (const auto process = profile.get("credential_process"); process.is_set()) {
    return CredentialProcess{Secret(process.value)};
  }
  for (const std::string key :
       {"sso_session", "sso_start_url", "sso_account_id", "login_session"}) {
    if (!profile.get(key).is_set()) continue;
    return fail_at(profile.get(key).place,
                   "{} is not supported; use another profile, whose credential_process is "
                   "`aws configure export-credentials --profile {}`",
                   key, profile.name);
  }
  return std::nullopt;
}

Result<Role> role_named(const Setting& arn, const Setting& session_name) {
  if (!arn.value.starts_with("arn:") || text::split(arn.value, ':').size() < 6) {
    return fail_at(arn.place, "the role must be an ARN: arn:aws:iam::ACCOUNT:role/NAME");
  }
  return Role{.arn = arn.value, .session_name = session_name.value};
}

Result<Role> role_of(const Profile& profile) {
  if (const auto device = profile.get("mfa_serial"); device.is_set()) {
    return fail_at(device.place, "mfa_serial is not supported: nobody could type the code");
  }
  DAVIT_TRY(auto role, role_named(profile.get("role_arn"), profile.get("role_session_name")));
  const auto duration = profile.get("duration_seconds");
  if (duration.is_set() && !text::parse_number<unsigned>(duration.value)) {
    return fail_at(duration.place, "duration_seconds must be a whole number");
  }
  role.duration_seconds = duration.value;
  role.external_id = profile.get("external_id").value;
  return role;
}

Result<BaseCredentials> web_identity(const Setting& token_file, const Setting& arn,
                                     const Setting& session_name) {
  if (!arn.is_set()) {
    return fail_at(token_file.place, "a web identity token needs AWS_ROLE_ARN or role_arn");
  }
  DAVIT_TRY(auto role, role_named(arn, session_name));
  return WebIdentity{.role = std::move(role), .token_file = token_file.value};
}

/// Whether plain HTTP to `host` stays on this machine.
bool is_container_agent(const std::string& host) {
  const auto ip = IpAddress::parse(host);
  if (!ip) return text::equal_ignoring_case(host, "localhost");
  const auto holds_it = [&](std::string_view text) {
    const auto range = Cidr::parse(text);
    return range && range->contains(*ip);
  };
  constexpr std::array ranges{"127.0.0.0/8", "::1/128", "169.254.170.2/32", "169.254.170.23/32",
                              "fd00:ec2::23/128"};
  return std::ranges::any_of(ranges, holds_it);
}

MaybeBase container_endpoint(const SettingSources& from) {
  auto url = from.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  if (url.is_set()) {
    if (!url.value.starts_with('/')) return fail_at(url.place, "it must start with '/'");
    url.value.insert(0, "http://169.254.170.2");
  } else {
    url = from.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  }
  if (!url.is_set()) return std::nullopt;
  const auto parsed = http::Url::parse(url.value);
  if (!parsed) return fail_at(url.place, "it must be an http or https URL");
  if (parsed->scheme != "https" && !is_container_agent(parsed->host)) {
    return fail_at(url.place, "use https, or a loopback address, or that of ECS or EKS");
  }
  return ContainerEndpoint{
      .url = url.value,
      .token_file = from.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").value,
      .token = Secret(from.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN").value)};
}

Result<BaseCredentials> instance_metadata(const SettingSources& from, std::string_view region) {
  if (kit::parse_switch(from.variable("AWS_EC2_METADATA_DISABLED").value) == true) {
    return fail(Code::invalid_argument,
                "the instance's role is asked for, and AWS_EC2_METADATA_DISABLED forbids it");
  }
  DAVIT_TRY(bool ipv6, from.is_on("imds_use_ipv6"));
  if (const auto mode = from.variable_or_key("ec2_metadata_service_endpoint_mode"); mode.is_set()) {
    ipv6 = text::equal_ignoring_case(mode.value, "IPv6");
    if (!ipv6 && !text::equal_ignoring_case(mode.value, "IPv4")) {
      return fail_at(mode.place, "ec2_metadata_service_endpoint_mode must be IPv4 or IPv6");
    }
  }
  const auto chosen = first_set({{from.override_for("imds", region).url, {}},
                                 from.variable_or_key("ec2_metadata_service_endpoint"),
                                 {ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254", {}}});
  DAVIT_TRY(auto url, chosen.as_url());
  return InstanceMetadata{std::move(url)};
}

Result<BaseCredentials> named_source(const SettingSources& from, const Setting& source,
                                     std::string_view region) {
  const auto is = [&](std::string_view name) {
    return text::equal_ignoring_case(source.value, name);
  };
  if (is("Ec2InstanceMetadata")) return instance_metadata(from, region);
  if (!is("Environment") && !is("EcsContainer")) {
    return fail_at(source.place,
                   "credential_source must be Environment, EcsContainer or Ec2InstanceMetadata");
  }
  DAVIT_TRY(auto base, is("Environment") ? environment_keys(from) : container_endpoint(from));
  if (base) return *std::move(base);
  return fail_at(source.place, "credential_source needs {}, which is not set",
                 is("Environment") ? "AWS_ACCESS_KEY_ID"
                                   : "AWS_CONTAINER_CREDENTIALS_FULL_URI or _RELATIVE_URI");
}

/// For a profile that names no source but itself.
Result<BaseCredentials> own_or_container(const SettingSources& from, const Profile& profile) {
  DAVIT_TRY(auto base, own_credentials(profile));
  if (base) return *std::move(base);
  for (const std::string name : {"AWS_CREDENTIAL_FILE", "BOTO_CONFIG"}) {
    const auto file = from.variable(name);
    if (!file.is_set() || file.value == "/dev/null") continue;
    return fail_at(file.place, "not supported; use AWS_SHARED_CREDENTIALS_FILE");
  }
  DAVIT_TRY(base, container_endpoint(from));
  if (base) return *std::move(base);
  if (const auto role = profile.get("role_arn"); role.is_set()) {
    return fail_at(role.place,
                   "role_arn needs credential_source, web_identity_token_file, or a "
                   "source_profile that has credentials");
  }
  const auto& file = from.credentials_file.path;
  return fail(Code::invalid_argument,
              "no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, put "
              "aws_access_key_id and aws_secret_access_key under [{}] in {}, or set "
              "UseInstanceMetadata in the cloud config to use the instance's role",
              profile.name,
              file.empty() ? "the file AWS_SHARED_CREDENTIALS_FILE names" : file.string());
}

/// Follows `source_profile` to the base, and puts each role on the way before those in `roles`.
Result<BaseCredentials> follow_profile(const SettingSources& from, const Profile& profile,
                                       std::string_view region, std::vector<Role>& roles) {
  // A profile that serves as a source gives its keys, if it has any, and not its role.
  if (!roles.empty() && profile.get("aws_access_key_id").is_set()) {
    return own_or_container(from, profile);
  }
  const auto arn = profile.get("role_arn");
  if (const auto token_file = profile.get("web_identity_token_file"); token_file.is_set()) {
    return web_identity(token_file, arn, profile.get("role_session_name"));
  }
  const auto source_profile = profile.get("source_profile");
  const auto source = profile.get("credential_source");
  if (!arn.is_set()) {
    const auto stray = first_set({source_profile, source});
    DAVIT_TRY(const auto own, own_credentials(profile));
    if (stray.is_set() && !own) {
      return fail_at(stray.place, "source_profile and credential_source need role_arn");
    }
    return own_or_container(from, profile);
  }
  DAVIT_TRY(auto role, role_of(profile));
  roles.insert(roles.begin(), std::move(role));
  if (source.is_set() && source_profile.is_set()) {
    return fail_at(source.place, "set credential_source or source_profile, not both");
  }
  if (source.is_set()) return named_source(from, source, region);
  if (!source_profile.is_set() || source_profile.value == profile.name) {
    return own_or_container(from, profile);
  }
  if (roles.size() > most_chained_roles) {
    return fail_at(source_profile.place,
                   "source_profile leads in a circle, or through more than {} roles",
                   most_chained_roles);
  }
  DAVIT_TRY(const auto next, from.profile_named(source_profile));
  return follow_profile(from, next, region, roles);
}

/// What takes the place of the profile, if anything.
MaybeBase base_before_profile(const SettingSources& from, std::string_view region) {
  if (from.file.use_instance_metadata) return instance_metadata(from, region);
  if (from.file.profile.is_set()) return std::nullopt;
  DAVIT_TRY(auto keys, environment_keys(from));
  const auto token_file = from.variable_or_key("web_identity_token_file");
  if (keys || !token_file.is_set()) return keys;
  return web_identity(token_file, from.variable_or_key("role_arn"),
                      from.variable_or_key("role_session_name"));
}

}  // namespace

Result<CredentialPlan> plan_credentials(const SettingSources& from, std::string_view region) {
  CredentialPlan plan;
  DAVIT_TRY(auto base, base_before_profile(from, region));
  if (base) {
    plan.base = *std::move(base);
  } else {
    DAVIT_TRY(plan.base, follow_profile(from, from.profile, region, plan.roles));
    plan.follows_files = true;
  }
  if (from.file.role_arn.is_set()) {
    DAVIT_TRY(auto role, role_named(from.file.role_arn, {}));
    role.source_account = text::split(role.arn, ':')[4];
    role.source_arn = from.file.source_arn.value;
    plan.roles.push_back(std::move(role));
  }
  return plan;
}

}  // namespace davit::ec2
