#include <algorithm>
#include <deque>
#include <stdexcept>
#include <vector>

#include <davit/core/concurrency.hpp>
#include <davit/runtime/manager.hpp>

#include "event_sender.hpp"
#include "leader_elector.hpp"

namespace davit::runtime {
namespace {

constexpr Metric leader{"davit_leader", "1 while this process runs the controllers."};

class ComponentRecorder final : public EventRecorder {
 public:
  ComponentRecorder(std::shared_ptr<EventLog> log, std::string component)
      : log_(std::move(log)), component_(std::move(component)) {}

  void record(Event event) override { log_->record(component_, std::move(event)); }

 private:
  std::shared_ptr<EventLog> log_;
  std::string component_;
};

}  // namespace

struct Manager::Impl {
  struct ManagedCache {
    std::type_index type;
    std::shared_ptr<kube::CacheBase> cache;
  };

  struct PendingSetUp {
    std::string name;
    std::vector<kube::Resource> resources;
    std::function<void()> set_up;
    /// If set, it takes the place of `resources`.
    std::function<Task<std::string>()> why_off;
    Result<void> last_check = fail(Code::unavailable, "starting");
  };

  Task<void> run() {
    started = true;
    if (options.leader_election) {
      DAVIT_CO_CHECK(options.leader_election->validate());
      elector.emplace(client, *options.leader_election);
    }
    set_leading(false);
    auto outcome = co_await run_first(background.run(start_all()), wait_for_stop());
    set_leading(false);
    if (elector) {
      DAVIT_CO_CHECK(co_await wind_up("the lease was not given up", elector->release()));
    }
    DAVIT_CO_CHECK(co_await wind_up("some events were not sent", event_sender.flush()));
    co_return outcome;
  }

  Task<void> start_all() {
    for (const auto& managed : caches) background.add(managed.cache->run());
    background.add(event_sender.run());
    background.add(elector ? stand_for_election() : lead());
    for (auto& pending : pending_set_ups) {
      if (pending.set_up) background.add(set_up_in_time(pending));
    }
    co_return ok();
  }

  Task<void> wait_until_served(PendingSetUp& pending) const {
    constexpr Backoff backoff{.first = std::chrono::milliseconds(500),
                              .limit = std::chrono::seconds(10)};
    bool reported = false;
    for (int tries = 1;; ++tries) {
      const auto missing = co_await client.first_unserved(pending.resources);
      if (!missing && missing.error().code == Code::cancelled) co_return fail(missing.error());
      pending.last_check = missing ? ok() : fail(missing.error());
      if (!missing) {
        context.log->warning("waiting for the API server", {{"error", missing.error().message}});
      } else if (!*missing) {
        co_return ok();
      } else if (!std::exchange(reported, true)) {
        context.log->info("a controller stays off until its custom resource is installed",
                          {{"controller", pending.name}, {"resource", (*missing)->kind}});
      }
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(backoff.delay(tries, *context.random)));
    }
  }

  Task<void> wait_until_on(const PendingSetUp& pending) const {
    constexpr Backoff backoff{.first = std::chrono::seconds(1), .limit = std::chrono::minutes(1)};
    std::string reported;
    for (int tries = 1;; ++tries) {
      const auto off = co_await pending.why_off();
      if (!off && off.error().code == Code::cancelled) co_return fail(off.error());
      if (off && off->empty()) co_return ok();
      const auto& reason = off ? *off : off.error().message;
      if (std::exchange(reported, reason) != reason) {
        context.log->log(off ? LogLevel::info : LogLevel::warning, "a controller stays off",
                         {{"controller", pending.name}, {"reason", reason}});
      }
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(backoff.delay(tries, *context.random)));
    }
  }

  Task<void> set_up_in_time(PendingSetUp& pending) {
    auto waiting = pending.why_off ? wait_until_on(pending) : wait_until_served(pending);
    DAVIT_CO_CHECK(co_await std::move(waiting));
    const auto known_caches = caches.size();
    setting_up = true;
    std::exchange(pending.set_up, nullptr)();
    setting_up = false;
    for (auto next = known_caches; next < caches.size(); ++next) {
      background.add(caches[next].cache->run());
    }
    leader_task_added.notify_all();
    context.log->info("a controller is on", {{"controller", pending.name}});
    co_return ok();
  }

  Task<void> wait_for_stop() const {
    while (!stopping) DAVIT_CO_CHECK(co_await stop_requested.wait());
    co_return ok();
  }

  Task<void> wind_up(std::string_view failure, Task<void> step) const {
    constexpr Duration limit = std::chrono::milliseconds(1500);
    const auto done = co_await with_deadline(*context.clock, limit, std::move(step));
    if (!done) context.log->warning(failure, {{"error", done.error().message}});
    co_return ok();
  }

  Task<void> stand_for_election() {
    for (;;) {
      DAVIT_CO_TRY(const auto term, co_await elector->acquire());
      context.log->info("became the leader");
      DAVIT_CO_CHECK(co_await run_first(elector->hold(term), lead()));
      set_leading(false);
      context.log->warning("lost the lease: the controllers have stopped");
    }
  }

  Task<void> lead() {
    set_leading(true);
    TaskGroup group;
    co_return co_await group.run(start_leader_tasks(group));
  }

  Task<void> start_leader_tasks(TaskGroup& group) {
    for (std::size_t next = 0;; ++next) {
      while (next == leader_tasks.size()) DAVIT_CO_CHECK(co_await leader_task_added.wait());
      group.add(leader_tasks[next]());
    }
  }

  /// What came later would never run, and nothing would say so.
  void require_not_started(std::string_view what) const {
    if (!started || setting_up) return;
    throw std::logic_error(fmt::format("{} must come before Manager::run", what));
  }

  [[nodiscard]] bool runs(const std::shared_ptr<kube::CacheBase>& cache) const {
    return std::ranges::count(caches, cache, &ManagedCache::cache) > 0;
  }

  [[nodiscard]] bool is_optional(const kube::Resource& resource) const {
    return std::ranges::any_of(pending_set_ups, [&](const PendingSetUp& pending) {
      return std::ranges::count(pending.resources, resource) > 0;
    });
  }

  void set_leading(bool value) {
    leading = value;
    context.metrics->set(leader, {}, value ? 1 : 0);
  }

  kube::Client client;
  ManagerOptions options;
  Context context = client.context();
  std::shared_ptr<EventLog> event_log =
      std::make_shared<EventLog>(context, client.options().dry_run);
  EventSender event_sender{client, event_log};
  /// In order of first use, so that a simulation replays.
  std::vector<ManagedCache> caches;
  /// A deque, since a running task may refer to its function.
  std::deque<std::function<Task<void>()>> leader_tasks;
  Signal leader_task_added;
  std::deque<PendingSetUp> pending_set_ups;
  std::optional<LeaderElector> elector;
  TaskGroup background;
  bool started = false;
  bool setting_up = false;
  bool leading = false;
  bool stopping = false;
  Signal stop_requested;
};

Manager::Manager(kube::Client client, ManagerOptions options)
    : impl_(std::make_unique<Impl>(std::move(client), std::move(options))) {}

Manager::~Manager() = default;

const Context& Manager::context() const { return impl_->context; }
const kube::Client& Manager::client() const { return impl_->client; }

std::shared_ptr<kube::CacheBase>& Manager::cache_slot(std::type_index type) {
  for (auto& [known, cache] : impl_->caches) {
    if (known == type) return cache;
  }
  impl_->require_not_started("the first use of a cache");
  return impl_->caches.emplace_back(type, nullptr).cache;
}

kube::ListOptions Manager::scope_of(const kube::Resource& resource) const {
  const auto& scopes = impl_->options.cache_scopes;
  auto scope = scopes.contains(resource) ? scopes.at(resource) : kube::ListOptions();
  if (scope.ns.empty()) scope.ns = impl_->options.ns;
  return scope;
}

void Manager::add_cache(std::shared_ptr<kube::CacheBase> cache) {
  impl_->require_not_started("Manager::add_cache");
  if (!impl_->runs(cache)) impl_->caches.emplace_back(typeid(void), std::move(cache));
}

std::shared_ptr<EventRecorder> Manager::events(std::string component) {
  return std::make_shared<ComponentRecorder>(impl_->event_log, std::move(component));
}

void Manager::add(Controller controller) {
  for (const auto& cache : controller.caches()) {
    if (cache->started() || impl_->runs(cache)) continue;
    throw std::logic_error(
        fmt::format("controller '{}' watches a cache of {} that nobody runs; take it from "
                    "Manager::cache, or give it to Manager::add_cache first",
                    controller.name(), cache->resource().plural));
  }
  add([controller = std::move(controller)] { return controller.run(); });
}

void Manager::add(std::function<Task<void>()> start) {
  impl_->require_not_started("Manager::add");
  impl_->leader_tasks.push_back(std::move(start));
}

void Manager::add_when_served(std::string name, std::vector<kube::Resource> resources,
                              std::function<void()> set_up) {
  if (impl_->started) throw std::logic_error("Manager::add_when_served must come before run");
  impl_->pending_set_ups.emplace_back(std::move(name), std::move(resources), std::move(set_up));
}

void Manager::add_when(std::string name, std::function<Task<std::string>()> why_off,
                       std::function<void()> set_up) {
  if (impl_->started) throw std::logic_error("Manager::add_when must come before run");
  impl_->pending_set_ups.push_back({.name = std::move(name),
                                    .set_up = std::move(set_up),
                                    .why_off = std::move(why_off),
                                    .last_check = ok()});
}

Task<void> Manager::run() { return impl_->run(); }

void Manager::stop() {
  impl_->stopping = true;
  impl_->stop_requested.notify_all();
}

Task<void> Manager::wait_for_stop() const { return impl_->wait_for_stop(); }

bool Manager::leading() const { return impl_->leading; }

Result<void> Manager::health() const {
  for (const auto& [type, cache] : impl_->caches) {
    auto health = cache->health();
    if (health) continue;
    if (health.error().code != Code::unsupported || !impl_->is_optional(cache->resource())) {
      return health;
    }
  }
  for (const auto& pending : impl_->pending_set_ups) DAVIT_CHECK(pending.last_check);
  return impl_->elector && !impl_->leading ? impl_->elector->health() : ok();
}

}  // namespace davit::runtime
