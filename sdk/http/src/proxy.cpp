#include "proxy.hpp"

#include <algorithm>

#include <boost/asio/ip/address.hpp>

#include <davit/core/text.hpp>

namespace davit::http {
namespace {

namespace ip = boost::asio::ip;

/// An IPv4 address is mapped into IPv6, so that one comparison serves both.
std::optional<ip::address_v6::bytes_type> address_bytes(std::string_view text) {
  boost::system::error_code error;
  const auto address = ip::make_address(std::string(text), error);
  if (error) return std::nullopt;
  if (address.is_v6()) return address.to_v6().to_bytes();
  return ip::make_address_v6(ip::v4_mapped, address.to_v4()).to_bytes();
}

/// `network` is a CIDR or a single address.
bool network_holds(std::string_view network, std::string_view host) {
  constexpr unsigned all_bits = 128;
  constexpr unsigned mapped_prefix_bits = 96;
  const auto slash = network.find('/');
  const auto base = address_bytes(network.substr(0, slash));
  const auto address = address_bytes(host);
  if (!base || !address) return false;

  unsigned bits = all_bits;
  if (slash != std::string_view::npos) {
    const auto length = text::parse_number<unsigned>(network.substr(slash + 1));
    if (!length || *length > all_bits) return false;
    bits = *length;
    if (network.contains(':') != host.contains(':')) return false;
    if (!network.contains(':')) bits += mapped_prefix_bits;
  }
  if (bits > all_bits) return false;
  for (unsigned bit = 0; bit < bits; ++bit) {
    if ((((*base)[bit / 8] ^ (*address)[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

/// As in Go, "a.test" covers itself and what is under it, and ".a.test" only the latter.
bool domain_holds(std::string_view domain, std::string_view host) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  if (domain.empty() || !host.ends_with(domain)) return false;
  host.remove_suffix(domain.size());
  return domain.starts_with('.') || host.empty() || host.ends_with('.');
}

bool entry_covers(std::string_view entry, const Origin& origin) {
  if (entry == "*") return true;
  const auto colon = entry.rfind(':');
  if (colon != std::string_view::npos && (entry.find(':') == colon || entry.contains("]:"))) {
    if (entry.substr(colon + 1) != std::to_string(origin.port)) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  return address_bytes(origin.host) ? network_holds(entry, origin.host)
                                    : domain_holds(entry, origin.host);
}

bool list_covers(std::string_view list, const Origin& origin) {
  const auto lowered = text::to_lower(list);
  return std::ranges::any_of(text::split(lowered, ','), [&](std::string_view entry) {
    return entry_covers(text::trim(entry), origin);
  });
}

}  // namespace

ProxyOptions ProxyOptions::from(const Environment& environment) {
  const auto either_case = [&](std::string_view name) {
    const auto value = environment.get(name);
    return value.empty() ? environment.get(text::to_lower(name)) : value;
  };
  ProxyOptions options{.https_proxy = Secret(either_case("HTTPS_PROXY")),
                       .http_proxy = Secret(either_case("HTTP_PROXY")),
                       .no_proxy = either_case("NO_PROXY")};
  options.bypass_loopback = !options.https_proxy.empty() || !options.http_proxy.empty();
  return options;
}

Result<std::optional<ProxyTarget>> choose_proxy(const ProxyOptions& options, const Origin& origin) {
  const auto url = text::trim((origin.tls ? options.https_proxy : options.http_proxy).reveal());
  if (url.empty() || list_covers(options.no_proxy, origin) ||
      (options.bypass_loopback && list_covers("localhost,127.0.0.0/8,::1", origin))) {
    return std::nullopt;
  }
  const auto scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  const auto scheme = has_scheme ? text::to_lower(url.substr(0, scheme_end)) : "http";
  const auto rest = url.substr(has_scheme ? scheme_end + 3 : 0);
  const bool socks = scheme == "socks5" || scheme == "socks5h";
  auto proxy = Target::parse(fmt::format("{}://{}", socks ? "http" : scheme, rest));
  if (!proxy) {
    return fail(Code::invalid_argument,
                "the proxy for {} must have the form http://[user:password@]host[:port], or the "
                "same with https or socks5, with the user and password percent-encoded",
                origin.tls ? "HTTPS" : "HTTP");
  }
  constexpr int socks_port = 1080;
  if (socks && !text::to_lower(rest).contains(proxy->origin.host_and_port()))
    proxy->origin.port = socks_port;
  return ProxyTarget{*std::move(proxy), socks};
}

}  // namespace davit::http
