#include "openstack_provider.hpp"
#include "servers.hpp"

namespace davit::openstack {
namespace {

/// Logs the warnings when they change, since the file is read every few seconds.
ConfigSource config_source_for(const ProviderSettings& settings) {
  return [settings, files = FileReader(),
          logged = std::vector<std::string>()]() mutable -> Result<Config> {
    DAVIT_TRY(auto loaded, load_config(settings.config_file, settings.environment, files));
    if (loaded.warnings != logged) {
      for (const auto& warning : loaded.warnings) settings.context.log->warning(warning);
      logged = std::move(loaded.warnings);
    }
    return std::move(loaded.config);
  };
}

}  // namespace

ProviderEntry provider_entry() {
  return {.name = std::string(provider_name),
          .description = "OpenStack, configured by cloud.conf, clouds.yaml or OS_* variables",
          .capabilities = capabilities_of<OpenStackProvider>(),
          .make = [](const ProviderSettings& settings) {
            return make_provider(settings.context, config_source_for(settings));
          }};
}

}  // namespace davit::openstack
