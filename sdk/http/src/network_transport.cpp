#include <memory>
#include <optional>
#include <utility>

#include <davit/core/concurrency.hpp>
#include <davit/http/transport.hpp>

#include "exchange.hpp"

namespace davit::http {
namespace {

/// Runs one step of an exchange, and explains its failure.
template <class T>
Task<T> run_step(Exchange& exchange, Duration limit, Task<T> step) {
  auto outcome = co_await with_deadline(*exchange.context().clock, limit, std::move(step));
  if (outcome) co_return outcome;
  auto error = exchange.explain(std::move(outcome).error());
  exchange.context().log->trace("HTTP exchange failed", {{"error", error.message}});
  co_return fail(std::move(error));
}

class NetworkBody final : public BodyStream {
 public:
  explicit NetworkBody(Exchange exchange) : state_(std::make_shared<State>(std::move(exchange))) {}

  Task<std::string> read(Duration silence) override { return read_from(state_, silence); }

 private:
  struct State {
    Exchange exchange;
    /// Kept, so that a second read cannot take a broken stream's end for a clean one.
    std::optional<Error> fault;
  };

  static Task<std::string> read_from(std::shared_ptr<State> state, Duration silence) {
    if (state->fault) co_return fail(*state->fault);
    auto bytes = co_await run_step(state->exchange, silence, state->exchange.read_some());
    if (bytes) co_return bytes;
    const auto code = bytes.error().code;
    if (code != Code::deadline_exceeded && code != Code::cancelled) state->fault = bytes.error();
    co_return bytes;
  }

  std::shared_ptr<State> state_;
};

Task<Response> send_whole(Exchange exchange) {
  DAVIT_CO_CHECK(co_await run_step(exchange, exchange.request().timeout, exchange.run()));
  auto& reply = exchange.reply();
  co_return Response{reply.status, std::move(reply.headers), std::move(reply.body)};
}

Task<StreamedResponse> open_stream(Exchange exchange) {
  DAVIT_CO_CHECK(co_await run_step(exchange, exchange.request().timeout, exchange.start()));
  exchange.release();
  StreamedResponse response{.status = exchange.reply().status, .headers = exchange.reply().headers};
  response.body = std::make_unique<NetworkBody>(std::move(exchange));
  co_return response;
}

class NetworkTransport final : public Transport {
 public:
  explicit NetworkTransport(std::shared_ptr<Network> network) : network_(std::move(network)) {}

  Task<Response> send(Request request) override {
    return send_whole({network_, std::move(request)});
  }
  Task<StreamedResponse> open(Request request) override {
    return open_stream({network_, std::move(request)});
  }

 private:
  std::shared_ptr<Network> network_;
};

}  // namespace

Result<std::shared_ptr<Transport>> make_transport(Context context, TransportOptions options) {
  DAVIT_TRY(auto tls, ClientTls::make(options.tls));
  Pool pool(context.clock, options.max_idle_connections);
  return std::make_shared<NetworkTransport>(
      std::make_shared<Network>(std::move(context), std::move(tls), std::move(options.proxy),
                                std::move(pool), options.refuse_link_local));
}

}  // namespace davit::http
