#include "dial.hpp"

#include <vector>

#include <boost/asio/ip/network_v6.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>

namespace davit::http {
namespace {

using Endpoints = std::vector<Tcp::endpoint>;

/// For an address that is not the last, so that a silent one leaves time for the others.
constexpr Duration address_patience = std::chrono::seconds(3);

Task<Endpoints> look_up(Executor executor, Origin origin) {
  boost::system::error_code not_an_address;
  const auto address = boost::asio::ip::make_address(origin.host, not_an_address);
  if (!not_an_address) {
    co_return Endpoints(1, Tcp::endpoint(address, static_cast<std::uint16_t>(origin.port)));
  }

  // A lookup cannot be interrupted, so we wait for a signal, which can, and leave it behind.
  const auto answer = std::make_shared<Result<Endpoints>>();
  const Signal answered;
  Tcp::resolver resolver(executor);
  resolver.async_resolve(
      origin.host, std::to_string(origin.port), Tcp::resolver::numeric_service,
      [answer, answered, host = origin.host](const boost::system::error_code& error,
                                             const Tcp::resolver::results_type& results) {
        *answer = Endpoints(results.begin(), results.end());
        if (results.empty()) {
          *answer = fail(Code::unreachable, "cannot resolve '{}': {}", host, error.message());
        }
        answered.notify_all();
      });
  DAVIT_CO_CHECK(co_await answered.wait());
  co_return std::move(*answer);
}

Task<std::unique_ptr<Connection>> connect_to(Executor executor, Tcp::endpoint endpoint) {
  Tcp::socket socket(executor);
  boost::system::error_code error;
  auto token = boost::asio::redirect_error(boost::asio::use_awaitable, error);
  co_await socket.async_connect(endpoint, token);
  if (error == boost::asio::error::operation_aborted) co_return fail(Code::cancelled, "cancelled");
  if (error) co_return fail(Code::unreachable, "{}", error.message());
  co_return std::make_unique<Connection>(std::move(socket));
}

Result<void> check_addresses(const Origin& origin, const Endpoints& endpoints) {
  for (const auto& endpoint : endpoints) {
    if (const auto address = endpoint.address().to_string(); is_link_local(address)) {
      return fail(Code::invalid_argument, "host '{}' is refused: {} is a link-local address",
                  origin.host, address);
    }
  }
  return ok();
}

}  // namespace

bool is_link_local(std::string_view address) {
  namespace ip = boost::asio::ip;
  boost::system::error_code not_an_address;
  const auto parsed = ip::make_address(address.substr(0, address.find('%')), not_an_address);
  if (not_an_address) return false;
  const auto v6 = parsed.is_v6() ? parsed.to_v6() : make_address_v6(ip::v4_mapped, parsed.to_v4());
  const auto within = [&](const char* network, unsigned short bits) {
    return ip::network_v6(v6, bits).network() == ip::make_address_v6(network);
  };
  // IPv4's range as mapped, as compatible and behind NAT64; then EC2's and Google's.
  return v6.is_link_local() || within("::ffff:169.254.0.0", 112) || within("::169.254.0.0", 112) ||
         within("64:ff9b::169.254.0.0", 112) || within("fd00:ec2::", 32) ||
         within("fd20:ce::254", 128);
}

Task<void> check_not_link_local(Context context, Origin origin) {
  const auto endpoints = co_await look_up(context.executor, origin);
  co_return check_addresses(origin, endpoints.value_or(Endpoints()));
}

Task<std::unique_ptr<Connection>> dial(Context context, Origin origin, bool refuse_link_local) {
  DAVIT_CO_TRY(const auto endpoints, co_await look_up(context.executor, origin));
  if (refuse_link_local) DAVIT_CO_CHECK(check_addresses(origin, endpoints));
  std::string cause;
  for (const auto& endpoint : endpoints) {
    const auto limit = &endpoint == &endpoints.back() ? Duration::max() : address_patience;
    auto connection =
        co_await with_deadline(*context.clock, limit, connect_to(context.executor, endpoint));
    if (connection || connection.error().code == Code::cancelled) co_return connection;
    cause = connection.error().message;
  }
  co_return fail(Code::unreachable, "cannot connect to {}: {}", origin.host_and_port(), cause);
}

}  // namespace davit::http
