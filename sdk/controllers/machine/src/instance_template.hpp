#pragma once

#include <optional>
#include <string>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/instance_spec.hpp>
#include <davit/core/json.hpp>

namespace davit::machine {

/// What a Machine's spec and a bastion's have in common, in the cloud's types.
struct InstanceTemplate {
  /// Without its name and its user data.
  InstanceSpec spec;
  std::optional<FloatingIpSpec> floating_ip;
  /// Empty for no user data.
  std::string data_secret_name;
  /// Each value as "path=value", sorted. It has only the fields above, and none that has its
  /// default, so a release that adds a field finds no bastion changed.
  std::string canonical_text;

  /// Reads the members `instance`, `failureDomain` and `bootstrap` of `view`.
  static InstanceTemplate from_json(json::View view);

  /// With one port on that network, if it has no ports of its own.
  [[nodiscard]] InstanceTemplate on_network(const std::string& primary_network) const;
};

}  // namespace davit::machine
