#pragma once

#include <string>
#include <vector>

#include <davit/kube/client.hpp>
#include <davit/kube/secret.hpp>

#include "resources.hpp"

namespace davit::service {

/// An object's inline parameters, merged with those from its Secrets.
struct Parameters {
  json::Object values;
  /// With their digests, and no plan.
  RequestedConfig config;
  /// Each string and number that came from a Secret.
  std::vector<Secret> secrets;
};

Task<Parameters> read_parameters(kube::Client client, std::string ns, ParameterSpec spec);

/// Its errors name the Secret.
Task<kube::SecretObject> read_secret(kube::Client client, std::string ns, std::string name);
Result<Secret> secret_value(const kube::SecretObject& secret, std::string_view key);

}  // namespace davit::service
