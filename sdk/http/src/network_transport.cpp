#include <memory>
#include <optional>
#include <utility>

#include <davit/core/concurrency.hpp>
#include <davit/http/transport.hpp>

#include "exchange.hpp"

namespace davit::http {
namespace {

std::unexpected<Error> report_failure(const Exchange& exchange, Error cause) {
  auto error = exchange.explain(std::move(cause));
  exchange.context().log->trace("HTTP exchange failed", {{"error", error.message}});
  return fail(std::move(error));
}

class NetworkBody final : public BodyStream {
 public:
  explicit NetworkBody(Exchange exchange) : state_(std::make_shared<State>(std::move(exchange))) {}

  Task<std::string> read(Duration silence) override { return read_from(state_, silence); }

 private:
  struct State {
    explicit State(Exchange started) : exchange(std::move(started)) {}

    Exchange exchange;
    /// Kept, so that a second read cannot take a broken stream's end for a clean one.
    std::optional<Error> fault;
  };

  static Task<std::string> read_from(std::shared_ptr<State> state, Duration silence) {
    if (state->fault) co_return fail(*state->fault);
    auto& exchange = state->exchange;
    auto bytes = co_await with_deadline(*exchange.context().clock, silence, exchange.read_some());
    if (bytes) co_return bytes;
    const auto failure = report_failure(exchange, std::move(bytes).error());
    const auto code = failure.error().code;
    if (code != Code::deadline_exceeded && code != Code::cancelled) state->fault = failure.error();
    co_return failure;
  }

  std::shared_ptr<State> state_;
};

Task<Response> send_over(std::shared_ptr<Network> network, Request request) {
  const auto timeout = request.timeout;
  Exchange exchange(std::move(network), std::move(request));
  auto outcome = co_await with_deadline(*exchange.context().clock, timeout, exchange.run());
  if (!outcome) co_return report_failure(exchange, std::move(outcome).error());
  auto& reply = exchange.reply();
  co_return Response{
      .status = reply.status, .headers = std::move(reply.headers), .body = std::move(reply.body)};
}

Task<StreamedResponse> open_over(std::shared_ptr<Network> network, Request request) {
  const auto timeout = request.timeout;
  Exchange exchange(std::move(network), std::move(request));
  auto outcome = co_await with_deadline(*exchange.context().clock, timeout, exchange.start());
  if (!outcome) co_return report_failure(exchange, std::move(outcome).error());
  exchange.release();
  StreamedResponse response{.status = exchange.reply().status, .headers = exchange.reply().headers};
  response.body = std::make_unique<NetworkBody>(std::move(exchange));
  co_return response;
}

class NetworkTransport final : public Transport {
 public:
  explicit NetworkTransport(Network network)
      : network_(std::make_shared<Network>(std::move(network))) {}

  Task<Response> send(Request request) override { return send_over(network_, std::move(request)); }

  Task<StreamedResponse> open(Request request) override {
    return open_over(network_, std::move(request));
  }

 private:
  std::shared_ptr<Network> network_;
};

}  // namespace

Result<std::shared_ptr<Transport>> make_transport(Context context, TransportOptions options) {
  DAVIT_TRY(auto tls, ClientTls::make(options.tls));
  Pool pool(context.clock, options.max_idle_connections);
  return std::make_shared<NetworkTransport>(
      Network{.context = std::move(context),
              .tls = std::move(tls),
              .proxy = std::move(options.proxy),
              .pool = std::move(pool),
              .refuse_link_local = options.refuse_link_local});
}

}  // namespace davit::http
