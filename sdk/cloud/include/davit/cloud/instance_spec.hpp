#pragma once

#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/result.hpp>
#include <davit/core/secret.hpp>

namespace davit {

struct NetworkInterfaceSpec {
  std::string network;
  /// Empty to let the cloud choose.
  std::string subnet;
  std::string address;

  friend bool operator==(const NetworkInterfaceSpec&, const NetworkInterfaceSpec&) = default;
};

/// A volume that is made and deleted with its instance.
struct VolumeSpec {
  /// Unique within the instance. The boot volume needs none.
  std::string name;
  int size_gib = 0;
  /// Empty for the cloud's default.
  std::string type;
  std::string zone;

  friend bool operator==(const VolumeSpec&, const VolumeSpec&) = default;
};

/// What to create. References go by name or id, and an ambiguous name is an error. A provider
/// honours each field that is set, or rejects it by name.
struct InstanceSpec {
  std::string name;
  std::string image;
  /// A flavor, on OpenStack.
  std::string machine_type;
  std::string zone;
  std::vector<NetworkInterfaceSpec> interfaces;
  std::vector<std::string> security_groups;
  std::string key_pair;
  /// A server group, on OpenStack.
  std::string placement_group;
  Secret user_data;
  std::optional<VolumeSpec> boot_volume;
  std::vector<VolumeSpec> extra_volumes;
  /// Keys that start with "davit", in any case, are reserved for the owner mark.
  std::map<std::string, std::string> metadata;
  /// What only one cloud has. The provider validates these.
  std::map<std::string, std::string> options;

  /// The checks that hold on every cloud.
  [[nodiscard]] Result<void> validate() const;

  friend bool operator==(const InstanceSpec&, const InstanceSpec&) = default;
};

/// The optional fields of `InstanceSpec`. A provider lists those it honours and `Cloud` rejects
/// the rest, so a field added later is never silently ignored.
enum class SpecField {
  zone,
  interfaces,
  security_groups,
  key_pair,
  placement_group,
  user_data,
  boot_volume,
  extra_volumes,
  metadata,
  options,
};

/// The member's name: "key_pair".
std::string_view to_string(SpecField field);
/// The optional fields that `spec` sets.
std::vector<SpecField> fields_set_in(const InstanceSpec& spec);

std::ostream& operator<<(std::ostream& out, const InstanceSpec& spec);

}  // namespace davit
