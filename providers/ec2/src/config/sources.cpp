#include "sources.hpp"

#include <davit/core/text.hpp>

namespace davit::ec2 {

Result<void> SettingSources::read_shared_files() {
  const auto name = first_set(
      {file.profile, variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"), {"default", {}}});
  DAVIT_TRY(shared_files, SharedFiles::read(environment, reader));
  DAVIT_TRY(profile, shared_files.profile(name));
  return ok();
}

Setting SettingSources::variable(const std::string& name) const {
  return ec2::variable(environment, name);
}

Setting SettingSources::variable_or_key(const std::string& key) const {
  return first_set({variable("AWS_" + text::to_upper(key)), profile.get(key)});
}

Result<bool> SettingSources::is_on(const std::string& key) const {
  const auto setting = variable_or_key(key);
  if (!setting.is_set()) return false;
  if (const auto on = kit::parse_switch(setting.value)) return *on;
  return kit::fail_at(setting.place, "{} must be true or false", key);
}

std::optional<Endpoint> SettingSources::override_for(std::string_view service,
                                                     std::string_view region) const {
  for (const auto& one : file.overrides) {
    if (one.service == service && (one.region.empty() || one.region == region)) return one.endpoint;
  }
  return std::nullopt;
}

}  // namespace davit::ec2
