#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/cloud/registry.hpp>
#include <davit/core/concurrency.hpp>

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

  /// As `owned::Save`. It is called on the thread of the call that it is given to.
  using Save = std::function<Result<void>(const owned::Record&)>;

  static Result<BlockingCloud> open(const ProviderEntry& provider, const Settings& settings);

  /// For tests, from one thread: each call runs `loop`, such as the `testing::Simulation` that
  /// `cloud` was built on.
  template <class Loop>
  static BlockingCloud on(Loop& loop, Cloud cloud) {
    return {std::move(cloud), [&loop](Task<void> task) { return loop.run(std::move(task)); }};
  }

  /// A copy whose calls end with `Code::cancelled` once a stop is requested. A change that was
  /// under way may still take effect.
  [[nodiscard]] BlockingCloud with_stop_token(std::stop_token token) const;

  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(const std::string& text) const;
  [[nodiscard]] Result<Scope> scope() const;
  [[nodiscard]] Result<Lookup> find(const InstanceIdentifier& id) const;
  [[nodiscard]] Result<Lookup> find_directly(const InstanceIdentifier& id) const;
  [[nodiscard]] Result<std::optional<InstanceStatus>> find_by_name(const std::string& name) const;
  [[nodiscard]] Result<std::vector<InstanceStatus>> list(const InstanceFilter& filter = {}) const;

  /// `owned::Engine::ensure_and_wait` and `remove_and_wait` for an instance. `save` and
  /// `options.report` run on the calling thread. After any failure, call again with the record.
  [[nodiscard]] Result<InstanceStatus> ensure(const InstanceRequest& request, owned::Record& record,
                                              const Save& save,
                                              const owned::WaitOptions& options = {}) const;
  [[nodiscard]] Result<void> ensure_removed(const InstanceRequest& request, owned::Record& record,
                                            const Save& save,
                                            const owned::WaitOptions& options = {}) const;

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

  /// Waits for `function(cloud, arguments...)`: a method of `Cloud`, a function such as
  /// `read_console`, or a coroutine of your own.
  template <class Function, class... Arguments,
            class Outcome = std::invoke_result_t<const Function&, const Cloud&,
                                                 const Arguments&...>::value_type>
  [[nodiscard]] Outcome call(const Function& function, const Arguments&... arguments) const {
    std::optional<Outcome> slot;
    DAVIT_CHECK(wait_for([&](const Cloud& cloud) {
      return detail::store_result(std::invoke(function, cloud, arguments...), slot);
    }));
    return *std::move(slot);  // NOLINT(bugprone-unchecked-optional-access): set on success
  }

 private:
  [[nodiscard]] Result<void> wait_for(const std::function<Task<void>(const Cloud&)>& start) const;

  BlockingCloud() = default;
  BlockingCloud(Cloud cloud, std::function<Result<void>(Task<void>)> run_on_loop);

  struct Impl;
  std::shared_ptr<Impl> impl_;
  std::stop_token stop_token_;
};

}  // namespace davit
