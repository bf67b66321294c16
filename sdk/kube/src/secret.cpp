#include <davit/core/text.hpp>
#include <davit/kube/secret.hpp>

#include "json_fields.hpp"

namespace davit::kube {

Result<SecretObject> SecretObject::from_json(json::View view) {
  SecretObject secret;
  secret.metadata = ObjectMeta::from_json(view["metadata"]);
  if (secret.metadata.name.empty()) return fail(Code::bad_reply, "a Secret has no metadata.name");

  secret.type = view["type"].text();
  for (const auto& [key, value] : view["data"].members()) {
    auto bytes = text::base64_decode(value.text());
    if (!bytes) {
      return fail(Code::bad_reply, "key '{}' of Secret {} is not base64", key,
                  secret.metadata.key().to_string());
    }
    secret.data.emplace(key, Secret(*std::move(bytes)));
  }
  return secret;
}

json::Object SecretObject::to_json() const {
  json::Object object;
  object["metadata"] = metadata.to_json();
  detail::put(object, "type", type);
  auto& encoded = object["data"].emplace_object();
  for (const auto& [key, value] : data) encoded[key] = text::base64_encode(value.reveal());
  return object;
}

}  // namespace davit::kube
