#include "traffic.hpp"

#include <algorithm>
#include <cstdint>

namespace davit::testing::fake_openstack {
namespace {

using Fault = FakeOpenStack::Fault;
using Route = FakeOpenStack::Route;

std::string_view path_of(std::string_view url) {
  const auto path = url.substr(std::min(url.find('/', url.find("://") + 3), url.size()));
  return path.substr(0, path.find('?'));
}

Route route_of(const http::Request& request) {
  const auto path = path_of(request.url);
  if (request.method == "POST" && path == "/identity/v3/auth/tokens") return Route::login;
  if (request.method != "GET") return Route::other;
  if (path == "/compute/v2.1" || path == "/compute/v2.1/") return Route::discovery;
  if (path == "/network" || path == "/network/") return Route::discovery;
  if (path == "/compute/v2.1/limits") return Route::limits;
  if (path == "/compute/v2.1/servers/detail" || path == "/compute/v2.1/servers") {
    return Route::list_servers;
  }
  if (path.starts_with("/compute/v2.1/servers/")) return Route::get_server;
  if (path.starts_with("/compute/v2.1/flavors")) return Route::flavors;
  if (path == "/network/v2.0/ports") return Route::ports;
  if (path == "/network/v2.0/networks") return Route::networks;
  return Route::other;
}

std::optional<Fault> take_fault(std::vector<Fault>& faults, const http::Request& request) {
  const auto fault = std::ranges::find_if(faults, [&](const Fault& one) {
    return one.times != 0 && (one.method.empty() || one.method == request.method) &&
           path_of(request.url).contains(one.path);
  });
  if (fault == faults.end()) return std::nullopt;
  if (fault->skip > 0) {
    --fault->skip;
    return std::nullopt;
  }
  if (fault->times != Fault::always) --fault->times;
  return *fault;
}

/// What the caller gets, and how much later than usual.
struct Delivery {
  Result<Response> reply;
  Duration delay{};
  /// Takes the place of `reply` once an event has filled it in.
  std::shared_ptr<Response> later;
};

Response injected_refusal(const http::Request& request, int status) {
  constexpr std::string_view message = "injected fault";
  if (path_of(request.url).starts_with("/load-balancer")) return refuse_as_octavia(status, message);
  if (!path_of(request.url).starts_with("/network")) return refuse(status, message);
  return refuse_as_neutron(status, "InjectedFault", message);
}

std::shared_ptr<Response> serve_later(Api& api, const http::Request& request, Duration delay) {
  auto reply = std::make_shared<Response>();
  api.store.after(delay, [&api, request, reply] { *reply = api.serve(request).response; });
  return reply;
}

Delivery strike(Api& api, const Fault& fault, const http::Request& request) {
  const auto lost = [] { return fail(Code::unavailable, "the connection was reset (injected)"); };
  switch (fault.kind) {
    case Fault::Kind::fail:
      return {injected_refusal(request, fault.status)};
    case Fault::Kind::fail_after_effect:
      api.serve(request);
      return {injected_refusal(request, fault.status)};
    case Fault::Kind::throttle: {
      auto refusal = injected_refusal(request, 429);
      const auto seconds = std::chrono::ceil<std::chrono::seconds>(fault.delay);
      refusal.headers.set("Retry-After", std::to_string(seconds.count()));
      return {std::move(refusal)};
    }
    case Fault::Kind::unreachable:
      return {fail(Code::unreachable, "the connection was refused (injected)")};
    case Fault::Kind::lose_reply:
      api.serve(request);
      return {lost()};
    case Fault::Kind::act_late:
      serve_later(api, request, fault.delay);
      return {lost()};
    case Fault::Kind::act_twice:
      api.serve(request);
      return {lost(), fault.delay, serve_later(api, request, fault.delay)};
    case Fault::Kind::hang:
      return {lost(), std::chrono::years(1)};
  }
  std::unreachable();
}

Delivery decide_delivery(FakeOpenStack::State& state, Route route, const http::Request& request) {
  // A copy, so that a hook may replace itself.
  if (const auto hook = state.hook) {
    if (auto reply = hook(route, request)) return {*std::move(reply)};
  }
  if (const auto fault = take_fault(state.faults, request)) {
    return strike(state.api, *fault, request);
  }
  auto answer = state.api.serve(request);
  state.servers_listed += answer.listed_servers;
  const auto& options = state.api.store.options;
  const auto each = path_of(request.url).ends_with("/detail")
                        ? options.listed_server_latency
                        : options.briefly_listed_server_latency;
  return {std::move(answer.response), each * static_cast<std::int64_t>(answer.listed_servers)};
}

/// Books the first free worker for `work`, and gives the wait for it. As in a real service, it
/// stays busy even if the client gives up.
Duration book_worker(FakeOpenStack::State& state, Duration work) {
  const auto now = state.context.clock->now();
  state.busy_until.resize(state.api.store.options.requests_at_once, now);
  if (state.busy_until.empty()) return Duration::zero();
  auto& free_at = *std::ranges::min_element(state.busy_until);
  const auto start = std::max(free_at, now);
  free_at = start + work;
  return start - now;
}

class TransportToFake final : public http::Transport {
 public:
  TransportToFake(std::shared_ptr<FakeOpenStack::State> state, Context caller)
      : state_(std::move(state)), caller_(std::move(caller)) {}

  Task<Response> send(http::Request request) override {
    if (request.method != "GET") DAVIT_CO_CHECK(caller_.check_may_write());
    const auto timeout = request.timeout;
    co_return co_await carry(state_, std::move(request), timeout);
  }

 private:
  std::shared_ptr<FakeOpenStack::State> state_;
  Context caller_;
};

}  // namespace

Task<Response> carry(std::shared_ptr<FakeOpenStack::State> state, http::Request request,
                     Duration timeout) {
  const auto route = route_of(request);
  ++state->counts[route];
  if (request.method != "GET" && route != Route::login) ++state->writes;
  auto& options = state->api.store.options;
  auto latency = options.request_latency + options.route_latency[route];
  auto delivery = decide_delivery(*state, route, request);
  latency += delivery.delay;
  latency += book_worker(*state, latency);
  DAVIT_CO_CHECK(co_await state->context.clock->sleep_for(std::min(latency, timeout)));
  if (latency > timeout) {
    co_return fail(Code::deadline_exceeded, "no reply within {}", format_duration(timeout));
  }
  if (!delivery.later) co_return std::move(delivery.reply);
  state->api.store.catch_up();
  co_return std::move(*delivery.later);
}

std::shared_ptr<http::Transport> transport_to(std::shared_ptr<FakeOpenStack::State> state,
                                              Context caller) {
  return std::make_shared<TransportToFake>(std::move(state), std::move(caller));
}

}  // namespace davit::testing::fake_openstack
