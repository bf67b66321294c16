#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/core/environment.hpp>

namespace davit {

/// What a provider is made from.
struct ProviderSettings {
  Context context;
  /// The file that `--cloud-config` names; empty if none.
  std::filesystem::path config_file;
  Environment environment;
  /// What `--cloud` calls this cloud; empty if it has no name. It labels metrics and log lines.
  std::string cloud_name{};
};

/// A provider as a `Registry` knows it.
struct ProviderEntry {
  /// What `--cloud-provider` calls it.
  std::string name;
  std::string description;
  std::vector<Capability> capabilities;
  /// Reads and checks the configuration, and makes no call to the cloud.
  std::function<Result<std::shared_ptr<Provider>>(const ProviderSettings&)> make;
  /// In place of `make`, for a provider with no coroutines.
  std::function<Result<std::shared_ptr<BlockingProvider>>(const ProviderSettings&)> make_blocking;
};

/// The capabilities that the provider class `P` derives from, for `ProviderEntry`.
template <class P>
std::vector<Capability> capabilities_of() {
  std::vector<Capability> found;
  for_each_capability([&]<class Interface>(Capability name) {
    if (std::is_base_of_v<Interface, P>) found.push_back(name);
  });
  return found;
}

/// Providers by name. The application owns it; nothing registers itself.
class Registry {
 public:
  /// Fails if the name is taken.
  [[nodiscard]] Result<void> add(ProviderEntry entry);

  /// By name.
  [[nodiscard]] std::vector<ProviderEntry> entries() const;

  /// An unknown name gets an error that lists the known ones.
  [[nodiscard]] Result<Cloud> open(std::string_view name, const ProviderSettings& settings,
                                   const CloudOptions& options = {}) const;

 private:
  std::map<std::string, ProviderEntry, std::less<>> entries_;
};

}  // namespace davit
