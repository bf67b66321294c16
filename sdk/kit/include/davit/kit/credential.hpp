#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <davit/http/transport.hpp>
#include <davit/kit/login.hpp>

namespace davit::kit {

/// What a request presents to a service.
struct Credential {
  http::Headers headers;
  /// Hidden wherever the service's words are quoted.
  std::vector<Secret> secrets;
  /// Set if it is tied to certain connections, as a client certificate is.
  std::shared_ptr<http::Transport> transport;
  /// Reports a 401 to the login that gave it. Null if nothing can renew it.
  std::function<void()> reject;
  /// Its login has had it accepted, so it gets a second try after a 401 even if it is unchanged.
  bool verified = false;

  static Credential bearer(const Secret& token);
  static Credential basic(const std::string& user, const Secret& password);

  [[nodiscard]] http::Request added_to(http::Request request) const;
};

/// Gives the credential for the next request.
using Authorize = std::function<Task<Credential>()>;

Authorize fixed_credential(Credential credential);
/// Keeps what `fetch` gives in a `Login`, which the copies of the result share.
Authorize renewed_credential(Context context, std::string service, Login<Credential>::Fetch fetch);

/// Calls `send(credential, request)`. A 401 has had no effect, so even a change is then sent once
/// more, if a new login gives another credential, or a verified one.
template <class Response, class Send>
Task<Response> send_authorized(Authorize authorize, http::Request request, Send send) {
  DAVIT_CO_TRY(const auto first, co_await authorize());
  auto response = co_await send(first, first.added_to(request));
  if (!response || response->status != 401 || !first.reject) co_return response;

  first.reject();
  DAVIT_CO_TRY(const auto next, co_await authorize());
  const bool is_same =
      next.headers.fields() == first.headers.fields() && next.transport == first.transport;
  if (is_same && !next.verified) co_return response;
  co_return co_await send(next, next.added_to(std::move(request)));
}

}  // namespace davit::kit
