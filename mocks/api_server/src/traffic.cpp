#include "traffic.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "refusal.hpp"
#include "rest.hpp"

namespace davit::testing::api {
namespace {

template <class T>
Task<T> time_out(std::shared_ptr<Clock> clock, TimePoint deadline, Duration limit) {
  DAVIT_CO_CHECK(co_await clock->sleep_until(deadline));
  co_return fail(Code::deadline_exceeded, "no answer in {}", format_duration(limit));
}

class SilentStream final : public http::BodyStream {
 public:
  explicit SilentStream(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  Task<std::string> read(Duration silence) override {
    return time_out<std::string>(clock_, clock_->after(silence), silence);
  }

 private:
  std::shared_ptr<Clock> clock_;
};

http::Response injected_failure(const ApiFault& fault, const ApiCall& call) {
  if (fault.body) return {.status = fault.status, .body = *fault.body};
  if (fault.status == 404 && call.verb == "list") return no_such_path().error().to_response();
  auto refusal = refuse(fault.status, fmt::format("injected failure {}", fault.status)).error();
  if (fault.status == 409 && call.verb == "create") refusal.reason = "AlreadyExists";
  refusal.name = call.key.name;
  refusal.retry_after = fault.retry_after;
  return refusal.to_response();
}

/// One user's way to the server. Each exchange has its own copy, so it outlives the transport.
struct Link {
  std::shared_ptr<Storage> storage;
  std::shared_ptr<Traffic> traffic;
  std::string user;

  [[nodiscard]] ApiCall call_of(const Request& request) const {
    return {.verb = request.verb,
            .resource = request.subresource.empty() ? request.plural
                                                    : request.plural + "/" + request.subresource,
            .key = request.key,
            .user = user,
            .time = storage->context().clock->now()};
  }

  /// Empty if the request is never answered.
  [[nodiscard]] std::optional<Reply> answer(const Request& request, const ApiCall& call,
                                            const std::shared_ptr<const ApiFault>& fault) const {
    if (fault && fault->before) fault->before(call);
    if (fault && fault->kind == ApiFault::Kind::fail) {
      return Reply{.response = injected_failure(*fault, call)};
    }
    if (fault && fault->kind == ApiFault::Kind::hang) {
      if (request.verb != "watch") return std::nullopt;
      return Reply{.stream = std::make_unique<SilentStream>(storage->context().clock)};
    }
    return serve(storage, request);
  }
};

Task<Reply> round_trip(Link link, http::Request wire) {
  DAVIT_CO_TRY(const auto request, Request::parse(wire));
  auto& traffic = *link.traffic;
  const auto& context = link.storage->context();
  const auto deadline = context.clock->after(wire.timeout);
  const auto call = link.call_of(request);
  const auto number = traffic.calls_cleared + traffic.calls.size();
  traffic.calls.push_back(call);

  if (traffic.latency > wire.timeout) {
    co_return co_await time_out<Reply>(context.clock, deadline, wire.timeout);
  }
  if (traffic.latency > Duration::zero()) {
    DAVIT_CO_CHECK(co_await context.clock->sleep_for(traffic.latency));
  } else {
    // Other tasks get their turn, as they would over a network.
    co_await boost::asio::post(context.executor, boost::asio::use_awaitable);
  }

  const auto fault = traffic.fault_for(call);
  auto reply = link.answer(request, call, fault);
  if (!reply) co_return co_await time_out<Reply>(context.clock, deadline, wire.timeout);
  if (number >= traffic.calls_cleared) {
    traffic.calls[number - traffic.calls_cleared].status = reply->response.status;
  }
  if (fault && fault->kind == ApiFault::Kind::lose_reply) {
    co_return fail(Code::unavailable, "the connection was lost before the reply");
  }
  co_return *std::move(reply);
}

Task<http::Response> whole_reply(Task<Reply> exchange, Duration silence) {
  DAVIT_CO_TRY(auto reply, co_await std::move(exchange));
  while (reply.stream) {
    DAVIT_CO_TRY(const auto chunk, co_await reply.stream->read(silence));
    if (chunk.empty()) break;
    reply.response.body += chunk;
  }
  co_return std::move(reply.response);
}

Task<http::StreamedResponse> streamed_reply(Task<Reply> exchange) {
  DAVIT_CO_TRY(auto reply, co_await std::move(exchange));
  http::StreamedResponse streamed{.status = reply.response.status,
                                  .headers = std::move(reply.response.headers),
                                  .body = std::move(reply.stream)};
  if (!streamed.body) streamed.body = http::BodyStream::of(std::move(reply.response.body));
  co_return streamed;
}

class ServerTransport final : public http::Transport {
 public:
  explicit ServerTransport(Link link) : link_(std::move(link)) {}

  Task<http::Response> send(http::Request request) override {
    const auto silence = request.timeout;
    return whole_reply(round_trip(link_, std::move(request)), silence);
  }

  Task<http::StreamedResponse> open(http::Request request) override {
    return streamed_reply(round_trip(link_, std::move(request)));
  }

 private:
  Link link_;
};

}  // namespace

bool matches(const ApiMatch& match, const ApiCall& call) {
  const auto agrees = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  return agrees(match.verb, call.verb) && agrees(match.resource, call.resource) &&
         agrees(match.name, call.key.name) && agrees(match.user, call.user);
}

std::shared_ptr<const ApiFault> Traffic::fault_for(const ApiCall& call) {
  std::shared_ptr<const ApiFault> striking;
  for (const auto& held : faults) {
    auto& fault = *held;
    if (fault.times == 0 || !matches(fault.match, call)) continue;
    if (fault.skip > 0) {
      --fault.skip;
    } else if (!striking) {
      if (fault.times > 0) --fault.times;
      striking = held;
    }
  }
  return striking;
}

std::shared_ptr<http::Transport> make_server_transport(std::shared_ptr<Storage> storage,
                                                       std::shared_ptr<Traffic> traffic,
                                                       std::string user) {
  return std::make_shared<ServerTransport>(
      Link{.storage = std::move(storage), .traffic = std::move(traffic), .user = std::move(user)});
}

}  // namespace davit::testing::api
