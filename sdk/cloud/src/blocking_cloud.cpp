#include <exception>
#include <list>
#include <tuple>

#include <boost/asio/post.hpp>

#include <davit/cloud/blocking_cloud.hpp>
#include <davit/cloud/provider_caller.hpp>
#include <davit/core/blocking_runner.hpp>
#include <davit/core/sync.hpp>

namespace davit {
namespace {

/// A task on the cloud's loop, which hands callbacks to the thread that waits for it.
struct BlockingCall {
  std::stop_token stop;
  Signal changed;
  Job job;
  std::optional<Result<void>> result;
  std::list<std::function<void()>> callbacks;
  /// The waiting thread uses these two, and only between calls of `advance`.
  const std::function<void()>* current = nullptr;
  std::exception_ptr thrown;

  void hand_over(std::function<void()> callback) {
    callbacks.push_back(std::move(callback));
    changed.notify_all();
  }

  Task<void> save(const BlockingCloud::Save& store, owned::Record record) {
    Result<void> saved = fail(Code::internal, "the record could not be saved");
    hand_over([&] { saved = store(record); });
    while (!callbacks.empty()) DAVIT_CO_CHECK(co_await changed.wait());
    co_return saved;
  }

  /// Waits for the next callback, or the end. It never cancels a task that a callback refers to.
  Task<void> advance() {
    if (current != nullptr) callbacks.pop_front();
    changed.notify_all();
    while (callbacks.empty() && !result) {
      if (stop.stop_requested() || thrown) job.cancel();
      DAVIT_CO_CHECK(co_await changed.wait());
    }
    current = callbacks.empty() ? nullptr : &callbacks.front();
    co_return ok();
  }
};

/// A method that waits for nothing must run on the cloud's loop too.
template <auto Method, class T, class Argument>
Task<T> task_of(Cloud cloud, Argument argument) {
  co_return (cloud.*Method)(argument);
}

}  // namespace

struct BlockingCloud::Impl {
  using Start = std::function<Task<void>(BlockingCall&)>;

  Impl() = default;
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    if (!runner) return;
    std::ignore = runner->call([this] {
      engine.reset();
      cloud.reset();
      return ok();
    });
  }

  void use(Cloud opened) {
    engine = std::make_unique<owned::Engine>(opened);
    cloud = std::make_unique<Cloud>(std::move(opened));
  }

  Result<void> wait_for(const std::stop_token& stop, const Start& start) const {
    if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
    const auto& executor = cloud->caller()->context().executor;
    const auto call = std::make_shared<BlockingCall>(stop);
    const std::stop_callback on_stop(
        stop, [&] { boost::asio::post(executor, [call] { call->changed.notify_all(); }); });
    DAVIT_CHECK(run_on_loop([&] {
      call->job = spawn(executor, start(*call), [call](Result<void> result) {
        call->result = std::move(result);
        call->changed.notify_all();
      });
      return call->advance();
    }));
    while (call->current != nullptr) {
      try {
        if (!call->thrown) (*call->current)();
      } catch (...) {
        call->thrown = std::current_exception();  // The task borrows from us, so it must end first.
      }
      DAVIT_CHECK(run_on_loop([&] { return call->advance(); }));
    }
    if (call->thrown) std::rethrow_exception(call->thrown);
    return call->result.value_or(ok());
  }

  /// Gives the record's instance, as it was last seen.
  Result<std::optional<InstanceStatus>> run_engine(const std::stop_token& stop,
                                                   decltype(&owned::Engine::ensure_and_wait) method,
                                                   const InstanceRequest& request,
                                                   owned::Record& record, const Save& save,
                                                   const owned::WaitOptions& options) const {
    const auto driver = std::make_shared<InstanceDriver>(*cloud, request);
    DAVIT_CHECK(wait_for(stop, [&](BlockingCall& call) {
      const auto store = [&](owned::Record newest) { return call.save(save, std::move(newest)); };
      const auto report = [&](const owned::Progress& progress) {
        if (options.report) call.hand_over([&, progress] { options.report(progress); });
      };
      return ((*engine).*method)(driver, record, store, {report, options.timeout});
    }));
    return driver->status(record);
  }

  /// Null on a loop of the caller's.
  std::unique_ptr<BlockingRunner> runner;
  std::function<Result<void>(const std::function<Task<void>()>&)> run_on_loop;
  std::unique_ptr<Cloud> cloud;
  std::unique_ptr<owned::Engine> engine;
};

BlockingCloud::BlockingCloud(Cloud cloud, std::function<Result<void>(Task<void>)> run_on_loop)
    : impl_(std::make_shared<Impl>()) {
  impl_->run_on_loop = [run = std::move(run_on_loop)](const auto& start) { return run(start()); };
  impl_->use(std::move(cloud));
}

Result<BlockingCloud> BlockingCloud::open(const ProviderEntry& provider, const Settings& settings) {
  Registry registry;
  DAVIT_CHECK(registry.add(provider));
  BlockingCloud opened;
  opened.impl_ = std::make_shared<Impl>();
  auto& impl = *opened.impl_;
  impl.runner = std::make_unique<BlockingRunner>(settings.log, settings.metrics);
  impl.run_on_loop = [&impl](const auto& start) { return impl.runner->run(std::cref(start)); };
  DAVIT_CHECK(impl.runner->call([&]() -> Result<void> {
    const ProviderSettings its_settings{.context = impl.runner->context(),
                                        .config_file = settings.config_file,
                                        .environment = settings.environment};
    DAVIT_TRY(auto cloud, registry.open(provider.name, its_settings, settings.options));
    impl.use(std::move(cloud));
    return ok();
  }));
  return opened;
}

BlockingCloud BlockingCloud::with_stop_token(std::stop_token token) const {
  auto copy = *this;
  copy.stop_token_ = std::move(token);
  return copy;
}

Result<void> BlockingCloud::wait_for(const std::function<Task<void>(const Cloud&)>& start) const {
  return impl_->wait_for(stop_token_, [&](BlockingCall& /*call*/) { return start(*impl_->cloud); });
}

Result<Scope> BlockingCloud::scope() const { return call(&Cloud::scope); }

Result<InstanceIdentifier> BlockingCloud::read_provider_id(const std::string& text) const {
  return call(task_of<&Cloud::read_provider_id, InstanceIdentifier, std::string>, text);
}

Result<Lookup> BlockingCloud::find(const InstanceIdentifier& id) const {
  return call(&Cloud::find, id);
}

Result<Lookup> BlockingCloud::find_directly(const InstanceIdentifier& id) const {
  return call(&Cloud::find_directly, id);
}

Result<std::optional<InstanceStatus>> BlockingCloud::find_by_name(const std::string& name) const {
  return call(&Cloud::find_by_name, name);
}

Result<std::vector<InstanceStatus>> BlockingCloud::list(const InstanceFilter& filter) const {
  return call(&Cloud::list, filter);
}

Result<InstanceStatus> BlockingCloud::ensure(const InstanceRequest& request, owned::Record& record,
                                             const Save& save,
                                             const owned::WaitOptions& options) const {
  DAVIT_TRY(auto instance, impl_->run_engine(stop_token_, &owned::Engine::ensure_and_wait, request,
                                             record, save, options));
  return *std::move(instance);  // NOLINT(bugprone-unchecked-optional-access): it is done
}

Result<void> BlockingCloud::ensure_removed(const InstanceRequest& request, owned::Record& record,
                                           const Save& save,
                                           const owned::WaitOptions& options) const {
  DAVIT_CHECK(impl_->run_engine(stop_token_, &owned::Engine::remove_and_wait, request, record, save,
                                options));
  return ok();
}

Result<Creation> BlockingCloud::create(const InstanceSpec& spec, const Ownership& ownership) const {
  return call(&Cloud::create, spec, ownership);
}

Result<Attachment> BlockingCloud::attach_floating_ip(const InstanceIdentifier& id,
                                                     const FloatingIpSpec& spec,
                                                     const Ownership& ownership) const {
  return call(&Cloud::attach_floating_ip, id, spec, ownership);
}

Duration BlockingCloud::time_to_settle(const Ownership& ownership) const {
  // Should the call fail, the whole settle time is the safe answer.
  return call(task_of<&Cloud::time_to_settle, Duration, Ownership>, ownership)
      .value_or(impl_->cloud->caller()->settle_time());
}

Result<void> BlockingCloud::destroy(const InstanceIdentifier& id) const {
  return call(&Cloud::destroy, id);
}

Result<Removal> BlockingCloud::remove_all_owned(
    const Ownership& ownership, const std::optional<InstanceIdentifier>& instance) const {
  return call(&Cloud::remove_all_owned, ownership, instance);
}

Result<std::vector<OwnedResource>> BlockingCloud::list_owned(const OwnerFilter& filter) const {
  return call(&Cloud::list_owned, filter);
}

Result<void> BlockingCloud::remove_owned(const OwnedResource& resource) const {
  return call(&Cloud::remove_owned, resource);
}

Result<void> BlockingCloud::start(const InstanceIdentifier& id) const {
  return call(&Cloud::start, id);
}

Result<void> BlockingCloud::stop(const InstanceIdentifier& id) const {
  return call(&Cloud::stop, id);
}

Result<void> BlockingCloud::check_network(const std::string& network) const {
  return call(&Cloud::check_network, network);
}

}  // namespace davit
