#include "profile.hpp"

#include <algorithm>

#include <davit/core/detail/ini.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/core/file.hpp>

namespace davit::ec2 {
namespace {

using SectionSettings = std::map<std::string, Setting>;

/// As in AWS's SDK for Go, quotes around a value are not part of it.
std::string unquoted(std::string value) {
  const bool quoted = value.size() >= 2 && value.front() == value.back() &&
                      (value.front() == '"' || value.front() == '\'');
  return quoted ? value.substr(1, value.size() - 2) : std::move(value);
}

/// By heading, such as "profile work". A key indented under "s3 =" becomes "s3.<key>".
Result<std::map<std::string, SectionSettings>> read_shared_file(const std::filesystem::path& file) {
  std::map<std::string, SectionSettings> by_heading;
  if (file.empty()) return by_heading;
  const auto text = read_text_file(file);
  if (!text && text.error().code == Code::not_found) return by_heading;
  DAVIT_CHECK(text);
  DAVIT_TRY(const auto sections,
            detail::ini::parse(*text, file.string(), detail::ini::Dialect::verbatim));
  const auto lines = detail::split(*text, '\n');
  for (const auto& section : sections) {
    auto& settings = by_heading[std::string(detail::trim(section.name + " " + section.subsection))];
    std::string parent;
    std::size_t parent_indent = 0;
    for (const auto& entry : section.entries) {
      DAVIT_TRY(const auto value, entry.value);
      if (entry.bare) return detail::fail_at(entry.place, "expected 'key = value'");
      const auto key = detail::to_lower(entry.key);
      const auto indent = lines.at(entry.place.line - 1).find_first_not_of(" \t");
      if (indent <= parent_indent) parent.clear();
      settings[parent + key] = {unquoted(value), entry.place};
      if (parent.empty() && value.empty()) {
        parent = key + ".";
        parent_indent = indent;
      }
    }
  }
  return by_heading;
}

std::filesystem::path shared_file(const Environment& environment, std::string_view variable,
                                  std::string_view name) {
  const std::filesystem::path home = environment.get("HOME");
  const auto chosen = environment.get(variable);
  if (chosen.starts_with("~/")) return home / chosen.substr(2);
  if (!chosen.empty()) return chosen;
  return home.empty() ? home : home / ".aws" / name;
}

Result<void> check_key_text(const Setting& setting, std::string_view what) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; };
  if (std::ranges::all_of(setting.value, is_plain)) return ok();
  return detail::fail_at(setting.place, "the {} holds a space, a quote or a non-ASCII character",
                         what);
}

}  // namespace

Result<Credentials> make_credentials(const Setting& key_id, const Setting& secret,
                                     const Setting& token) {
  if (key_id.value.empty()) {
    return detail::fail_at(secret.place, "there is a secret access key, but no access key id");
  }
  if (secret.value.empty()) {
    return detail::fail_at(key_id.place, "there is an access key id, but no secret access key");
  }
  DAVIT_CHECK(check_key_text(key_id, "access key id"));
  DAVIT_CHECK(check_key_text(secret, "secret access key"));
  DAVIT_CHECK(check_key_text(token, "session token"));
  return Credentials{.access_key_id = key_id.value,
                     .secret_access_key = Secret(secret.value),
                     .session_token = Secret(token.value)};
}

ProfileLocation ProfileLocation::from(const Environment& environment, std::string name) {
  if (name.empty()) name = environment.get("AWS_PROFILE");
  return {
      .name = name.empty() ? "default" : std::move(name),
      .config_file = shared_file(environment, "AWS_CONFIG_FILE", "config"),
      .credentials_file = shared_file(environment, "AWS_SHARED_CREDENTIALS_FILE", "credentials")};
}

Result<Profile> Profile::read(const ProfileLocation& location) {
  DAVIT_TRY(const auto config, read_shared_file(location.config_file));
  DAVIT_TRY(const auto credentials, read_shared_file(location.credentials_file));
  Profile profile;
  profile.location_ = location;
  const auto take = [&](const auto& file, const std::string& heading, const std::string& prefix) {
    const auto section = file.find(heading);
    if (section == file.end()) return false;
    // A key, its secret and its token only ever come from one place.
    if (section->second.contains("aws_access_key_id")) {
      profile.settings_.erase("aws_secret_access_key");
      profile.settings_.erase("aws_session_token");
    }
    for (const auto& [key, setting] : section->second) profile.settings_[prefix + key] = setting;
    return true;
  };
  if (location.name == "default") profile.exists_ = take(config, "default", "");
  profile.exists_ |= take(config, "profile " + location.name, "");
  profile.exists_ |= take(credentials, location.name, "");
  const auto services = profile.get("services");
  if (!services.value.empty() && !take(config, "services " + services.value, "services.")) {
    return detail::fail_at(services.place, "there is no section [services {}]", services.value);
  }
  return profile;
}

Setting Profile::get(const std::string& key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? Setting() : found->second;
}

Setting Profile::endpoint_of(std::string_view service) const {
  auto own = get(fmt::format("services.{}.endpoint_url", service));
  return own.value.empty() ? get("endpoint_url") : std::move(own);
}

Result<Credentials> Profile::credentials() const {
  const auto key_id = get("aws_access_key_id");
  const auto secret = get("aws_secret_access_key");
  const bool has_keys = !key_id.value.empty() || !secret.value.empty();
  // Keys beside a role are only the means to assume it, and may be of another account.
  for (const std::string key : {"role_arn", "credential_process", "sso_session", "sso_start_url"}) {
    const auto setting = get(key);
    if (setting.value.empty() || (has_keys && key != "role_arn")) continue;
    return detail::fail_at(
        setting.place, "{} is not supported; `aws configure export-credentials` gives keys", key);
  }
  if (has_keys) return make_credentials(key_id, secret, get("aws_session_token"));
  return fail(Code::invalid_argument,
              "no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, put "
              "aws_access_key_id and aws_secret_access_key under [{}] in {}, or set "
              "UseInstanceMetadata in the cloud config",
              location_.name,
              location_.credentials_file.empty() ? "the file AWS_SHARED_CREDENTIALS_FILE names"
                                                 : location_.credentials_file.string());
}

}  // namespace davit::ec2
