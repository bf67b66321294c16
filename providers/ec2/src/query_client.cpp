#include "query_client.hpp"

#include <davit/core/text.hpp>

#include "sigv4.hpp"

namespace davit::ec2 {

Task<Reply> QueryClient::send(Call call, std::optional<Credentials> credentials,
                              std::vector<Secret> secrets) const {
  const bool is_sts = service == Service::sts;
  http::Query form{{"Action", call.action()}, {"Version", is_sts ? "2011-06-15" : "2016-11-15"}};
  form.insert(form.end(), call.parameters().begin(), call.parameters().end());
  // A space is "+", as AWS's own SDKs send it. Emulators that verify signatures rely on that.
  http::Request request{.method = "POST",
                        .url = endpoint.url,
                        .headers = call.headers(),
                        .body = text::replace_all(http::encode_query(form), "%20", "+"),
                        .body_limit = xml::max_bytes};
  const auto from_host = std::string_view(endpoint.url).substr(endpoint.url.find("://") + 3);
  const auto path_start = from_host.find('/');
  request.headers.set("Host", std::string(from_host.substr(0, path_start)));
  request.headers.set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8");
  if (credentials) {
    DAVIT_CO_CHECK(sign({.method = request.method,
                         .path = from_host.substr(path_start),
                         .body = request.body,
                         .region = endpoint.signing_region,
                         .service = is_sts ? "sts" : "ec2",
                         .time = clock->wall_now()},
                        *credentials, request.headers));
    secrets.insert(secrets.end(), {credentials->secret_access_key, credentials->session_token});
  }

  const auto response = co_await transport->send(std::move(request));
  if (!response) co_return fail(response.error().within(call.action()));
  if (response->status != 200) {
    auto refusal = read_refusal(*response, clock->wall_now(), secrets);
    refusal.error = refusal.error.within(call.action());
    co_return Reply{.refusal = std::move(refusal)};
  }
  auto document = xml::Document::parse(response->body);
  if (!document) co_return fail(document.error().within(call.action()));
  if (document->root().name() != call.action() + "Response") {
    co_return fail(Code::bad_reply, "{0}: the reply is no {0}Response; check the endpoint",
                   call.action());
  }
  co_return Reply{.document = *std::move(document), .bytes = response->body.size()};
}

}  // namespace davit::ec2
