#include "profile.hpp"

#include <davit/core/text.hpp>

#include "shared_file.hpp"

namespace davit::ec2 {
namespace {

using SharedSections = std::vector<kit::ini::Section>;

Result<std::filesystem::path> shared_file_path(const Environment& environment,
                                               const std::string& variable_name,
                                               std::string_view file_name) {
  const std::filesystem::path home = environment.get("HOME");
  const auto chosen = variable(environment, variable_name);
  if (!chosen.is_set()) return home.empty() ? home : home / ".aws" / file_name;
  if (chosen.value.starts_with("~/")) return home / chosen.value.substr(2);
  // AWS's command would expand it, and so read a file that Davit takes to be missing.
  std::error_code ignored;
  if ((chosen.value.contains('$') || chosen.value.starts_with('~')) &&
      !std::filesystem::exists(chosen.value, ignored)) {
    return kit::fail_at(chosen.place, "'$' and '~user' are not expanded; give the whole path");
  }
  return chosen.value;
}

Result<SharedSections> read_shared_file(const std::filesystem::path& path, FileReader& reader) {
  if (path.empty()) return SharedSections();
  const auto text = reader.read_text(path);
  if (!text && text.error().code == Code::not_found) return SharedSections();
  DAVIT_CHECK(text);
  return parse_shared_file(*text, path.string());
}

/// Adds the sections with this heading, such as "profile work". False if there is none.
Result<bool> add_sections(const SharedSections& sections, std::string_view heading,
                          Profile& profile, const std::string& prefix = "") {
  bool found = false;
  std::map<std::string, Setting> added;
  for (const auto& section : sections) {
    if (text::trim(section.name + " " + section.subsection) != heading) continue;
    found = true;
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
  return found;
}

/// For AWS's command, each section of a file inherits from that file's [DEFAULT].
Result<bool> add_profile(const SharedSections& sections, const std::vector<std::string>& headings,
                         Profile& profile) {
  auto merged = profile;
  DAVIT_CHECK(add_sections(sections, "DEFAULT", merged));
  bool found = false;
  for (const auto& heading : headings) {
    DAVIT_TRY(const bool present, add_sections(sections, heading, merged));
    found |= present;
  }
  if (found) profile = std::move(merged);
  return found;
}

}  // namespace

Setting first_set(std::initializer_list<Setting> candidates) {
  for (const auto& candidate : candidates) {
    if (candidate.is_set()) return candidate;
  }
  return {};
}

Setting variable(const Environment& environment, const std::string& name) {
  return {std::string(text::trim(environment.get(name))), {.source = name}};
}

Setting Profile::get(const std::string& key) const {
  const auto found = settings.find(key);
  return found == settings.end() ? Setting() : found->second;
}

Setting Profile::endpoint_of(std::string_view service) const {
  return first_set({get(fmt::format("services.{}.endpoint_url", service)), get("endpoint_url")});
}

Result<SharedFiles> SharedFiles::read(const Environment& environment, FileReader& reader) {
  SharedFiles files;
  DAVIT_TRY(files.config_.path, shared_file_path(environment, "AWS_CONFIG_FILE", "config"));
  DAVIT_TRY(files.credentials_.path,
            shared_file_path(environment, "AWS_SHARED_CREDENTIALS_FILE", "credentials"));
  for (auto* file : {&files.config_, &files.credentials_}) {
    DAVIT_TRY(file->sections, read_shared_file(file->path, reader));
  }
  return files;
}

Result<Profile> SharedFiles::profile(const Setting& name) const {
  Profile profile{.name = name.value};
  const bool is_default = name.value == "default";
  std::vector<std::string> headings{"profile " + name.value};
  if (is_default) headings.insert(headings.begin(), "default");
  DAVIT_TRY(const bool in_config, add_profile(config_.sections, headings, profile));
  DAVIT_TRY(const bool in_credentials, add_profile(credentials_.sections, {name.value}, profile));
  if (!in_config && !in_credentials && !is_default) {
    return kit::fail_at(name.place, "there is no profile '{}' in '{}' or '{}'", name.value,
                        config_.path.string(), credentials_.path.string());
  }
  if (const auto services = profile.get("services"); services.is_set()) {
    DAVIT_TRY(const bool found,
              add_sections(config_.sections, "services " + services.value, profile, "services."));
    if (!found) {
      return kit::fail_at(services.place, "there is no section [services {}]", services.value);
    }
  }
  return profile;
}

}  // namespace davit::ec2
