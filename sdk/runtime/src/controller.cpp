#include <algorithm>
#include <stdexcept>

#include <davit/core/concurrency.hpp>
#include <davit/runtime/controller.hpp>

#include "work_queue.hpp"
#include "workers.hpp"

namespace davit::runtime {
namespace {

constexpr Metric reconciles{"davit_reconciles_total", "Reconciles, by controller and result."};
constexpr Metric reconcile_duration{"davit_reconcile_duration_seconds", "Time of a reconcile."};
constexpr Metric queue_depth{"davit_work_queue_depth", "Objects waiting for a worker."};

Task<Requeue> refuse_reconcile(Error error) { co_return fail(std::move(error)); }

}  // namespace

void require_positive(Duration period, std::string_view name) {
  if (period > Duration::zero()) return;
  throw std::invalid_argument(fmt::format("the option {} must be positive", name));
}

struct Controller::Impl final : Reconciler {
  static Task<void> run(std::shared_ptr<Impl> self) {
    for (const auto& cache : self->caches) DAVIT_CO_CHECK(co_await self->wait_for(*cache));
    const auto queue = std::make_shared<WorkQueue>(self->context, self->options.backoff);
    self->running_queue = queue;
    self->reconciler->reset();
    self->offer_all();
    Workers workers(self->context, *self, self->options.reconcile_timeout,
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

  /// Keeps an object that cannot be read from the reconciler, which would take it for deleted.
  Task<Requeue> reconcile(kube::ObjectKey key) override {
    for (const auto* cache : reconciled_caches) {
      const auto found = cache->unreadable().find(key);
      if (found != cache->unreadable().end()) return refuse_reconcile(found->second.error);
    }
    return reconciler->reconcile(std::move(key));
  }

  void offer_all() const {
    for (const auto& offer : offers) offer();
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
  std::vector<std::shared_ptr<kube::CacheBase>> caches;
  /// Those of `watch`, whose own keys are reconciled.
  std::vector<const kube::CacheBase*> reconciled_caches;
  std::vector<std::function<void()>> offers;
  std::weak_ptr<WorkQueue> running_queue;
};

Controller::Controller(Context context, std::string name, std::shared_ptr<Reconciler> reconciler,
                       ControllerOptions options)
    : impl_(std::make_shared<Impl>()) {
  require_positive(options.reconcile_timeout, "reconcile_timeout");
  impl_->context = std::move(context);
  impl_->name = std::move(name);
  impl_->reconciler = std::move(reconciler);
  impl_->options = options;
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

const std::vector<std::shared_ptr<kube::CacheBase>>& Controller::caches() const {
  return impl_->caches;
}

void Controller::skip_unreadable(const kube::CacheBase& cache) {
  impl_->reconciled_caches.push_back(&cache);
}

void Controller::add_source(std::shared_ptr<kube::CacheBase> cache,
                            std::function<void()> offer_all) {
  impl_->caches.push_back(std::move(cache));
  impl_->offers.push_back(std::move(offer_all));
}

}  // namespace davit::runtime
