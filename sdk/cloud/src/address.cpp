#include <algorithm>
#include <ostream>

#include <arpa/inet.h>

#include <davit/cloud/address.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

constexpr std::array<std::uint8_t, 12> v4_mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.contains('\0')) return std::nullopt;
  IpAddress address;
  address.v6_ = text.contains(':');
  const int family = address.v6_ ? AF_INET6 : AF_INET;
  if (inet_pton(family, std::string(text).c_str(), address.bytes_.data()) != 1) return std::nullopt;
  if (!address.v6_ ||
      !std::equal(v4_mapped_prefix.begin(), v4_mapped_prefix.end(), address.bytes_.begin())) {
    return address;
  }
  IpAddress unmapped;
  std::copy_n(&address.bytes_[v4_mapped_prefix.size()], 4, unmapped.bytes_.begin());
  return unmapped;
}

bool IpAddress::is_unspecified() const { return bytes_ == decltype(bytes_){}; }

std::string IpAddress::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(v6_ ? AF_INET6 : AF_INET, bytes_.data(), text.data(), text.size());
  return text.data();
}

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const auto slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const auto network = IpAddress::parse(text.substr(0, slash));
  if (!network) return std::nullopt;

  const auto written_length = text::parse_number<unsigned>(text.substr(slash + 1));
  if (!written_length) return std::nullopt;
  auto length = *written_length;
  if (text.contains(':') && !network->is_v6()) {
    constexpr unsigned mapped_bits = v4_mapped_prefix.size() * 8;
    if (length < mapped_bits) return std::nullopt;
    length -= mapped_bits;
  }
  if (length > (network->is_v6() ? 128U : 32U)) return std::nullopt;

  Cidr cidr;
  cidr.network_ = network->truncated(length);
  cidr.prefix_length_ = length;
  return cidr;
}

IpAddress IpAddress::truncated(unsigned bits) const {
  IpAddress prefix = *this;
  for (auto& byte : prefix.bytes_) {
    const unsigned kept = std::min(bits, 8U);
    byte &= static_cast<std::uint8_t>(0xff00U >> kept);
    bits -= kept;
  }
  return prefix;
}

std::string Cidr::to_string() const {
  return network_.to_string() + '/' + std::to_string(prefix_length_);
}

std::ostream& operator<<(std::ostream& out, const Cidr& cidr) { return out << cidr.to_string(); }

bool Cidr::contains(const IpAddress& address) const {
  return address.truncated(prefix_length_) == network_;
}

}  // namespace davit
