#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/sync.hpp>
#include <davit/http/url.hpp>
#include <davit/kube/client.hpp>

namespace davit::kube::detail {

enum class Verb { get, list, watch, create, update, patch, remove, discover };

/// One request to the API, before it is encoded.
struct Call {
  Verb verb = Verb::get;
  Target target;
  http::Query query;
  std::string body;

  /// Such as "patch nodes/status 'a'".
  [[nodiscard]] std::string operation() const;
  /// `error`, within `operation`.
  [[nodiscard]] std::unexpected<Error> failed(const Error& error) const;
};

/// "nodes/status", "machines.davit.dev". Two groups may have a resource of one name.
std::string metric_label(const Target& target);

/// A list or a watch of what `options` select.
Call collection_call(Verb verb, const Resource& resource, const ListOptions& options);

/// What the copies of a client share: the way to the server and the limits on it. Callers keep
/// the channel and the call alive while they await.
class Channel {
 public:
  Channel(Context context, std::shared_ptr<http::Transport> transport, std::string server_url,
          ClientOptions options);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const std::shared_ptr<http::Transport>& transport() const { return transport_; }
  [[nodiscard]] const std::string& server_url() const { return server_url_; }
  [[nodiscard]] const ClientOptions& options() const { return options_; }
  [[nodiscard]] std::size_t in_progress() const { return in_progress_; }

  /// The reply, of any status, once throttling has been waited out.
  Task<http::Response> send(const Call& call);
  /// The JSON object of a successful reply.
  [[nodiscard]] Result<json::Document> decode(const Call& call, const http::Response& reply) const;
  /// The body of a successful reply, as it arrives.
  Task<std::unique_ptr<http::BodyStream>> open(const Call& call);

 private:
  [[nodiscard]] Result<http::Request> encode(const Call& call) const;
  /// `status` is zero if there was no reply.
  void record(const Call& call, int status, TimePoint start) const;
  /// Holds back every request if the reply asks for that, and gives the wait that it names.
  std::optional<Duration> pause_if_throttled(const Call& call, const http::Response& reply);

  Context context_;
  std::shared_ptr<http::Transport> transport_;
  std::string server_url_;
  ClientOptions options_;
  RateLimiter limiter_;
  Semaphore slots_;
  std::size_t in_progress_ = 0;
};

}  // namespace davit::kube::detail
