#include "proxy.hpp"

#include <algorithm>

#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include <davit/core/text.hpp>

namespace davit::http {
namespace {

namespace ip = boost::asio::ip;

/// `network` is a CIDR or a single address.
bool network_holds(std::string_view network, const ip::address& host) {
  boost::system::error_code error;
  if (!network.contains('/')) return ip::make_address(network, error) == host && !error;
  if (host.is_v4()) {
    const auto range = ip::make_network_v4(network, error).canonical();
    return !error && ip::network_v4(host.to_v4(), range.prefix_length()).canonical() == range;
  }
  const auto range = ip::make_network_v6(network, error).canonical();
  return !error && ip::network_v6(host.to_v6(), range.prefix_length()).canonical() == range;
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
  boost::system::error_code is_name;
  const auto address = ip::make_address(origin.host, is_name);
  return is_name ? domain_holds(entry, origin.host) : network_holds(entry, address);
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
