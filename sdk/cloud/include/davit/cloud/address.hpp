#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace davit {

/// An IPv4 or IPv6 address. IPv4 sorts first, and an IPv4-mapped address is its IPv4 address.
class IpAddress {
 public:
  static std::optional<IpAddress> parse(std::string_view text);

  [[nodiscard]] bool is_v6() const { return v6_; }
  [[nodiscard]] bool is_unspecified() const;
  /// The canonical spelling.
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const IpAddress&, const IpAddress&) = default;

 private:
  friend class Cidr;
  IpAddress() = default;
  [[nodiscard]] IpAddress truncated(unsigned bits) const;

  bool v6_ = false;
  std::array<std::uint8_t, 16> bytes_{};
};

class Cidr {
 public:
  static std::optional<Cidr> parse(std::string_view text);

  [[nodiscard]] const IpAddress& network() const { return network_; }
  [[nodiscard]] unsigned prefix_length() const { return prefix_length_; }
  [[nodiscard]] bool contains(const IpAddress& address) const;
  /// The canonical spelling.
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const Cidr&, const Cidr&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Cidr& cidr);

 private:
  Cidr() = default;

  IpAddress network_;
  unsigned prefix_length_ = 0;
};

/// In the order in which addresses are listed.
enum class AddressType { internal_ip, external_ip, internal_dns, hostname, external_dns };

/// Kubernetes's spelling: "InternalIP".
std::string_view to_string(AddressType type);

struct InstanceAddress {
  AddressType type = AddressType::internal_ip;
  std::string address;
  /// The name and id of its network, where it has one.
  std::string network;
  std::string network_id;
  /// The position of its interface, where the cloud keeps one. Never its position in a reply.
  int interface_index = 0;
  /// Its interface has a main address of this family, which goes first. It may be a pod's.
  bool secondary = false;

  friend bool operator==(const InstanceAddress&, const InstanceAddress&) = default;
};

std::ostream& operator<<(std::ostream& out, const IpAddress& address);
std::ostream& operator<<(std::ostream& out, const InstanceAddress& address);

}  // namespace davit
