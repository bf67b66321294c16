#pragma once

#include <functional>
#include <memory>
#include <string>

#include <davit/core/concurrency.hpp>
#include <davit/http/transport.hpp>

#include "link.hpp"

// The unreliable way from a process to the cloud.
namespace davit::simulation {

struct CloudRequest {
  enum class Effect { reads, creates, updates, deletes };

  Effect effect = Effect::reads;
  /// The id of what it deletes, or of the instance that it gives a floating IP.
  std::string target;
  std::string description;
};

/// `perform` has the effect, and keeps the reply for its caller, who may be gone by then. It never
/// waits, and gives a few words for the history. An error here means that no reply arrived.
Task<void> send_unreliably(std::shared_ptr<Link> link, CloudRequest request,
                           std::function<Task<std::string>()> perform);

template <class T>
Task<std::string> keep_reply(Task<T> call, std::shared_ptr<std::optional<Result<T>>> slot) {
  const auto kept = co_await detail::store_result(std::move(call), *slot);
  co_return kept ? "ok" : kept.error().message;
}

/// The same for a call of the fake provider.
template <class T>
Task<T> call_unreliably(std::shared_ptr<Link> link, CloudRequest request,
                        std::function<Task<T>()> method) {
  const auto reply = std::make_shared<std::optional<Result<T>>>();
  const std::function<Task<std::string>()> perform = [method, reply] {
    return keep_reply(method(), reply);
  };
  DAVIT_CO_CHECK(co_await send_unreliably(std::move(link), std::move(request), perform));
  co_return reply->value_or(fail(Code::internal, "no reply"));
}

/// The same for a cloud that speaks HTTP.
std::shared_ptr<http::Transport> make_cloud_transport(
    std::shared_ptr<Link> link, CloudRequest (*classify)(const http::Request&),
    std::function<http::Response(const http::Request&)> serve);

}  // namespace davit::simulation
