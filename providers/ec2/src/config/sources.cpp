#include "sources.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "shared_file.hpp"

namespace davit::ec2 {
namespace {

Result<SharedFile> read_shared_file(SettingSources& from, const Setting& chosen,
                                    std::string_view usual_name) {
  const std::filesystem::path home = from.environment.get("HOME");
  SharedFile file{.path = chosen.value};
  std::error_code ignored;
  if (!chosen.is_set()) {
    if (home.empty()) return file;
    file.path = home / ".aws" / usual_name;
  } else if (chosen.value.starts_with("~/")) {
    file.path = home / chosen.value.substr(2);
  } else if ((chosen.value.contains('$') || chosen.value.starts_with('~')) &&
             !exists(file.path, ignored)) {
    // AWS's command would expand it, and so read a file that Davit takes to be missing.
    return fail_at(chosen.place, "'$' and '~user' are not expanded; give the whole path");
  }
  const auto text = from.reader.read_text(file.path);
  if (!text && text.error().code == Code::not_found) return file;
  DAVIT_CHECK(text);
  DAVIT_TRY(file.sections, parse_shared_file(*text, file.path.string()));
  return file;
}

/// Such as "profile work".
std::string heading_of(const kit::ini::Section& section) {
  return std::string(text::trim(section.name + " " + section.subsection));
}

bool has_section(const SharedFile& file, const std::string& heading) {
  return std::ranges::count(file.sections, heading, heading_of) > 0;
}

Result<void> add_sections(const SharedFile& file, const std::string& heading, Profile& profile,
                          const std::string& prefix = "") {
  std::map<std::string, Setting> added;
  for (const auto& section : file.sections) {
    if (heading_of(section) != heading) continue;
    for (const auto& entry : section.entries) {
      DAVIT_TRY(auto value, entry.value);
      added[prefix + entry.key] = {std::move(value), entry.place};
    }
  }
  // A key, its secret and its token only ever come from one place.
  if (added.contains("aws_access_key_id")) {
    for (const auto* key : {"aws_secret_access_key", "aws_session_token", "aws_security_token"}) {
      profile.settings.erase(key);
    }
  }
  added.merge(profile.settings);
  profile.settings = std::move(added);
  return ok();
}

/// Says whether the file has any of the headings. As for AWS's command, they inherit [DEFAULT].
Result<bool> add_profile(const SharedFile& file, const std::vector<std::string>& headings,
                         Profile& profile) {
  if (std::ranges::none_of(headings, std::bind_front(has_section, std::cref(file)))) return false;
  DAVIT_CHECK(add_sections(file, "DEFAULT", profile));
  for (const auto& heading : headings) DAVIT_CHECK(add_sections(file, heading, profile));
  return true;
}

}  // namespace

Setting first_set(std::initializer_list<Setting> candidates) {
  const auto* found = std::ranges::find_if(candidates, &Setting::is_set);
  return found == candidates.end() ? Setting() : *found;
}

Result<void> SettingSources::read_shared_files() {
  DAVIT_TRY(config_file, read_shared_file(*this, variable("AWS_CONFIG_FILE"), "config"));
  DAVIT_TRY(credentials_file,
            read_shared_file(*this, variable("AWS_SHARED_CREDENTIALS_FILE"), "credentials"));
  const auto name = first_set(
      {file.profile, variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"), {"default", {}}});
  DAVIT_TRY(profile, profile_named(name));
  return ok();
}

Result<Profile> SettingSources::profile_named(const Setting& name) const {
  Profile named{.name = name.value};
  const bool is_default = name.value == "default";
  std::vector<std::string> headings{"profile " + name.value};
  if (is_default) headings.insert(headings.begin(), "default");
  DAVIT_TRY(const bool in_config, add_profile(config_file, headings, named));
  DAVIT_TRY(const bool in_credentials, add_profile(credentials_file, {name.value}, named));
  if (!in_config && !in_credentials && !is_default) {
    return fail_at(name.place, "there is no profile '{}' in '{}' or '{}'", name.value,
                   config_file.path.string(), credentials_file.path.string());
  }
  const auto services = named.get("services");
  if (!services.is_set()) return named;
  const auto heading = "services " + services.value;
  if (!has_section(config_file, heading)) {
    return fail_at(services.place, "there is no section [{}]", heading);
  }
  DAVIT_CHECK(add_sections(config_file, heading, named, "services."));
  return named;
}

Setting SettingSources::variable(const std::string& name) const {
  return {std::string(text::trim(environment.get(name))), {.source = name}};
}

Setting SettingSources::variable_or_key(const std::string& key) const {
  return first_set({variable("AWS_" + text::to_upper(key)), profile.get(key)});
}

Endpoint SettingSources::override_for(std::string_view service, std::string_view region) const {
  for (const auto& one : file.overrides) {
    if (!text::equal_ignoring_case(one.service.value, service)) continue;
    if (one.region.is_set() && one.region.value != region) continue;
    return {.url = one.url.value, .signing_region = one.signing_region.value};
  }
  return {};
}

}  // namespace davit::ec2
