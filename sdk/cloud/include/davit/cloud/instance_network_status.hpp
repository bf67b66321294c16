#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/instance_status.hpp>

namespace davit {

/// The caller's context for putting addresses in order.
struct AddressPreference {
  /// A network's name or id.
  std::string primary_network;
  /// Addresses within these go first: by the position of their CIDR, then by value.
  std::vector<Cidr> cidr_order;
  /// The kubelet's choice: one address, or one of each family.
  std::vector<IpAddress> provided;
  bool ipv6_first = false;
  /// Those in use, by type and value. They keep their order, as far as the members above leave it
  /// open.
  std::vector<InstanceAddress> current;

  friend bool operator==(const AddressPreference&, const AddressPreference&) = default;
};

/// An instance's addresses, derived from a status with no further call.
///
/// The order never depends on a reply's. It goes by `provided`, `cidr_order`, type, primary
/// network, `ipv6_first`, `current`, family, interface, network name, `secondary` and value. No
/// type lists an address twice.
class InstanceNetworkStatus {
 public:
  /// Each `provided` address must be one of the instance's, or this fails with
  /// `Code::failed_precondition` and lists them. Other addresses of its type are left out.
  /// An unlisted address in `current` stays, in place of a new one of its interface and family.
  static Result<InstanceNetworkStatus> of(const InstanceStatus& status,
                                          const AddressPreference& preference);

  [[nodiscard]] const std::vector<InstanceAddress>& addresses() const { return addresses_; }
  /// Those of one network, given by name or id.
  [[nodiscard]] std::vector<InstanceAddress> on_network(std::string_view network) const;
  /// The first of that type.
  [[nodiscard]] std::optional<InstanceAddress> primary(
      AddressType type = AddressType::internal_ip) const;

 private:
  InstanceNetworkStatus() = default;

  std::vector<InstanceAddress> addresses_;
};

}  // namespace davit
