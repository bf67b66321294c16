#include "query_client.hpp"

#include <utility>

#include <davit/core/text.hpp>

#include "sigv4.hpp"

namespace davit::ec2 {
namespace {

/// Its name in a signature, and the version of its API.
std::pair<const char*, const char*> name_and_version(Service service) {
  switch (service) {
    case Service::ec2:
      return {"ec2", "2016-11-15"};
    case Service::sts:
      return {"sts", "2011-06-15"};
    case Service::elb:
      return {"elasticloadbalancing", "2015-12-01"};
  }
  std::unreachable();
}

}  // namespace

Task<Reply> QueryClient::send(Call call, std::optional<Credentials> credentials,
                              std::vector<Secret> secrets) const {
  const auto [name, version] = name_and_version(service);
  http::Query form{{"Action", call.action()}, {"Version", version}};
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
                         .service = name,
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
