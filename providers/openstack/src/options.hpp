#pragma once

#include <davit/cloud/instance_spec.hpp>
#include <davit/core/json.hpp>

namespace davit::openstack {

/// What `InstanceSpec::options` adds to the requests that create a server and each of its ports.
struct CreateOptions {
  json::Object server;
  json::Object port;
};

/// Fails for an unknown key, a bad value, or an option that compute 2.`microversion` lacks.
Result<CreateOptions> read_options(const InstanceSpec& spec, int microversion);
/// False if the user's own tags leave no room for it.
bool add_tag(CreateOptions& options, std::string_view tag);

}  // namespace davit::openstack
