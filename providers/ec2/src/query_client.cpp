#include "query_client.hpp"

#include <davit/core/text.hpp>

#include "sigv4.hpp"

namespace davit::ec2 {
namespace {

/// A space is "+", as AWS's own SDKs send it. Emulators that verify signatures rely on that.
std::string encode_form(const http::Query& form) {
  return text::replace_all(http::encode_query(form), "%20", "+");
}

}  // namespace

QueryClient::QueryClient(std::shared_ptr<Clock> clock, std::shared_ptr<http::Transport> transport,
                         Service service, Endpoint endpoint)
    : clock_(std::move(clock)),
      transport_(std::move(transport)),
      service_(service),
      endpoint_(std::move(endpoint)) {}

Result<http::Request> QueryClient::request_for(
    const Call& call, const std::optional<Credentials>& credentials) const {
  const bool is_sts = service_ == Service::sts;
  http::Query form{{"Action", call.action()}, {"Version", is_sts ? "2011-06-15" : "2016-11-15"}};
  form.insert(form.end(), call.parameters().begin(), call.parameters().end());
  http::Request request{.method = "POST",
                        .url = endpoint_.url,
                        .headers = call.headers(),
                        .body = encode_form(form),
                        .body_limit = xml::max_bytes};
  const auto from_host = std::string_view(endpoint_.url).substr(endpoint_.url.find("://") + 3);
  const auto path_start = from_host.find('/');
  request.headers.set("Host", std::string(from_host.substr(0, path_start)));
  request.headers.set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8");
  if (!credentials) return request;
  DAVIT_CHECK(sign({.method = request.method,
                    .path = from_host.substr(path_start),
                    .body = request.body,
                    .region = endpoint_.signing_region,
                    .service = is_sts ? "sts" : "ec2",
                    .time = clock_->wall_now()},
                   *credentials, request.headers));
  return request;
}

Task<Reply> QueryClient::send(Call call, std::optional<Credentials> credentials,
                              std::vector<Secret> secrets) const {
  DAVIT_CO_TRY(auto request, request_for(call, credentials));
  const auto response = co_await transport_->send(std::move(request));
  if (!response) co_return fail(response.error().within(call.action()));
  if (response->status != 200) {
    if (credentials) {
      secrets.push_back(credentials->secret_access_key);
      secrets.push_back(credentials->session_token);
    }
    auto refusal = read_refusal(*response, clock_->wall_now(), secrets);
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
