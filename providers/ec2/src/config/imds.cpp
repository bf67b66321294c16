#include "imds.hpp"

#include <davit/core/detail/text.hpp>
#include <davit/core/json.hpp>
#include <davit/http/transport.hpp>
#include <davit/http/url.hpp>

#include "profile.hpp"

namespace davit::ec2 {
namespace {

Result<Credentials> read_role_credentials(std::string_view body) {
  DAVIT_TRY(const auto document, json::Document::parse(body));
  const auto root = document.root();
  const auto member = [&](std::string_view key) {
    return Setting{root[key].text(), {.source = "instance metadata"}};
  };
  auto credentials =
      make_credentials(member("AccessKeyId"), member("SecretAccessKey"), member("Token"));
  const auto expires = parse_timestamp(root["Expiration"].text());
  if (root["Code"].text() != "Success" || !credentials || !expires) {
    return fail(Code::unauthenticated, "instance metadata gave no usable credentials for the role");
  }
  credentials->expires = expires;
  return credentials;
}

class ImdsSource final : public CredentialSource {
 public:
  ImdsSource(std::shared_ptr<http::Transport> transport, std::string endpoint)
      : transport_(std::move(transport)), endpoint_(std::move(endpoint)) {}

  Task<Credentials> fetch() override {
    http::Request request{
        .method = "PUT", .timeout = std::chrono::seconds(5), .body_limit = std::size_t{64} << 10U};
    request.headers.set("X-aws-ec2-metadata-token-ttl-seconds", "60");
    std::vector<std::string> path{"latest", "api", "token"};
    DAVIT_CO_TRY(auto token,
                 co_await ask(request, path, "in a container, the hop limit must be at least 2"));

    request.method = "GET";
    request.headers = http::Headers();
    request.headers.set("X-aws-ec2-metadata-token", std::move(token));
    path = {"latest", "meta-data", "iam", "security-credentials"};
    DAVIT_CO_TRY(const auto roles, co_await ask(request, path, "the instance needs a role"));
    path.push_back(roles.substr(0, roles.find_first_of("\r\n")));
    DAVIT_CO_TRY(const auto body, co_await ask(request, path, "the instance needs a role"));
    co_return read_role_credentials(body);
  }

 private:
  Task<std::string> ask(http::Request request, std::vector<std::string> path, std::string hint) {
    DAVIT_CO_TRY(request.url, http::make_url(endpoint_, path));
    if (path.back() == "security-credentials") request.url += '/';
    const auto response = co_await transport_->send(request);
    if (!response) co_return fail(response.error().within("instance metadata (" + hint + ")"));
    const auto body = detail::trim(response->body);
    if (response->status == 200 && !body.empty()) co_return std::string(body);
    const auto code = http::code_for_status(response->status);
    co_return fail(is_transient(code) ? code : Code::unauthenticated,
                   "instance metadata: {} {} answered HTTP {}; {}", request.method,
                   http::printable_url(request.url), response->status, hint);
  }

  std::shared_ptr<http::Transport> transport_;
  std::string endpoint_;
};

}  // namespace

Result<std::shared_ptr<CredentialSource>> make_imds_source(const Context& context,
                                                           std::string endpoint) {
  if (const auto url = http::Url::parse(endpoint); !url) {
    return fail(url.error().within("the instance metadata endpoint"));
  }
  DAVIT_TRY(auto transport, http::make_transport(context, {.max_idle_connections = 0}));
  return std::make_shared<ImdsSource>(std::move(transport), std::move(endpoint));
}

}  // namespace davit::ec2
