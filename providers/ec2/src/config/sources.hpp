#pragma once

#include <optional>
#include <string>

#include "cloud_config.hpp"
#include "profile.hpp"

namespace davit::ec2 {

/// Every place that a setting can come from.
struct SettingSources {
  CloudConfig file;
  Environment environment;
  FileReader reader;
  SharedFiles shared_files;
  /// The one in use.
  Profile profile;

  /// Fills in the last two, or brings them up to date.
  Result<void> read_shared_files();

  [[nodiscard]] Setting variable(const std::string& name) const;
  /// The profile's `key`, unless the variable "AWS_<KEY>" is set.
  [[nodiscard]] Setting variable_or_key(const std::string& key) const;
  /// `variable_or_key` as true or false. False if it is not set.
  [[nodiscard]] Result<bool> is_on(const std::string& key) const;
  /// From the cloud config's ServiceOverride.
  [[nodiscard]] std::optional<Endpoint> override_for(std::string_view service,
                                                     std::string_view region) const;
};

}  // namespace davit::ec2
