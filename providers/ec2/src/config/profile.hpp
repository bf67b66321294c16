#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <davit/core/detail/config_text.hpp>
#include <davit/core/environment.hpp>
#include <davit/ec2/credentials.hpp>

namespace davit::ec2 {

/// A value, and where it was written.
struct Setting {
  std::string value;
  detail::Place place;
};

/// Where one profile of AWS's shared files is kept.
struct ProfileLocation {
  std::string name;
  std::filesystem::path config_file;
  std::filesystem::path credentials_file;

  /// An empty `name` stands for `AWS_PROFILE`, or else "default".
  static ProfileLocation from(const Environment& environment, std::string name);
};

class Profile {
 public:
  /// Either file may be missing. The credentials file wins.
  static Result<Profile> read(const ProfileLocation& location);

  [[nodiscard]] bool exists() const { return exists_; }
  /// Empty if it is not set.
  [[nodiscard]] Setting get(const std::string& key) const;
  /// From its `services` section, or else its `endpoint_url`.
  [[nodiscard]] Setting endpoint_of(std::string_view service) const;
  [[nodiscard]] Result<Credentials> credentials() const;

 private:
  ProfileLocation location_;
  bool exists_ = false;
  std::map<std::string, Setting> settings_;
};

/// Refuses what cannot be a key or token, and says where it is without showing it.
Result<Credentials> make_credentials(const Setting& key_id, const Setting& secret,
                                     const Setting& token);

}  // namespace davit::ec2
