#pragma once

#include <map>
#include <string>

#include <davit/core/file.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/kit/ini.hpp>

#include "cloud_config.hpp"

namespace davit::ec2 {

Setting first_set(std::initializer_list<Setting> candidates);

/// `~/.aws/config` or `~/.aws/credentials`, or the file that the environment names in its place.
struct SharedFile {
  std::filesystem::path path;
  /// Empty if the file is missing.
  std::vector<kit::ini::Section> sections;
};

/// One profile of the shared files.
struct Profile {
  std::string name;
  std::map<std::string, Setting> settings;

  [[nodiscard]] Setting get(const std::string& key) const {
    return settings.contains(key) ? settings.at(key) : Setting();
  }
};

/// Every place that a setting can come from.
struct SettingSources {
  CloudConfig file;
  Environment environment;
  FileReader reader;
  SharedFile config_file;
  SharedFile credentials_file;
  /// The one in use.
  Profile profile;

  /// Fills in the last three, or brings them up to date.
  Result<void> read_shared_files();
  /// The credentials file wins. Only "default" may be missing.
  [[nodiscard]] Result<Profile> profile_named(const Setting& name) const;

  /// Trimmed, since a value from a Kubernetes Secret often ends in a line break.
  [[nodiscard]] Setting variable(const std::string& name) const;
  /// The profile's `key`, unless the variable "AWS_<KEY>" is set.
  [[nodiscard]] Setting variable_or_key(const std::string& key) const;
  [[nodiscard]] Result<bool> is_on(const std::string& key) const {
    return variable_or_key(key).as_switch(key);
  }
  /// From the cloud config's ServiceOverride. Its URL is empty if there is none.
  [[nodiscard]] Endpoint override_for(std::string_view service, std::string_view region) const;
};

}  // namespace davit::ec2
