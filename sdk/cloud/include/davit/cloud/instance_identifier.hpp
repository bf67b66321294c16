#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <davit/core/result.hpp>

namespace davit {

/// What a set of credentials can see. Not finding an instance means nothing outside its scope.
struct Scope {
  /// May be empty, on a cloud without regions.
  std::string region;
  /// The id of the project or account. Never empty.
  std::string project;

  /// The stored form is "<region>/<project>", with "%" and "/" in either percent-encoded.
  static Result<Scope> parse(std::string_view text);
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const Scope&, const Scope&) = default;
};

/// Which instance: enough to look it up and to delete it.
struct InstanceIdentifier {
  /// The providerID's scheme, such as "openstack". Empty if the providerID has none.
  std::string provider;
  /// The cloud's own id.
  std::string id;
  /// What a providerID holds between "://" and the last "/": a region in
  /// "openstack://RegionOne/7", "/us-east-1a" in "aws:///us-east-1a/i-7".
  std::string location;
  /// A providerID lacks this, so Nodes and Machines record it beside one.
  std::optional<Scope> scope;
  /// The whole providerID, on a cloud whose form is not "<provider>://<location>/<id>", such as
  /// "hcloud://7". `Provider::read_provider_id` must give the other members back from it.
  std::string custom_provider_id;

  /// Reads the common forms: "<provider>://<location>/<id>", "<provider>://<id>" and
  /// "<location>/<id>". `provider_id()` gives the same text back. Prefer `Cloud::read_provider_id`,
  /// which knows the provider's own forms too.
  static Result<InstanceIdentifier> parse(std::string_view provider_id);
  [[nodiscard]] std::string provider_id() const;

  /// Whether the ids are equal, and the providers and scopes too where both state them.
  [[nodiscard]] bool names_same_instance(const InstanceIdentifier& other) const;

  friend bool operator==(const InstanceIdentifier&, const InstanceIdentifier&) = default;
};

std::ostream& operator<<(std::ostream& out, const Scope& scope);
std::ostream& operator<<(std::ostream& out, const InstanceIdentifier& identifier);

}  // namespace davit
