#include <tuple>

#include <davit/cloud/blocking_cloud.hpp>
#include <davit/core/blocking_runner.hpp>

namespace davit {

struct BlockingCloud::Impl {
  explicit Impl(const Settings& settings) : runner(settings.log, settings.metrics) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    std::ignore = runner.call([this] {
      cloud.reset();
      return ok();
    });
  }

  template <class T, class... Parameters, class... Arguments>
  Result<T> run(const std::stop_token& stop, Task<T> (Cloud::*method)(Parameters...) const,
                const Arguments&... arguments) {
    return runner.run([&] { return ((*cloud).*method)(arguments...); }, stop);
  }

  BlockingRunner runner;
  std::unique_ptr<Cloud> cloud;
};

Result<BlockingCloud> BlockingCloud::open(const ProviderEntry& provider, const Settings& settings) {
  Registry registry;
  DAVIT_CHECK(registry.add(provider));
  BlockingCloud opened;
  opened.impl_ = std::make_shared<Impl>(settings);
  auto& impl = *opened.impl_;
  DAVIT_CHECK(impl.runner.call([&]() -> Result<void> {
    const ProviderSettings its_settings{.context = impl.runner.context(),
                                        .config_file = settings.config_file,
                                        .environment = settings.environment};
    DAVIT_TRY(auto cloud, registry.open(provider.name, its_settings, settings.options));
    impl.cloud = std::make_unique<Cloud>(std::move(cloud));
    return ok();
  }));
  return opened;
}

BlockingCloud BlockingCloud::with_stop_token(std::stop_token token) const {
  auto copy = *this;
  copy.stop_token_ = std::move(token);
  return copy;
}

Result<Scope> BlockingCloud::scope() const { return impl_->run(stop_token_, &Cloud::scope); }

Result<InstanceIdentifier> BlockingCloud::read_provider_id(const std::string& text) const {
  Result<InstanceIdentifier> read;
  DAVIT_CHECK(impl_->runner.call([&] {
    read = impl_->cloud->read_provider_id(text);
    return ok();
  }));
  return read;
}

Result<Lookup> BlockingCloud::find(const InstanceIdentifier& id) const {
  return impl_->run(stop_token_, &Cloud::find, id);
}

Result<Lookup> BlockingCloud::find_directly(const InstanceIdentifier& id) const {
  return impl_->run(stop_token_, &Cloud::find_directly, id);
}

Result<std::optional<InstanceStatus>> BlockingCloud::find_by_name(const std::string& name) const {
  return impl_->run(stop_token_, &Cloud::find_by_name, name);
}

Result<std::vector<InstanceStatus>> BlockingCloud::list(const InstanceFilter& filter) const {
  return impl_->run(stop_token_, &Cloud::list, filter);
}

Result<Creation> BlockingCloud::create(const InstanceSpec& spec, const Ownership& ownership) const {
  return impl_->run(stop_token_, &Cloud::create, spec, ownership);
}

Result<Attachment> BlockingCloud::attach_floating_ip(const InstanceIdentifier& id,
                                                     const FloatingIpSpec& spec,
                                                     const Ownership& ownership) const {
  return impl_->run(stop_token_, &Cloud::attach_floating_ip, id, spec, ownership);
}

Duration BlockingCloud::time_to_settle(const Ownership& ownership) const {
  // It reads only the options and the system's clock, so it needs no change of thread.
  return impl_->cloud->time_to_settle(ownership);
}

Result<void> BlockingCloud::destroy(const InstanceIdentifier& id) const {
  return impl_->run(stop_token_, &Cloud::destroy, id);
}

Result<Removal> BlockingCloud::remove_all_owned(
    const Ownership& ownership, const std::optional<InstanceIdentifier>& instance) const {
  return impl_->run(stop_token_, &Cloud::remove_all_owned, ownership, instance);
}

Result<std::vector<OwnedResource>> BlockingCloud::list_owned(const OwnerFilter& filter) const {
  return impl_->run(stop_token_, &Cloud::list_owned, filter);
}

Result<void> BlockingCloud::remove_owned(const OwnedResource& resource) const {
  return impl_->run(stop_token_, &Cloud::remove_owned, resource);
}

Result<void> BlockingCloud::start(const InstanceIdentifier& id) const {
  return impl_->run(stop_token_, &Cloud::start, id);
}

Result<void> BlockingCloud::stop(const InstanceIdentifier& id) const {
  return impl_->run(stop_token_, &Cloud::stop, id);
}

Result<void> BlockingCloud::check_network(const std::string& network) const {
  return impl_->run(stop_token_, &Cloud::check_network, network);
}

}  // namespace davit
