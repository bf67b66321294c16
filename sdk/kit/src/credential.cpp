#include <davit/core/text.hpp>
#include <davit/kit/credential.hpp>

namespace davit::kit {
namespace {

Task<Credential> copy_of(Credential credential) { co_return credential; }

Task<Credential> credential_of(std::shared_ptr<Login<Credential>> login) {
  DAVIT_CO_TRY(const auto value, co_await login->get());
  auto credential = *value;
  credential.reject = [login, value] { login->reject(*value); };
  co_return credential;
}

}  // namespace

Credential Credential::bearer(const Secret& token) {
  Credential credential{.secrets = {token}};
  credential.headers.set("Authorization", "Bearer " + token.reveal());
  return credential;
}

Credential Credential::basic(const std::string& user, const Secret& password) {
  const Secret pair(text::base64_encode(user + ':' + password.reveal()));
  Credential credential{.secrets = {pair, password}};
  credential.headers.set("Authorization", "Basic " + pair.reveal());
  return credential;
}

http::Request Credential::added_to(http::Request request) const {
  for (const auto& [name, value] : headers.fields()) request.headers.add(name, value);
  return request;
}

Authorize fixed_credential(Credential credential) {
  return [credential = std::move(credential)] { return copy_of(credential); };
}

Authorize renewed_credential(Context context, std::string service, Login<Credential>::Fetch fetch) {
  auto login =
      std::make_shared<Login<Credential>>(std::move(context), std::move(service), std::move(fetch));
  return [login = std::move(login)] { return credential_of(login); };
}

}  // namespace davit::kit
