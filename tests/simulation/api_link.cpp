#include "api_link.hpp"

namespace davit::simulation {
namespace {

constexpr std::string_view api_url = "https://api-server.invalid";

http::Response api_refusal(int status, std::string_view reason) {
  http::Response response{
      .status = status,
      .body = fmt::format(R"({{"kind": "Status", "apiVersion": "v1", "status": "Failure",
                              "code": {}, "reason": "{}", "message": "injected"}})",
                          status, reason)};
  response.headers.set("Content-Type", "application/json");
  if (status == 429) response.headers.set("Retry-After", "1");
  return response;
}

struct ApiLink {
  KubeWorld* world;
  std::shared_ptr<Link> process;

  [[nodiscard]] bool is_cut() const {
    return world->api_is_down || world->now() < process->cut_until;
  }
};

class UnreliableWatch final : public http::BodyStream {
 public:
  UnreliableWatch(ApiLink link, std::unique_ptr<http::BodyStream> stream)
      : link_(std::move(link)),
        stream_(std::move(stream)),
        after_restore_(link_.world->was_restored) {}

  Task<std::string> read(Duration silence) override {
    auto& world = *link_.world;
    auto chunk = co_await stream_->read(silence);
    if (!chunk && chunk.error().code == Code::cancelled) co_return chunk;
    DAVIT_CO_CHECK(co_await link_.process->await_reply({}));
    DAVIT_CO_CHECK(chunk);
    const bool expired = world.strikes(faults::expired_watch);
    if (expired) world.server.compact();
    const bool server_lost = world.api_is_down || world.was_restored != after_restore_;
    if (expired || server_lost || world.strikes(faults::broken_watch)) {
      co_return fail(Code::unavailable, "the watch's connection was reset");
    }
    // A partition is silent: the events come when it ends.
    auto arrival = link_.process->cut_until;
    if (world.strikes(faults::stale_cache)) {
      arrival = std::max(arrival, world.now() + world.between(100ms, 8s));
    }
    if (arrival > world.now()) {
      DAVIT_CO_CHECK(co_await link_.process->await_reply(arrival - world.now()));
    }
    co_return chunk;
  }

 private:
  ApiLink link_;
  std::unique_ptr<http::BodyStream> stream_;
  bool after_restore_;
};

Task<http::Response> deliver(ApiLink link, http::Request request) {
  auto& world = *link.world;
  const auto transport = world.server.transport(link.process->who);
  DAVIT_CO_TRY(auto response, co_await transport->send(request));
  if (world.journal.keeps_history() && request.method != "GET" &&
      !request.url.contains("/events") && !request.url.contains("/leases")) {
    world.journal.note(link.process->who, "{} {}: {}", request.method,
                       request.url.substr(api_url.size()), response.status);
  }
  co_return response;
}

Task<void> deliver_late(ApiLink link, http::Request request) {
  auto& world = *link.world;
  DAVIT_CO_CHECK(co_await world.clock().sleep_for(world.between(1ms, request_timeout / 2)));
  DAVIT_CO_CHECK(co_await deliver(link, std::move(request)));
  co_return ok();
}

Task<http::Response> exchange_with_api(ApiLink link, http::Request request, Duration longest) {
  auto& world = *link.world;
  DAVIT_CO_CHECK(co_await world.clock().sleep_for(world.between(1ms, longest)));

  const bool changes = request.method != "GET";
  const bool updates = request.method == "PATCH" || request.method == "PUT";
  if (world.strikes(faults::api_error)) co_return api_refusal(500, "InternalError");
  if (world.strikes(faults::api_throttling)) co_return api_refusal(429, "TooManyRequests");
  if (updates && world.strikes(faults::api_conflict)) co_return api_refusal(409, "Conflict");
  if (changes && world.strikes(faults::api_late_write)) {
    world.tasks.push_back(world.loop.start(deliver_late(link, std::move(request))));
    co_return fail(Code::unavailable, "the connection was lost");
  }

  auto response = co_await deliver(link, std::move(request));
  if (changes) link.process->risk_crash();
  if (changes && world.strikes(faults::api_lost_reply)) {
    co_return fail(Code::unavailable, "the connection was lost");
  }
  co_return response;
}

Task<http::Response> send_to_api(ApiLink link, http::Request request) {
  auto& world = *link.world;
  if (link.is_cut()) co_return fail(Code::unreachable, "no route to the server");
  const Duration longest = world.strikes(faults::api_lag) ? request_timeout / 2 : 30ms;
  auto response = co_await exchange_with_api(link, std::move(request), longest);
  if (!response && response.error().code == Code::cancelled) co_return response;
  DAVIT_CO_CHECK(co_await link.process->await_reply(world.between(1ms, longest)));
  co_return response;
}

Task<http::StreamedResponse> open_unreliably(ApiLink link, http::Request request) {
  auto& world = *link.world;
  if (link.is_cut()) co_return fail(Code::unreachable, "no route to the server");
  const auto transport = world.server.transport(link.process->who);
  DAVIT_CO_TRY(auto response, co_await transport->open(std::move(request)));
  response.body = std::make_unique<UnreliableWatch>(link, std::move(response.body));
  co_return response;
}

class UnreliableTransport final : public http::Transport {
 public:
  explicit UnreliableTransport(ApiLink link) : link_(std::move(link)) {}

  Task<http::Response> send(http::Request request) override {
    return send_to_api(link_, std::move(request));
  }

  Task<http::StreamedResponse> open(http::Request request) override {
    return open_unreliably(link_, std::move(request));
  }

 private:
  ApiLink link_;
};

}  // namespace

kube::Client connect_to_api(KubeWorld& world, const std::shared_ptr<Link>& link) {
  return {link->context, std::make_shared<UnreliableTransport>(ApiLink{&world, link}),
          std::string(api_url), kube::ClientOptions{.request_timeout = request_timeout}};
}

}  // namespace davit::simulation
