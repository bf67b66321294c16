#pragma once

#include <functional>
#include <memory>

#include <davit/cloud/registry.hpp>
#include <davit/http/transport.hpp>
#include <davit/openstack/config.hpp>

namespace davit::openstack {

/// Asked again every few seconds of use and after a refused login, so that changed credentials
/// take effect with no restart. While it fails, the last good configuration stays in use. It runs
/// on the provider's executor, so it must be quick.
using ConfigSource = std::function<Result<Config>()>;

/// The provider "openstack", with every capability. Fails if `source` does at first, and makes no
/// request until it is used.
Result<std::shared_ptr<Provider>> make_provider(
    Context context, ConfigSource source,
    http::TransportFactory make_transport = http::make_transport);

/// The entry "openstack", which makes it from `load_config` and logs that function's warnings.
ProviderEntry provider_entry();

}  // namespace davit::openstack
