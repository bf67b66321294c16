#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include <boost/describe/enum.hpp>

#include <davit/core/sync.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/credential.hpp>
#include <davit/kube/client.hpp>

namespace davit::kube::detail {

BOOST_DEFINE_ENUM_CLASS(Verb, get, list, watch, create, update, patch, remove, discover)

/// One request to the API, before it is encoded.
struct Call {
  Verb verb = Verb::get;
  Target target;
  http::Query query;
  std::string body;
  /// Those of the credentials that it was sent with.
  std::vector<Secret> secrets;

  /// Such as "patch nodes/status 'a'".
  [[nodiscard]] std::string operation() const;
  /// `error`, within `operation`.
  [[nodiscard]] std::unexpected<Error> failed(const Error& error) const;
};

/// "nodes/status", "machines.davit.dev". Two groups may have a resource of one name.
std::string metric_label(const Target& target);

/// A list or a watch of what `options` select.
Call collection_call(Verb verb, const Resource& resource, const ListOptions& options);

/// When the server is asked to end a watch.
std::chrono::seconds watch_timeout(const ListOptions& options, Random& random);

/// What the copies of a client share: the way to the server and the limits on it. Callers keep
/// the channel and the call alive while they await.
struct Channel {
  Context context;
  std::shared_ptr<http::Transport> transport;
  std::string server_url;
  ClientOptions options;
  /// `kit::Authorize` for a request that waits no longer than `patience`.
  std::function<Task<kit::Credential>(Duration patience)> authorize =
      [](Duration) -> Task<kit::Credential> { co_return kit::Credential(); };
  RateLimiter limiter{context.clock, options.rate_limit};
  Semaphore slots{std::max<std::size_t>(options.max_concurrent_requests, 1)};
  /// Counts the requests that hold a slot or wait for one.
  Semaphore in_progress{SIZE_MAX};

  static const std::shared_ptr<Channel>& of(const Client& client) { return client.channel_; }

  /// The reply, of any status, once throttling has been waited out.
  Task<http::Response> send(Call& call);
  /// The JSON object of a successful reply.
  [[nodiscard]] Result<json::Document> decode(const Call& call, const http::Response& reply) const;
  /// The body of a successful reply, as it arrives.
  Task<std::unique_ptr<http::BodyStream>> open(Call& call);
};

/// The version that this list would have now, at the cost of one object.
Task<std::string> latest_version(std::shared_ptr<Channel> channel, Call list);

}  // namespace davit::kube::detail
