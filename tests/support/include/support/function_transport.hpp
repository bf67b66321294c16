#pragma once

#include <functional>
#include <memory>

#include <davit/http/transport.hpp>

namespace davit::testing {

class FunctionTransport final : public http::Transport {
 public:
  using Send = std::function<Task<http::Response>(http::Request)>;

  explicit FunctionTransport(Send send) : send_(std::move(send)) {}

  Task<http::Response> send(http::Request request) override { return send_(std::move(request)); }

 private:
  Send send_;
};

/// A request that passes `is_victim` has its effect, and then the connection breaks.
inline std::shared_ptr<http::Transport> losing_replies(
    std::shared_ptr<http::Transport> inner, std::function<bool(const http::Request&)> is_victim) {
  return std::make_shared<FunctionTransport>(
      // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): the transport keeps it
      [inner = std::move(inner),
       is_victim = std::move(is_victim)](http::Request request) -> Task<http::Response> {
        auto reply = co_await inner->send(request);
        if (is_victim(request)) co_return fail(Code::unavailable, "the connection broke");
        co_return reply;
      });
}

}  // namespace davit::testing
