#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/credential.hpp>
#include <davit/kit/effect_tracker.hpp>

namespace davit::kit {

/// A request, relative to a service's URL. Its segments and parameters are plain text.
struct Call {
  std::string method = "GET";
  std::vector<std::string> path;
  http::Query query;
  /// Null for none. Sent as JSON, unless it is a string and `headers` has a `Content-Type` that is
  /// not JSON.
  json::Value body;
  http::Headers headers;
  /// What the request holds that no error may quote, such as user data.
  std::vector<Secret> secrets;
  /// If set, the outcome of a change is noted there. It must outlive the call.
  EffectTracker* effects = nullptr;
  /// For a POST that changes nothing, such as a login or a search.
  bool read_only = false;
  std::size_t body_limit = http::default_body_limit;

  [[nodiscard]] bool is_change() const { return !read_only && method != "GET" && method != "HEAD"; }
};

/// A reply that is no success.
struct Refusal {
  int status = 0;
  /// The service's name for the error, such as "itemNotFound".
  std::string kind;
  /// Its message as sent, which may echo a secret. Show `error` instead.
  std::string words;
  /// Whether the body is in the service's own form. Otherwise a proxy may have answered.
  bool from_service = false;
  Error error;
};

/// A proxy may refuse access or ask for patience, but it knows nothing of a request's subject.
bool proxy_can_tell(Code code);

struct Reply : http::Response {
  /// Names the request in errors: "GET https://api.test/servers".
  std::string request;
  std::optional<Refusal> refusal;

  /// The body of a success.
  [[nodiscard]] Result<json::Document> document() const;
};

struct RestOptions {
  std::string url;
  /// For errors, such as "the compute service". Optional.
  std::string name;
  Authorize authorize = fixed_credential({});
  /// Refines a refusal, which comes with the usual code for its status, its `Retry-After`, and the
  /// words of `message` or `error.message`. Unless it sets `from_service`, a code that a proxy
  /// cannot tell becomes `Code::bad_reply`. So a gateway's 404 is never `Code::not_found`.
  std::function<void(Refusal&, json::View body, const http::Headers&)> read_refusal;
  /// Sees the outcome of each request that was sent, as for metrics. Optional.
  std::function<void(const Call&, const Result<http::Response>&)> on_response;
  Duration timeout = std::chrono::seconds(60);
};

/// Where a list's pages have their items and their cursor.
struct Paging {
  /// The member that holds the array. Empty if the page is the array.
  std::string items;
  /// The query parameter that takes a cursor.
  std::string parameter;
  /// The next page's cursor; empty on the last. Null for a list that has no pages.
  std::function<Result<std::string>(json::View page, const http::Headers&)> next;
};

/// Calls one JSON service. It repeats only a request that got a 401, as `send_authorized` does. A
/// change must pass `Context::check_may_change`, and its error says whether it may have had effect.
/// Copies share their login, and its tasks do not refer to it.
class RestClient {
 public:
  RestClient(Context context, std::shared_ptr<http::Transport> transport, RestOptions options);

  /// Any status is a reply.
  [[nodiscard]] Task<Reply> send(Call call) const;
  /// The body of a success. If a change is answered with no body, its root is missing.
  [[nodiscard]] Task<json::Document> fetch(Call call) const;
  /// `fetch`, read by `static Result<T> T::from_json(json::View)`.
  template <class T>
  [[nodiscard]] Task<T> fetch_as(Call call) const {
    return read_as<T>(*this, std::move(call));
  }

  /// Shows `visit` the items of every page, or fails. After an error, discard what was seen.
  [[nodiscard]] Task<void> list(Call call, Paging paging,
                                std::function<Result<void>(json::View)> visit) const;
  /// Reads a page, whose body it may take, and gives the next one's cursor.
  using PageReader = std::function<Result<std::string>(Reply&)>;
  /// `list`, for pages of any other shape. `parameter` takes the cursor.
  [[nodiscard]] Task<void> list_pages(Call call, std::string parameter, PageReader read) const;

 private:
  struct Service;

  template <class T>
  static Task<T> read_as(RestClient client, Call call) {
    DAVIT_CO_TRY(const auto document, co_await client.fetch(call));
    auto value = T::from_json(document.root());
    if (value) co_return value;
    if (call.is_change() && call.effects != nullptr) call.effects->note_unknown();
    // Whatever the type's own code, it must not pass for the service's answer.
    co_return fail(Code::bad_reply, "the reply cannot be read: {}", value.error().message);
  }

  std::shared_ptr<const Service> service_;
};

}  // namespace davit::kit
