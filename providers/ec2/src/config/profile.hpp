#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include <davit/core/environment.hpp>
#include <davit/core/file_reader.hpp>
#include <davit/kit/ini.hpp>

namespace davit::ec2 {

/// A value, and where it was written.
struct Setting {
  std::string value;
  kit::Place place;

  [[nodiscard]] bool is_set() const { return !value.empty(); }
};

Setting first_set(std::initializer_list<Setting> candidates);

/// Trimmed, since a value from a Kubernetes Secret often ends in a line break.
Setting variable(const Environment& environment, const std::string& name);

/// One profile of AWS's shared files.
struct Profile {
  std::string name;
  std::map<std::string, Setting> settings;

  /// Empty if it is not set.
  [[nodiscard]] Setting get(const std::string& key) const;
  /// From its `services` section, or else its `endpoint_url`.
  [[nodiscard]] Setting endpoint_of(std::string_view service) const;
};

/// `~/.aws/config` and `~/.aws/credentials`, or the files that the environment names.
class SharedFiles {
 public:
  /// Either file may be missing.
  static Result<SharedFiles> read(const Environment& environment, FileReader& reader);

  /// The credentials file wins. Only "default" may be missing.
  [[nodiscard]] Result<Profile> profile(const Setting& name) const;
  [[nodiscard]] const std::filesystem::path& credentials_path() const { return credentials_.path; }

 private:
  struct File {
    std::filesystem::path path;
    std::vector<kit::ini::Section> sections;
  };

  File config_;
  File credentials_;
};

}  // namespace davit::ec2
