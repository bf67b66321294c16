#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <davit/cloud/registry.hpp>

namespace davit {

/// `Cloud` for code without coroutines, on a thread of its own. Each method waits for the result
/// of its namesake there. Any threads may call at once, and their lookups share batches. Copies
/// share their state.
class BlockingCloud {
 public:
  struct Settings {
    std::filesystem::path config_file;
    Environment environment;
    CloudOptions options;
    /// Each is called on the cloud's thread only. Null drops the records.
    std::shared_ptr<Logger> log;
    std::shared_ptr<Metrics> metrics;
  };

  static Result<BlockingCloud> open(const ProviderEntry& provider, const Settings& settings);

  /// A copy whose calls end with `Code::cancelled` once a stop is requested. A change that was
  /// under way may still take effect.
  [[nodiscard]] BlockingCloud with_stop_token(std::stop_token token) const;

  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(const std::string& text) const;
  [[nodiscard]] Result<Scope> scope() const;
  [[nodiscard]] Result<Lookup> find(const InstanceIdentifier& id) const;
  [[nodiscard]] Result<Lookup> find_directly(const InstanceIdentifier& id) const;
  [[nodiscard]] Result<std::optional<InstanceStatus>> find_by_name(const std::string& name) const;
  [[nodiscard]] Result<std::vector<InstanceStatus>> list(const InstanceFilter& filter = {}) const;

  [[nodiscard]] Result<Creation> create(const InstanceSpec& spec, const Ownership& ownership) const;
  [[nodiscard]] Result<Attachment> attach_floating_ip(const InstanceIdentifier& id,
                                                      const FloatingIpSpec& spec,
                                                      const Ownership& ownership) const;
  [[nodiscard]] Duration time_to_settle(const Ownership& ownership) const;

  [[nodiscard]] Result<void> destroy(const InstanceIdentifier& id) const;
  [[nodiscard]] Result<Removal> remove_all_owned(
      const Ownership& ownership, const std::optional<InstanceIdentifier>& instance) const;
  [[nodiscard]] Result<std::vector<OwnedResource>> list_owned(const OwnerFilter& filter) const;
  [[nodiscard]] Result<void> remove_owned(const OwnedResource& resource) const;

  [[nodiscard]] Result<void> start(const InstanceIdentifier& id) const;
  [[nodiscard]] Result<void> stop(const InstanceIdentifier& id) const;

  [[nodiscard]] Result<void> check_network(const std::string& network) const;

 private:
  BlockingCloud() = default;

  struct Impl;
  std::shared_ptr<Impl> impl_;
  std::stop_token stop_token_;
};

}  // namespace davit
