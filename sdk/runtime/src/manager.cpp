#include <algorithm>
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

Task<void> wait_until_cancelled() {
  const Signal never;
  co_return co_await never.wait();
}

}  // namespace

struct Manager::Impl {
  Impl(kube::Client api_client, ManagerOptions manager_options)
      : client(std::move(api_client)),
        context(client.context()),
        options(std::move(manager_options)),
        event_log(std::make_shared<EventLog>(context, client.options().dry_run)),
        event_sender(client, event_log) {}

  Task<void> run() {
    started = true;
    std::optional<LeaderElector> elector;
    if (options.leader_election) {
      DAVIT_CO_CHECK(options.leader_election->validate());
      elector.emplace(client, *options.leader_election);
    }
    set_leading(false);
    std::vector<Task<void>> tasks;
    tasks.reserve(caches.size() + 2);
    for (const auto& [type, cache] : caches) tasks.push_back(cache->run());
    tasks.push_back(event_sender.run());
    tasks.push_back(elector ? stand_for_election(*elector) : lead());

    auto outcome = co_await run_first(run_all(std::move(tasks)), wait_for_stop());
    set_leading(false);
    if (elector) {
      DAVIT_CO_CHECK(co_await wind_up("the lease was not given up", elector->release()));
    }
    DAVIT_CO_CHECK(co_await wind_up("some events were not sent", event_sender.flush()));
    co_return outcome;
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

  Task<void> stand_for_election(LeaderElector& elector) {
    for (;;) {
      DAVIT_CO_CHECK(co_await elector.acquire());
      context.log->info("became the leader");
      DAVIT_CO_CHECK(co_await run_first(elector.hold(), lead()));
      set_leading(false);
      context.log->warning("lost the lease: the controllers have stopped");
    }
  }

  Task<void> lead() {
    set_leading(true);
    std::vector<Task<void>> tasks;
    tasks.reserve(leader_tasks.size() + 1);
    for (const auto& start : leader_tasks) tasks.push_back(start());
    tasks.push_back(wait_until_cancelled());
    co_return co_await run_all(std::move(tasks));
  }

  /// What came later would never run, and nothing would say so.
  void require_not_started(std::string_view what) const {
    if (started) throw std::logic_error(fmt::format("{} must come before Manager::run", what));
  }

  void set_leading(bool value) {
    leading = value;
    context.metrics->set(leader, {}, value ? 1 : 0);
  }

  kube::Client client;
  Context context;
  ManagerOptions options;
  std::shared_ptr<EventLog> event_log;
  EventSender event_sender;
  /// In order of first use, so that a simulation replays.
  std::vector<std::pair<std::type_index, std::shared_ptr<kube::CacheBase>>> caches;
  std::vector<std::function<Task<void>()>> leader_tasks;
  bool started = false;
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
  return impl_->caches.emplace_back(type, nullptr).second;
}

std::shared_ptr<EventRecorder> Manager::events(std::string component) {
  return std::make_shared<ComponentRecorder>(impl_->event_log, std::move(component));
}

void Manager::add(Controller controller) {
  add([controller = std::move(controller)] { return controller.run(); });
}

void Manager::add(std::function<Task<void>()> start) {
  impl_->require_not_started("Manager::add");
  impl_->leader_tasks.push_back(std::move(start));
}

Task<void> Manager::run() { return impl_->run(); }

void Manager::stop() {
  impl_->stopping = true;
  impl_->stop_requested.notify_all();
}

Task<void> Manager::wait_for_stop() const { return impl_->wait_for_stop(); }

bool Manager::leading() const { return impl_->leading; }

Result<void> Manager::health() const {
  for (const auto& [type, cache] : impl_->caches) DAVIT_CHECK(cache->health());
  return ok();
}

}  // namespace davit::runtime
