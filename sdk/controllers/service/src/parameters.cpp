#include "parameters.hpp"

#include <boost/json/serialize.hpp>

#include <davit/kit/quote.hpp>
#include <davit/kube/api.hpp>
#include <davit/runtime/owner_id.hpp>

namespace davit::service {

Task<Parameters> read_parameters(kube::Client client, std::string ns, ParameterSpec spec) {
  Parameters parameters;
  // Read again, since where deep nesting turns opaque differs between a list and a watch. Stored
  // digests depend on how Boost.JSON spells a fraction.
  DAVIT_CO_TRY(const auto alone, json::Document::parse(json::write(spec.values)));
  parameters.config.parameters_digest =
      runtime::digest_of(boost::json::serialize(alone.root().to_value()));
  parameters.values = std::move(spec.values);
  auto& digest = parameters.config.secrets_digest;
  for (const auto& [source] : spec.sources) {
    DAVIT_CO_TRY(const auto secret, co_await read_secret(client, ns, source.name));
    DAVIT_CO_TRY(const auto text, secret_value(secret, source.key));
    const auto place = fmt::format("key '{}' of Secret {}", source.key, source.name);
    const auto document = json::Document::parse(text.reveal());
    if (!document || !document->root().is_object()) {
      co_return fail(Code::invalid_argument, "{} must hold a JSON object", place);
    }
    for (const auto& [name, value] : document->root().members()) {
      if (parameters.values.emplace(name, value.to_value()).second) continue;
      co_return fail(Code::invalid_argument, "parameter '{}' is given again in {}", name, place);
    }
    kit::add_json_secret(parameters.secrets, text);
    // The Secret's UID is a salt: who may read only the status cannot test guesses against it.
    digest =
        runtime::digest_of(fmt::format("{}/{}/{}", digest, secret.metadata.uid, text.reveal()));
  }
  co_return parameters;
}

Task<kube::SecretObject> read_secret(kube::Client client, std::string ns, std::string name) {
  const kube::ObjectKey key{.name = std::move(name), .ns = std::move(ns)};
  auto secret = co_await kube::Api<kube::SecretObject>(client).get(key);
  if (!secret && secret.error().code == Code::not_found) {
    co_return fail(Code::not_found, "Secret {} does not exist", key.name);
  }
  co_return secret;
}

Result<Secret> secret_value(const kube::SecretObject& secret, std::string_view key) {
  const auto found = secret.data.find(key);
  if (found == secret.data.end()) {
    return fail(Code::invalid_argument, "Secret {} has no key '{}'", secret.metadata.name, key);
  }
  return found->second;
}

}  // namespace davit::service
