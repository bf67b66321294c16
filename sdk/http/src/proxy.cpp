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

// RFC 1928, and RFC 1929 for the password.
constexpr char socks_version = 5;
constexpr char no_login = 0;
constexpr char password_login = 2;
constexpr char connect_command = 1;
constexpr char ipv4_type = 1;
constexpr char name_type = 3;
constexpr char ipv6_type = 4;

Task<std::string> read_exactly(Connection& connection, std::size_t count) {
  while (connection.input().size() < count) {
    DAVIT_CO_TRY(const bool more, co_await connection.receive());
    if (!more) co_return fail(Code::unreachable, "it closed the connection");
  }
  std::string bytes(connection.input().substr(0, count));
  connection.consume(count);
  co_return bytes;
}

Result<std::string> with_length(std::string_view text) {
  if (text.size() > 255) return fail(Code::unreachable, "SOCKS takes names of up to 255 bytes");
  return static_cast<char>(text.size()) + std::string(text);
}

Result<std::string> socks_address(const std::string& host) {
  boost::system::error_code is_name;
  const auto address = boost::asio::ip::make_address(host, is_name);
  const auto typed = [](char type, const auto& bytes) {
    return type + std::string(bytes.begin(), bytes.end());
  };
  if (is_name) {
    DAVIT_TRY(const auto name, with_length(host));
    return typed(name_type, name);
  }
  return address.is_v4() ? typed(ipv4_type, address.to_v4().to_bytes())
                         : typed(ipv6_type, address.to_v6().to_bytes());
}

Task<void> socks_login(Connection& connection, std::string_view user_information) {
  std::string methods{no_login};
  if (!user_information.empty()) methods += password_login;
  DAVIT_CO_CHECK(co_await connection.write(socks_version + *with_length(methods)));
  DAVIT_CO_TRY(const auto choice, co_await read_exactly(connection, 2));
  if (choice[0] != socks_version) co_return fail(Code::unreachable, "it does not speak SOCKS 5");
  if (!methods.contains(choice[1])) co_return fail(Code::unreachable, "it asks for another login");
  if (choice[1] == no_login) co_return ok();

  const auto colon = std::min(user_information.find(':'), user_information.size());
  DAVIT_CO_TRY(const auto user, with_length(user_information.substr(0, colon)));
  user_information.remove_prefix(std::min(colon + 1, user_information.size()));
  DAVIT_CO_TRY(const auto password, with_length(user_information));
  DAVIT_CO_CHECK(co_await connection.write('\1' + user + password));
  DAVIT_CO_TRY(const auto verdict, co_await read_exactly(connection, 2));
  if (verdict[1] != 0) co_return fail(Code::unreachable, "it refused the user or password");
  co_return ok();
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

Task<void> open_socks_tunnel(Connection& connection, Secret user_information, Origin origin) {
  DAVIT_CO_CHECK(co_await socks_login(connection, user_information.reveal()));
  DAVIT_CO_TRY(const auto address, socks_address(origin.host));
  const std::string command{socks_version, connect_command, 0};
  const std::string port{static_cast<char>(origin.port / 256),
                         static_cast<char>(origin.port % 256)};
  DAVIT_CO_CHECK(co_await connection.write(command + address + port));

  // The reply has the request's form. Its fifth byte is a name's length, or begins an address.
  DAVIT_CO_TRY(const auto reply, co_await read_exactly(connection, 5));
  if (reply[1] != 0) {
    co_return fail(Code::unreachable, "it refused a tunnel with SOCKS code {}", int{reply[1]});
  }
  std::size_t rest = reply[3] == ipv6_type ? 15 : 3;
  if (reply[3] == name_type) rest = static_cast<unsigned char>(reply[4]);
  DAVIT_CO_CHECK(co_await read_exactly(connection, rest + port.size()));
  co_return ok();
}

}  // namespace davit::http
