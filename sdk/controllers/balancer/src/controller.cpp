#include <algorithm>
#include <array>
#include <limits>

#include <davit/balancer/controllers.hpp>
#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/core/sync.hpp>
#include <davit/runtime/owner_id.hpp>

#include "members.hpp"
#include "service_reconciler.hpp"

namespace davit::balancer {
namespace {

using runtime::Requeue;
using runtime::Severity;
using runtime::StatusUpdate;
using Writer = runtime::StatusWriter<Service>;
using State = owned::Progress::State;

constexpr Metric balancers_gauge{"davit_load_balancers", "Services with a balancer, by state."};
enum class Health { ready, changing, failing };
constexpr std::array health_names{"ready", "changing", "failing"};

/// A change that takes longer shows in the condition. Quick ones are not worth the writes.
constexpr Duration slow_change = std::chrono::seconds(30);

/// The reasons of upstream's events for one kind of work.
struct Reasons {
  const char* begun;
  const char* done;
  const char* failed;
};
constexpr Reasons ensuring{"EnsuringLoadBalancer", "EnsuredLoadBalancer", "SyncLoadBalancerFailed"};
constexpr Reasons updating{"UpdatingLoadBalancer", "UpdatedLoadBalancer",
                           "UpdateLoadBalancerFailed"};
constexpr Reasons deleting{"DeletingLoadBalancer", "DeletedLoadBalancer", "SyncLoadBalancerFailed"};

/// What is kept for each cloud.
struct CloudState {
  CloudState(runtime::Manager& manager, const NamedCloud& named, const Options& options)
      : cloud(named.cloud),
        engine(cloud, {.poll_period = options.poll_period,
                       .missing_period = 4 * options.poll_period,
                       .max_concurrent_creates = options.max_concurrent_syncs,
                       .dry_run = manager.client().options().dry_run,
                       .save_results = false}),
        members(cloud, manager.cache<kube::Node>(), options.merge_delay),
        syncs(std::max<std::size_t>(options.max_concurrent_syncs, 1)),
        metrics(context_for_cloud(manager.context(), named.name).metrics) {}

  Cloud cloud;
  owned::Engine engine;
  Members members;
  Semaphore syncs;
  std::shared_ptr<Metrics> metrics;
};

/// One reconcile's turn in its Service's cloud.
struct Turn {
  CloudState* in = nullptr;
  node::CloudNodes nodes;
  Semaphore::Permit permit;
};

/// What this process knows of its work on one Service.
struct Work {
  /// The name of the cloud that has last served it, or else of the first.
  std::string cloud;
  const Reasons* reasons = &ensuring;
  std::optional<TimePoint> since;
  Health health = Health::changing;
  /// What the balancer last matched.
  LoadBalancerSpec settled_spec;
  Members::List settled_members;
};

StatusUpdate failure(Writer& writer, std::string reason, std::string message,
                     Result<Requeue> next) {
  const auto* shown = writer.status().conditions.find(ready_condition);
  const bool is_news = shown == nullptr || shown->message != message;
  return {.reason = std::move(reason),
          .message = std::move(message),
          .severity = Severity::warning,
          .next = std::move(next),
          .repeat_event = is_news};
}

/// Only a pass that is `complete` has come across every warning that still holds.
void announce_warnings(Writer& writer, const std::vector<LoadBalancerWarning>& warnings,
                       bool complete, std::vector<std::string>& told) {
  constexpr std::ptrdiff_t most_remembered = 64;
  std::vector<std::string> current;
  for (const auto& [reason, message] : warnings) {
    const auto& digest = current.emplace_back(runtime::digest_of(reason + message));
    if (std::ranges::count(told, digest) > 0) continue;
    told.push_back(digest);
    writer.announce({.reason = reason, .message = message, .severity = Severity::warning});
  }
  if (!complete && std::ssize(told) <= most_remembered) return;
  std::erase_if(told, [&](const auto& digest) { return std::ranges::count(current, digest) == 0; });
}

/// Sets the ingress, and gives the annotations that are still to be stored.
kube::StringMap publish(Writer& writer, const LoadBalancerStatus& status, ServiceRecord& record) {
  writer.status().load_balancer.ingress = {ingress_of(status)};
  kube::StringMap changes;
  for (const auto& [key, value] : status.options) {
    if (kube::value_of(writer.metadata().annotations, key) == value) continue;
    changes[key] = value;
    if (!value.empty()) record.annotations[key] = value;
  }
  return changes;
}

Task<void> store(Writer& writer, const ServiceRecord& record, kube::StringMap others = {}) {
  others.emplace(record_annotation, record.to_text());
  return writer.commit_annotations(std::move(others));
}

/// Whether the record is worth a write. While a create goes on, the attempt that is stored is all
/// that another process needs.
bool is_outdated(const std::optional<ServiceRecord>& stored, const ServiceRecord& record,
                 bool under_way) {
  if (!stored || stored->warnings != record.warnings) return true;
  if (under_way && std::ranges::any_of(stored->parts, &owned::Entry::is_unsettled)) return false;
  return *stored != record;
}

class BalancerReconciler final : public ServiceReconciler {
 public:
  BalancerReconciler(runtime::Manager& manager, Clouds given, const Options& options)
      : ServiceReconciler(manager, std::move(given)),
        options_(options),
        nodes_(manager.cache<kube::Node>()) {
    for (const auto& one : clouds().all()) {
      const auto& state = states_.try_emplace(one.name, manager, one, options).first->second;
      manager.add([engine = state.engine] { return engine.sweep(); });
    }
  }

  void reset() override {
    started_ = now();
    work_.clear();
    count_balancers();
  }

 private:
  Task<Turn> take_turn(const Service& service, ServiceRecord& record, std::string& cloud_name) {
    DAVIT_CO_TRY(const auto* cloud, co_await cloud_for(service, record));
    if (std::exchange(cloud_name, cloud->name) != cloud->name) count_balancers();
    auto& state = states_.at(cloud->name);
    DAVIT_CO_TRY(auto nodes, co_await node::CloudNodes::of(clouds(), cloud));
    DAVIT_CO_TRY(auto permit, co_await state.syncs.acquire());
    co_return Turn{.in = &state, .nodes = std::move(nodes), .permit = std::move(permit)};
  }

  Task<StatusUpdate> apply(Writer& writer) override {
    auto& work = work_on(writer, /*leaving=*/false);
    DAVIT_CO_TRY(auto record, co_await record_for(writer.object()));
    const auto turn = co_await take_turn(writer.object(), record, work.cloud);
    if (!turn && turn.error().code == Code::cancelled) co_return fail(turn.error());
    if (!turn) co_return conclude_work(writer, work, fail(turn.error()));
    auto& in = *turn->in;
    auto [spec, valid] = wanted_by(writer.object(), options_.cluster_name);
    const bool unedited = spec == work.settled_spec;
    if (unedited && !work.since && now() < in.members.end_of_burst()) {
      co_return StatusUpdate{.next = Requeue::after(in.members.end_of_burst() - now())};
    }
    const auto members = in.members.current(turn->nodes);
    const bool only_members =
        unedited && members != work.settled_members && *members != *work.settled_members;
    work.reasons = only_members ? &updating : &ensuring;
    if (!valid) co_return conclude_work(writer, work, fail(valid.error()));

    spec.members = *members;
    const auto driver = std::make_shared<LoadBalancerDriver>(in.cloud, std::move(spec));
    const auto progress = co_await in.engine.ensure(driver, record, saver(writer, work, record));
    if (!progress && progress.error().code == Code::cancelled) co_return fail(progress.error());
    DAVIT_CO_CHECK(co_await store_outcome(writer, *driver, progress, record, members->empty()));

    if (writer.status() != writer.object().status) begin(writer, work);
    auto update = conclude_work(writer, work, progress);
    if (progress && progress->done()) {
      const Service settled{writer.metadata(), writer.object().spec, writer.status()};
      work.settled_spec = wanted_by(settled, options_.cluster_name).spec;
      work.settled_members = members;
    }
    co_return update;
  }

  static Task<void> store_outcome(Writer& writer, const LoadBalancerDriver& driver,
                                  const Result<owned::Progress>& progress, ServiceRecord& record,
                                  bool lacks_members) {
    auto warnings = driver.warnings();
    if (lacks_members) {
      warnings.emplace_back("UnAvailableLoadBalancer", "There is no Node to send traffic to");
    }
    announce_warnings(writer, warnings, progress && progress->done(), record.warnings);
    const auto& status = driver.status();
    auto annotations = status ? publish(writer, *status, record) : kube::StringMap();
    const bool under_way = progress && progress->state == State::in_progress && !status;
    if (annotations.empty() && !is_outdated(own_record(writer.metadata()), record, under_way)) {
      co_return ok();
    }
    co_return co_await store(writer, record, std::move(annotations));
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    auto& work = work_on(writer, /*leaving=*/true);
    DAVIT_CO_TRY(auto record, co_await record_for(writer.object()));
    const auto turn = co_await take_turn(writer.object(), record, work.cloud);
    if (!turn && turn.error().code == Code::cancelled) co_return fail(turn.error());
    if (!turn) co_return conclude_work(writer, work, fail(turn.error()));
    const auto driver = std::make_shared<LoadBalancerDriver>(
        turn->in->cloud, wanted_by(writer.object(), options_.cluster_name).spec);
    const auto progress =
        co_await turn->in->engine.ensure_removed(driver, record, saver(writer, work, record));
    if (!progress && progress.error().code == Code::cancelled) co_return fail(progress.error());
    const bool done = progress && progress->done();
    // A Service that lives on shows by its last record that it was let go, and not stripped.
    if (!(done && writer.metadata().deletion_timestamp) &&
        own_record(writer.metadata()) != record) {
      DAVIT_CO_CHECK(co_await store(writer, record));
    }
    if (done) begin(writer, work);
    auto update = conclude_work(writer, work, progress);
    if (!done) co_return update;
    // With a class, the ingress is another controller's by now.
    if (writer.object().spec.load_balancer_class.empty()) writer.status().load_balancer = {};
    forget(writer.metadata().key());
    co_return std::nullopt;
  }

  Task<StatusUpdate> abandon(Writer& writer) override {
    forget(writer.metadata().key());
    return ServiceReconciler::abandon(writer);
  }

  /// The engine logs the change that it would make.
  Task<void> log_dry_run(Writer& writer) override {
    const auto& service = writer.object();
    DAVIT_CO_TRY(auto record, co_await record_for(service));
    std::string cloud_name;
    DAVIT_CO_TRY(const auto turn, co_await take_turn(service, record, cloud_name));
    auto [spec, valid] = wanted_by(service, options_.cluster_name);
    spec.members = *turn.in->members.current(turn.nodes);
    const auto driver = std::make_shared<LoadBalancerDriver>(turn.in->cloud, std::move(spec));
    if (is_leaving(service)) {
      DAVIT_CO_CHECK(co_await turn.in->engine.ensure_removed(driver, record, owned::save_nowhere));
      co_return ok();
    }
    DAVIT_CO_CHECK(valid);
    DAVIT_CO_CHECK(co_await turn.in->engine.ensure(driver, record, owned::save_nowhere));
    for (const auto& [reason, message] : driver->warnings()) {
      changes().warning(service, reason, message);
    }
    co_return ok();
  }

  /// The engine has put the newest record into `record`, and is about to change something.
  owned::Save saver(Writer& writer, Work& work, const ServiceRecord& record) {
    return [this, &writer, &work, &record](const owned::Record& /*newest*/) {
      begin(writer, work);
      return store(writer, record);
    };
  }

  Work& work_on(const Writer& writer, bool leaving) {
    auto& work = work_[writer.metadata().key()];
    if (leaving != (work.reasons == &deleting)) {
      work = {.cloud = work.cloud, .reasons = leaving ? &deleting : &ensuring};
    }
    if (work.cloud.empty()) work.cloud = clouds().first().name;
    return work;
  }

  void begin(const Writer& writer, Work& work) const {
    if (work.since) return;
    work.since = now();
    if (work.reasons == &updating) return;  // Upstream tells only of its end.
    events()->normal(
        writer.object(), work.reasons->begun,
        work.reasons == &deleting ? "Deleting the load balancer" : "Ensuring the load balancer");
  }

  /// Tells users how the work stands, and says when to come again.
  StatusUpdate conclude_work(Writer& writer, Work& work, const Result<owned::Progress>& progress) {
    auto update = progress ? update_for(writer, work, *progress)
                           : failure(writer, work.reasons->failed, progress.error().message,
                                     fail(progress.error()));
    auto health = update.status == true ? Health::ready : Health::changing;
    if (update.severity == Severity::warning) health = Health::failing;
    if (std::exchange(work.health, health) != health || work.since) count_balancers();
    return update;
  }

  StatusUpdate update_for(Writer& writer, Work& work, const owned::Progress& progress) const {
    const auto& message = progress.message;
    switch (progress.state) {
      case State::done:
        return finish(writer, work, progress);
      case State::in_progress:
      case State::settling:
      case State::dry_run:
        return keep_waiting(writer, work, progress);
      case State::missing:
      case State::lost:
        return failure(writer, "LoadBalancerNotFound", message, Requeue{progress.retry_after});
      case State::inactive:
      case State::failed:
      case State::not_owned:
        break;
    }
    Result<Requeue> next = Requeue{progress.retry_after};
    if (!progress.retry_after) next = fail(Code::failed_precondition, "{}", message);
    return failure(writer, work.reasons->failed, message, std::move(next));
  }

  StatusUpdate finish(Writer& writer, Work& work, const owned::Progress& progress) const {
    auto& conditions = writer.status().conditions;
    if (std::exchange(work.since, std::nullopt) || conditions.find(ready_condition) != nullptr) {
      writer.announce({.reason = work.reasons->done, .message = progress.message});
    }
    conditions.remove(ready_condition);
    const auto next_look = options_.sync_period - (now() - started_) % options_.sync_period;
    return {.status = true,
            .next = Requeue::sooner(Requeue{progress.retry_after}, Requeue::after(next_look))};
  }

  StatusUpdate keep_waiting(Writer& writer, Work& work, const owned::Progress& progress) const {
    begin(writer, work);
    const auto waited = now() - work.since.value_or(now());
    if (waited >= slow_change) {
      writer.set_condition(ready_condition, false, work.reasons->begun, progress.message);
    }
    auto pause = progress.retry_after.value_or(options_.poll_period);
    // Quick at first, then easier on the cloud.
    if (progress.state == State::in_progress && pause <= options_.poll_period) {
      pause = std::min(pause, std::max(waited / 4, options_.poll_period / 5));
    }
    return {.next = Requeue::after(pause)};
  }

  /// A Service that is in order has no condition, and so the status that upstream would give it.
  void show(Writer& writer, const StatusUpdate& update) override {
    if (update.severity == Severity::warning) writer.show(ready_condition, update);
  }

  [[nodiscard]] StatusUpdate describe(const Error& error) const override {
    return {.reason = ensuring.failed, .message = error.message, .severity = Severity::warning};
  }

  void add_watches(runtime::Controller& controller) override {
    ServiceReconciler::add_watches(controller);
    controller.watch_related(nodes_, std::bind_front(&BalancerReconciler::on_node, this));
  }

  Keys on_node(const kube::Node* before, const kube::Node* after) {
    Keys keys;
    for (auto& [name, state] : states_) {
      if (!state.members.note_change(before, after, now())) continue;
      for (const auto& service : cache()->list()) {
        if (!service->is_load_balancer()) continue;
        const auto work = work_.find(service->metadata.key());
        if (work == work_.end() || work->second.cloud == name)
          keys.push_back(service->metadata.key());
      }
    }
    return keys;
  }

  void forget(const kube::ObjectKey& key) override {
    if (work_.erase(key) > 0) count_balancers();
  }

  void count_balancers() const {
    for (const auto& [name, state] : states_) {
      std::array<double, health_names.size()> counts{};
      for (const auto& [key, work] : work_) {
        if (work.cloud == name) ++counts.at(std::to_underlying(work.health));
      }
      for (std::size_t at = 0; at < counts.size(); ++at) {
        state.metrics->set(balancers_gauge, {{"state", health_names.at(at)}}, counts.at(at));
      }
    }
  }

  [[nodiscard]] TimePoint now() const { return client().context().clock->now(); }

  Options options_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  /// By the cloud's name.
  std::map<std::string, CloudState> states_;
  TimePoint started_;
  std::map<kube::ObjectKey, Work> work_;
};

}  // namespace

void add_service_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  runtime::require_positive(options.poll_period, "poll_period");
  runtime::require_positive(options.sync_period, "sync_period");
  // A cloud that hangs would take all of a shared number. Each has its own limit.
  const auto workers = clouds.all().size() > 1 ? std::numeric_limits<std::size_t>::max()
                                               : options.max_concurrent_syncs;
  runtime::add_controller(manager,
                          std::make_shared<BalancerReconciler>(manager, std::move(clouds), options),
                          {.max_concurrent_reconciles = workers, .backoff = options.backoff});
}

}  // namespace davit::balancer
