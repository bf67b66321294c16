#include "dial.hpp"

#include <optional>
#include <vector>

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

}  // namespace

Task<std::unique_ptr<Connection>> dial(Context context, Origin origin) {
  DAVIT_CO_TRY(const auto endpoints, co_await look_up(context.executor, origin));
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
