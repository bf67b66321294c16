#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/testing/actions.hpp>
#include <davit/testing/fake_broker.hpp>

#include "inventory.hpp"

namespace davit::testing {
namespace {

/// Hands requests straight to a server's handler.
class HandlerTransport final : public http::Transport {
 public:
  HandlerTransport(std::shared_ptr<Clock> clock, http::Server::Handler handler)
      : clock_(std::move(clock)), handler_(std::move(handler)) {}

  Task<http::Response> send(http::Request request) override {
    const auto timeout = request.timeout;
    return with_deadline(*clock_, timeout, handler_(std::move(request)));
  }

 private:
  std::shared_ptr<Clock> clock_;
  http::Server::Handler handler_;
};

}  // namespace

struct FakeBroker::State {
  using Kind = BrokerFault::Kind;

  static Task<http::Response> handle(std::shared_ptr<State> self, http::Request request) {
    auto parsed = osb::ParsedRequest::of(request);
    const auto index = self->calls.size();
    const BrokerCall call{
        .verb = parsed.verb, .request = std::move(request), .time = self->context.clock->now()};
    self->calls.push_back(call);
    const auto fault = self->take_fault(parsed.verb);
    if (fault.before) fault.before(call);
    // Even with no latency this yields, so that a caller can be cancelled before the effect.
    DAVIT_CO_CHECK(co_await self->context.clock->sleep_for(self->inventory.options().latency));

    parsed.doomed = fault.kind == Kind::fail_operation;
    auto response = osb::json_reply(fault.status, fault.body, fault.retry_after);
    if (fault.kind != Kind::fail && fault.kind != Kind::hang) {
      auto served = self->serve(call.request, parsed);
      if (fault.kind != Kind::fail_after_effect) response = std::move(served);
    }
    if (fault.kind == Kind::lose_reply) co_return fail(Code::unavailable, "the reply was lost");
    if (fault.kind == Kind::hang || fault.kind == Kind::hang_after_effect) {
      co_return co_await detail::until_cancelled<Result<http::Response>>();
    }
    self->calls[index].status = response.status;
    co_return response;
  }

  http::Response serve(const http::Request& request, const osb::ParsedRequest& parsed) {
    const auto& demanded = inventory.options().authorization;
    if (!demanded.empty() && request.headers.get("Authorization") != demanded) {
      return osb::error_reply(401, "wrong credentials");
    }
    if (!request.headers.get("X-Broker-API-Version").value_or("").starts_with("2.")) {
      return osb::error_reply(412, "X-Broker-API-Version must be 2.x");
    }
    return inventory.serve(parsed);
  }

  BrokerFault take_fault(std::optional<BrokerVerb> verb) {
    for (auto& fault : faults) {
      if (fault.times == 0 || (fault.verb && fault.verb != verb)) continue;
      if (fault.skip > 0) {
        --fault.skip;
        continue;
      }
      if (fault.times > 0) --fault.times;
      return fault;
    }
    return {.kind = Kind::pass};
  }

  Context context;
  osb::Inventory inventory;
  std::vector<BrokerFault> faults;
  std::vector<BrokerCall> calls;
};

FakeBroker::FakeBroker(const Context& context, FakeBrokerOptions options)
    : state_(std::make_shared<State>(
          State{.context = context, .inventory = osb::Inventory(context, std::move(options))})) {}

FakeBrokerOptions& FakeBroker::options() { return state_->inventory.options(); }

http::Server::Handler FakeBroker::handler() const { return std::bind_front(State::handle, state_); }

Result<std::shared_ptr<broker::Broker>> FakeBroker::connect(
    const broker::Endpoint& endpoint) const {
  return broker::connect(state_->context, endpoint,
                         [this](const Context& context, const http::TransportOptions& /*options*/)
                             -> Result<std::shared_ptr<http::Transport>> {
                           return std::make_shared<HandlerTransport>(context.clock, handler());
                         });
}

void FakeBroker::inject(BrokerFault fault) { state_->faults.push_back(std::move(fault)); }
void FakeBroker::clear_faults() { state_->faults.clear(); }
void FakeBroker::remove(const std::string& id) { state_->inventory.erase(id); }

std::vector<BrokerResource> FakeBroker::instances() const { return state_->inventory.list(false); }
std::vector<BrokerResource> FakeBroker::bindings() const { return state_->inventory.list(true); }
const std::vector<BrokerCall>& FakeBroker::calls() const { return state_->calls; }

int FakeBroker::count(BrokerVerb verb) const {
  return static_cast<int>(std::ranges::count_if(
      state_->calls, [verb](const BrokerCall& call) { return call.verb == verb; }));
}

}  // namespace davit::testing
