#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/rate_limiter.hpp>
#include <davit/http/transport.hpp>
#include <davit/kube/object.hpp>

namespace davit::kube {

namespace detail {
struct Channel;
}  // namespace detail

struct ClientOptions {
  /// None by default: requests are bounded in number instead, and a 429 is obeyed.
  RateLimit rate_limit;
  /// Watches do not count.
  std::size_t max_concurrent_requests = 32;
  Duration request_timeout = std::chrono::seconds(30);
  /// Sends every write with `dryRun=All`, so that the server checks it and stores nothing.
  bool dry_run = false;
  /// How long one call waits out 429s in all, and the most that one 429 pauses the client.
  Duration max_throttle_wait = std::chrono::minutes(1);
};

struct ListOptions {
  /// Empty for all namespaces.
  std::string ns;
  /// In the syntax of kubectl's `--selector` and `--field-selector`.
  std::string label_selector;
  std::string field_selector;
  /// Zero for the whole list in one reply. Parsing a page takes several times its size in memory.
  int page_size = 100;
  /// When the server is asked to end a watch. By default, at random in 45 to 90 seconds.
  std::optional<std::chrono::seconds> watch_timeout;
};

struct DeleteOptions {
  /// Preconditions: if set and different, the delete fails with `Code::conflict`.
  std::string uid;
  std::string resource_version;
  std::optional<std::int64_t> grace_period_seconds;
};

/// Where a request goes.
struct Target {
  Resource resource;
  ObjectKey key;
  /// Such as "status" or "eviction".
  std::string subresource;
};

enum class WatchEventType { added, modified, deleted, bookmark };

/// The Kubernetes API as JSON; `Api<T>` adds types. A 429 that asks for a wait is waited out and
/// repeated, except on an eviction or a watch. A resource that the server is still loading is
/// waited for for five seconds, by a watch too. An error carries the server's words and causes,
/// without the credentials of `connect`, and its warnings are logged. Copies share their connection
/// and limits, and its tasks do not refer to it. A write must pass `Context::check_may_write`.
///
/// `Code::not_found` is the server's word that an object is missing. Any other 404, for a resource
/// that is not installed or from a proxy, is `Code::unsupported`.
///
/// Unlike client-go, it repeats neither a 5xx nor a read whose connection broke: controllers and
/// caches do.
class Client {
 public:
  /// `transport` adds any credentials: see `connect`.
  Client(Context context, std::shared_ptr<http::Transport> transport, std::string server_url,
         ClientOptions options = {});

  [[nodiscard]] const Context& context() const;
  [[nodiscard]] const std::string& server_url() const;
  [[nodiscard]] const ClientOptions& options() const;
  /// The same connection under limits of its own, for work that must not queue behind the rest.
  [[nodiscard]] Client with_options(ClientOptions options) const;
  /// Requests sent or waiting their turn, watches aside.
  [[nodiscard]] std::size_t requests_in_progress() const;

  Task<json::Document> get(Target target) const;
  /// POSTs to the collection, or to the object's subresource if the target names one. Without a
  /// subresource it adds `apiVersion` and `kind`.
  Task<json::Document> create(Target target, json::Object body) const;
  /// Applies a JSON merge patch, whatever the object's version unless the patch names one.
  Task<json::Document> merge_patch(Target target, json::Object patch) const;
  /// PUTs the whole object, so a field that `body` lacks is lost. It must have the resource version
  /// that was read, and fails with `Code::conflict` if that is no longer the latest.
  Task<json::Document> replace(Target target, json::Object body) const;
  /// Success may mean only that the deletion has begun, as with finalizers.
  Task<void> remove(Target target, DeleteOptions options) const;

  /// Calls `on_item` for each object of a consistent list, page by page, and gives the list's
  /// resource version. After an error, `Code::expired` among them, discard what was seen.
  Task<std::string> list(Resource resource, ListOptions options,
                         std::function<Result<void>(json::View)> on_item) const;

  struct WatchHandlers {
    /// The server has accepted the watch. Optional.
    std::function<void()> on_open;
    std::function<Result<void>(WatchEventType, json::View)> on_event;
  };

  /// One watch from `resource_version`, until the server closes it cleanly. Fails with
  /// `Code::expired` if that version is too old, and `Code::deadline_exceeded` if the server
  /// falls silent. `Cache` resumes after all of these.
  Task<void> watch(Resource resource, ListOptions options, std::string resource_version,
                   WatchHandlers handlers) const;

  /// Whether the server has this resource, such as a custom one.
  Task<bool> serves(Resource resource) const;
  Task<std::optional<Resource>> first_unserved(std::vector<Resource> resources) const;
  /// For the group, version and kind of an owner reference. Empty if the kind is not served.
  Task<std::string> plural_of(Resource resource) const;

 private:
  friend struct detail::Channel;

  std::shared_ptr<detail::Channel> channel_;
};

}  // namespace davit::kube
