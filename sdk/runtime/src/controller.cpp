#include <algorithm>

#include <davit/core/concurrency.hpp>
#include <davit/runtime/controller.hpp>
#include <davit/runtime/detail/work_queue.hpp>

namespace davit::runtime {
namespace {

constexpr Metric reconciles{"davit_reconciles_total", "Reconciles, by controller and result."};
constexpr Metric reconcile_duration{"davit_reconcile_duration_seconds", "Time of a reconcile."};
constexpr Metric queue_depth{"davit_work_queue_depth", "Objects waiting for a worker."};

/// Within a task, an exception from a `reconcile` that is no coroutine is caught like any other.
Task<Requeue> call_reconciler(Reconciler& reconciler, kube::ObjectKey key) {
  co_return co_await reconciler.reconcile(std::move(key));
}

}  // namespace

struct Controller::Impl {
  struct Source {
    std::shared_ptr<kube::CacheBase> cache;
    std::function<void()> offer_all;
  };

  static Task<void> run(std::shared_ptr<Impl> self) {
    for (const auto& source : self->sources) {
      DAVIT_CO_CHECK(co_await source.cache->wait_until_synced());
    }
    const auto queue = std::make_shared<WorkQueue>(self->context, self->options.backoff);
    self->running_queue = queue;
    self->reconciler->reset();
    self->offer_all();
    TaskGroup workers;
    co_return co_await workers.run(self->dispatch(*queue, workers));
  }

  void offer_all() const {
    for (const auto& source : sources) source.offer_all();
  }

  Task<void> dispatch(WorkQueue& queue, TaskGroup& workers) {
    const auto period = options.resync_period.value_or(Duration::zero());
    if (period > Duration::zero()) workers.add(resync(period));
    Semaphore vacancies(std::max<std::size_t>(options.concurrency, 1));
    for (;;) {
      DAVIT_CO_TRY(auto permit, co_await vacancies.acquire());
      DAVIT_CO_TRY(auto key, co_await queue.take());
      context.metrics->set(queue_depth, {{"controller", name}}, static_cast<double>(queue.size()));
      workers.add(work(queue, std::move(key), std::move(permit)));
    }
  }

  [[nodiscard]] Task<void> resync(Duration period) const {
    for (;;) {
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(period));
      offer_all();
    }
  }

  Task<void> work(WorkQueue& queue, kube::ObjectKey key, Semaphore::Permit permit) {
    const auto start = context.clock->now();
    const auto outcome = co_await with_deadline(*context.clock, options.reconcile_timeout,
                                                call_reconciler(*reconciler, key));
    permit.reset();
    report(key, outcome, context.clock->now() - start);
    if (outcome) {
      if (outcome->delay) queue.add_after(key, *outcome->delay);
      queue.succeeded(key);
    } else {
      queue.failed(key, outcome.error().retry_after.value_or(Duration::zero()));
    }
    co_return ok();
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
                                        .options = options})) {}

void Controller::enqueue(const kube::ObjectKey& key) const { enqueuer()(key); }

Task<void> Controller::run() const { return Impl::run(impl_); }

std::function<void(const kube::ObjectKey&)> Controller::enqueuer() const {
  return [controller = std::weak_ptr(impl_)](const kube::ObjectKey& key) {
    const auto impl = controller.lock();
    if (const auto queue = impl ? impl->running_queue.lock() : nullptr) queue->add(key);
  };
}

void Controller::add_source(std::shared_ptr<kube::CacheBase> cache,
                            std::function<void()> offer_all) {
  impl_->sources.push_back({.cache = std::move(cache), .offer_all = std::move(offer_all)});
}

}  // namespace davit::runtime
