#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/runtime/controller.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/detail/work_queue.hpp>

#include "workers.hpp"

namespace davit::runtime {
namespace {

constexpr Metric reconciles{"davit_reconciles_total", "Reconciles, by controller and result."};
constexpr Metric reconcile_duration{"davit_reconcile_duration_seconds", "Time of a reconcile."};
constexpr Metric queue_depth{"davit_work_queue_depth", "Objects waiting for a worker."};

/// Keeps an object that cannot be read from a reconciler, which would take it for deleted.
class ReadableOnly final : public Reconciler {
 public:
  ReadableOnly(std::shared_ptr<Reconciler> reconciler, std::shared_ptr<kube::CacheBase> cache)
      : reconciler_(std::move(reconciler)), cache_(std::move(cache)) {}

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto found = cache_->unreadable().find(key);
    if (found != cache_->unreadable().end()) return refuse(found->second.error);
    return reconciler_->reconcile(std::move(key));
  }

  void reset() override { reconciler_->reset(); }

 private:
  static Task<Requeue> refuse(Error error) { co_return fail(std::move(error)); }

  std::shared_ptr<Reconciler> reconciler_;
  std::shared_ptr<kube::CacheBase> cache_;
};

}  // namespace

struct Controller::Impl {
  struct Source {
    std::shared_ptr<kube::CacheBase> cache;
    std::function<void()> offer_all;
  };

  static Task<void> run(std::shared_ptr<Impl> self) {
    for (const auto& source : self->sources) DAVIT_CO_CHECK(co_await self->wait_for(*source.cache));
    const auto queue = std::make_shared<WorkQueue>(self->context, self->options.backoff);
    self->running_queue = queue;
    self->reconciler->reset();
    self->offer_all();
    Workers workers(self->context, *self->reconciler, self->options.reconcile_timeout,
                    [&](const kube::ObjectKey& key, const Result<Requeue>& outcome, Duration took) {
                      self->report(key, outcome, took);
                      schedule_next(*queue, key, outcome);
                      self->publish_depth(queue->size());
                    });
    auto feeding = self->dispatch(*queue, workers);
    const auto period = self->options.resync_period.value_or(Duration::zero());
    if (period > Duration::zero()) feeding = run_first(std::move(feeding), self->resync(period));
    auto outcome = co_await workers.serve(std::move(feeding));
    self->publish_depth(0);
    co_return outcome;
  }

  Task<void> wait_for(kube::CacheBase& cache) const {
    if (!cache.started()) {
      const auto synced = co_await with_deadline(*context.clock, std::chrono::seconds(10),
                                                 cache.wait_until_synced());
      if (!synced && !cache.started()) {
        co_return fail(Code::failed_precondition,
                       "controller '{}' watches a cache of {} that nobody runs", name,
                       cache.resource().plural);
      }
    }
    co_return co_await cache.wait_until_synced();
  }

  void offer_all() const {
    for (const auto& source : sources) source.offer_all();
  }

  [[nodiscard]] Task<void> resync(Duration period) const {
    for (;;) {
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(period));
      offer_all();
    }
  }

  Task<void> dispatch(WorkQueue& queue, Workers& workers) {
    Semaphore vacancies(std::max<std::size_t>(options.max_concurrent_reconciles, 1));
    for (;;) {
      DAVIT_CO_TRY(auto permit, co_await vacancies.acquire());
      DAVIT_CO_TRY(auto key, co_await queue.take());
      publish_depth(queue.size());
      workers.start(std::move(key), std::move(permit));
    }
  }

  void publish_depth(std::size_t depth) const {
    context.metrics->set(queue_depth, {{"controller", name}}, static_cast<double>(depth));
  }

  static void schedule_next(WorkQueue& queue, const kube::ObjectKey& key,
                            const Result<Requeue>& outcome) {
    if (!outcome) {
      queue.failed(key, outcome.error().retry_after.value_or(Duration::zero()));
      return;
    }
    if (outcome->delay) queue.add_after(key, *outcome->delay);
    queue.succeeded(key);
  }

  void report(const kube::ObjectKey& key, const Result<Requeue>& outcome, Duration took) const {
    const std::string_view result = outcome ? "ok" : to_string(outcome.error().code);
    context.metrics->count(reconciles, {{"controller", name}, {"result", result}});
    context.metrics->observe(reconcile_duration, {{"controller", name}},
                             std::chrono::duration<double>(took).count());
    if (outcome || outcome.error().code == Code::cancelled) return;
    const auto object = key.to_string();
    const Logger::Fields fields{
        {"controller", name}, {"object", object}, {"error", outcome.error().message}};
    // A conflict only means that the cache was behind.
    if (outcome.error().code == Code::conflict) {
      context.log->debug("reconcile will be retried", fields);
    } else {
      context.log->warning("reconcile failed and will be retried", fields);
    }
  }

  Context context;
  std::string name;
  std::shared_ptr<Reconciler> reconciler;
  ControllerOptions options;
  std::vector<Source> sources;
  std::weak_ptr<WorkQueue> running_queue;
};

Controller::Controller(Context context, std::string name, std::shared_ptr<Reconciler> reconciler,
                       ControllerOptions options)
    : impl_(std::make_shared<Impl>(Impl{.context = std::move(context),
                                        .name = std::move(name),
                                        .reconciler = std::move(reconciler),
                                        .options = options})) {
  detail::require_positive(options.reconcile_timeout, "reconcile_timeout");
}

void Controller::enqueue(const kube::ObjectKey& key) const { enqueuer()(key); }

Task<void> Controller::run() const { return Impl::run(impl_); }

std::function<void(const kube::ObjectKey&)> Controller::enqueuer() const {
  return [controller = std::weak_ptr(impl_)](const kube::ObjectKey& key) {
    const auto impl = controller.lock();
    const auto queue = impl ? impl->running_queue.lock() : nullptr;
    if (!queue) return;
    queue->add(key);
    impl->publish_depth(queue->size());
  };
}

const std::string& Controller::name() const { return impl_->name; }

std::vector<std::shared_ptr<kube::CacheBase>> Controller::caches() const {
  std::vector<std::shared_ptr<kube::CacheBase>> caches;
  caches.reserve(impl_->sources.size());
  for (const auto& source : impl_->sources) caches.push_back(source.cache);
  return caches;
}

void Controller::skip_unreadable(std::shared_ptr<kube::CacheBase> cache) {
  impl_->reconciler = std::make_shared<ReadableOnly>(impl_->reconciler, std::move(cache));
}

void Controller::add_source(std::shared_ptr<kube::CacheBase> cache,
                            std::function<void()> offer_all) {
  impl_->sources.push_back({.cache = std::move(cache), .offer_all = std::move(offer_all)});
}

}  // namespace davit::runtime
