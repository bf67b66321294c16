#pragma once

#include <map>
#include <optional>
#include <sstream>
#include <string>

#include <davit/runtime/owner_id.hpp>

#include "cluster_reconciler.hpp"
#include "requests.hpp"

namespace davit::pool {

/// Scales a MachineDeployment, or a MachineSet by itself. One object decides for all of a pool's
/// Machines, and two rules keep it from making or deleting one too many:
///
/// - A step is stored by a guarded write before its requests are sent. No other follows until each
///   of them has had its effect, or no longer can.
/// - A step is decided on a list from the server, unless the cache shows this process's last one.
///   A watch is in order, so that cache shows every earlier step too.
template <class T, class Owned>
class PoolReconciler : public ClusterReconciler<T> {
 public:
  using Writer = runtime::StatusWriter<T>;
  using ClusterReconciler<T>::ClusterReconciler;

  void reset() override { memories_.clear(); }

 protected:
  /// Does the next thing that a pool lacks to be in order.
  virtual Task<void> put_in_order(const T& /*object*/, const Pool& pool) {
    return adopt_machines(this->client(), pool);
  }
  /// Before the requests of `step`, which may be empty.
  virtual Task<void> update_sets(const T& /*object*/, const Pool& /*pool*/, const Step& /*step*/) {
    co_return ok();
  }

  Task<StatusUpdate> apply(Writer& writer) override {
    const T object = writer.object();
    if (object.spec.selector.empty()) {
      auto named = object;
      named.spec.selector.match_labels.emplace(T::name_label, object.metadata.name);
      co_return co_await store_defaults(object, named);
    }
    const auto selector = check_spec(object);
    if (!selector) {
      co_return StatusUpdate{false, "InvalidSpec", selector.error().message, Severity::warning};
    }
    writer.status().selector = (std::ostringstream() << *selector).str();
    const auto trust = trust_in_cache(object);
    if (trust == Trust::catching_up) co_return StatusUpdate{.next = Requeue::after(catch_up_time)};

    const auto restored = Requeue::sooner(restore_wait(writer), wait_after_hold(object));
    const SurveyOptions options{*selector, restored.delay.has_value(), now()};
    const auto cluster = cluster_key(object).to_string();
    auto pool = survey(object,
                       {this->sets_->by_index(by_cluster, cluster),
                        this->machines_->by_index(by_cluster, cluster)},
                       options);
    if (!object.status.step.empty() || !pool.is_in_order() || !object.spec.replicas ||
        (trust == Trust::none && !pool.plan.empty())) {
      memory_of(object).last_request.reset();
      DAVIT_CO_TRY(auto listed, co_await list(object));
      pool = survey(object, std::move(listed), options);
    }
    if (!pool.held.empty()) memory_of(object).saw_held = this->clock().now();
    if (!object.spec.replicas) co_return co_await settle_replicas(object, pool, restored);
    auto update = report(writer, pool);
    DAVIT_CO_TRY(const auto next, co_await advance(writer, object, pool));
    update.next = Requeue::sooner(Requeue::sooner(next, restored), update.next.value());
    co_return update;
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    constexpr const char* reason = "WaitingForMachines";
    if (auto& step = writer.status().step; !step.creations.empty()) {
      // A Machine that is made after its set has gone would never be deleted.
      DAVIT_CO_TRY(const auto listed, co_await list(writer.object()));
      step = open_requests(step, listed);
      const auto wait = step.creations.empty() ? Requeue() : wait_out(writer.object(), step);
      const auto* message = "A request for a Machine may still be under way";
      if (wait.delay) co_return StatusUpdate{false, reason, message, Severity::normal, wait};
    }
    if (runtime::has_finalizer(writer.metadata(), "orphan")) {
      DAVIT_CO_CHECK(co_await let_go(writer.metadata()));
      co_return std::nullopt;
    }
    auto left = owned_cache().controlled_by(writer.metadata());
    const auto is_deleting = [](const auto& one) {
      return one->metadata.deletion_timestamp.has_value();
    };
    if (left.empty() || !std::ranges::all_of(left, is_deleting)) {
      DAVIT_CO_TRY(left, co_await list_owned(writer.metadata()));
    }
    for (const auto& one : left) {
      if (is_deleting(one)) continue;
      DAVIT_CO_CHECK(co_await remove_if_unchanged(
          this->client(), Owned::resource,
          {.name = one->metadata.name, .ns = one->metadata.ns, .uid = one->metadata.uid}));
    }
    if (left.empty()) co_return std::nullopt;
    const auto& first = *left.front();
    co_return StatusUpdate{
        false, reason,
        describe_readiness(Owned::resource.kind, first.metadata, first.status.conditions),
        Severity::normal, Requeue::after(std::chrono::minutes(1))};
  }

  Task<StatusUpdate> abandon(Writer& writer) override {
    DAVIT_CO_CHECK(co_await let_go(writer.metadata()));
    co_return StatusUpdate{.reason = "Abandoned", .message = "Its Machines are kept"};
  }

  /// A backup keeps the annotation, by which a restored pool knows itself.
  void mirror_status(T& object) const override {
    if (object.status.id.empty()) return;
    object.metadata.annotations[std::string(id_annotation)] = object.status.id;
  }

  [[nodiscard]] bool needs_reconcile(const T* before, const T* after) const override {
    return runtime::intent_changed(before, after) ||
           before->metadata.owner_references != after->metadata.owner_references;
  }

  void forget(const kube::ObjectKey& key) override { memories_.erase(key); }

  /// A backup's objects come in any order. A restored pool would replace the Machines that are yet
  /// to come, and delete the surplus when they do. So it waits first, until this.
  Requeue restore_wait(Writer& writer) {
    const auto& metadata = writer.metadata();
    const auto own = runtime::derive_owner_id(T::resource, metadata);
    const auto saved = kube::value_of(metadata.annotations, id_annotation);
    auto& id = writer.status().id;
    if (id.empty()) id = saved;
    if (id != own && runtime::is_id_of(T::resource, metadata.key(), id)) {
      const auto wait = time_left(memory_of(writer.object()).restored, restore_time);
      if (wait.delay) return wait;
    }
    id = own;
    return Requeue::never();
  }

  StatusUpdate report(Writer& writer, const Pool& pool) const {
    auto& status = writer.status();
    auto update = summarize(pool, writer.metadata().generation, now(), status);
    const bool enough = status.available_replicas >= pool.goal.fewest_available;
    writer.set_condition("Available", enough, enough ? "Available" : "NotAvailable",
                         fmt::format("It needs {} available Machines", pool.goal.fewest_available));
    return update;
  }

  [[nodiscard]] WallTime now() const { return json::storable(this->clock().wall_now()); }

 private:
  static constexpr std::string_view id_annotation = "davit.dev/pool-id";
  static constexpr Duration catch_up_time = std::chrono::seconds(10);
  static constexpr Duration restore_time = std::chrono::minutes(5);

  enum class Trust { none, catching_up, full };

  /// The last request of a step whose requests all had their effect.
  struct LastRequest {
    std::tuple<std::int64_t, std::int64_t, std::int64_t> pool_version;
    std::string machine;
    bool deleted = false;
    TimePoint time;
  };

  /// Waits are measured by this process alone.
  struct Memory {
    std::string uid;
    std::optional<LastRequest> last_request;
    std::optional<TimePoint> interrupted;
    std::optional<TimePoint> restored;
    std::optional<TimePoint> saw_held;
  };

  Memory& memory_of(const T& object) {
    auto& memory = memories_[object.metadata.key()];
    if (memory.uid != object.metadata.uid) memory = {.uid = object.metadata.uid};
    return memory;
  }

  /// It differs after another's step, a restore of etcd, or an edit. The autoscaler marks a Machine
  /// before it edits the pool, and the cache need not show that yet.
  static auto version_of(const kube::ObjectMeta& metadata, const PoolStatus& status) {
    return std::tuple(metadata.generation, status.creations, status.deletions);
  }

  Trust trust_in_cache(const T& object) {
    const auto& last = memory_of(object).last_request;
    if (!last || last->pool_version != version_of(object.metadata, object.status) ||
        !this->machines_->health() || !this->sets_->health()) {
      return Trust::none;
    }
    const auto machine = this->machines_->find({last->machine, object.metadata.ns});
    if (last->deleted ? !machine || machine->is_deleting() : machine != nullptr) return Trust::full;
    return this->clock().now() - last->time < catch_up_time ? Trust::catching_up : Trust::none;
  }

  /// Starts the wait if it has not begun. Never, once it is over.
  Requeue time_left(std::optional<TimePoint>& start, Duration length) const {
    const auto now = this->clock().now();
    const auto began = start.value_or(now);
    start = began;
    return now - began < length ? Requeue::after(length - (now - began)) : Requeue::never();
  }

  /// Leaves the user time to let a held Machine go, and to restore it again.
  Requeue wait_after_hold(const T& object) {
    auto& since = memory_of(object).saw_held;
    return since ? time_left(since, restore_time) : Requeue::never();
  }

  /// Drops the step once its requests can no longer land.
  Requeue wait_out(const T& object, Step& step) {
    auto& since = memory_of(object).interrupted;
    const auto wait = time_left(since, 2 * this->client().options().request_timeout);
    if (wait.delay) return wait;
    step = {};
    since.reset();
    return wait;
  }

  static Result<kube::LabelSelector> check_spec(const T& object) {
    const auto labels = machine_labels(object);
    if (const auto valid = check_labels(labels); !valid) {
      return fail(valid.error().within("spec.template.metadata.labels"));
    }
    auto selector = object.spec.selector.compile();
    if (!selector) return fail(selector.error().within("spec.selector"));
    if (selector->matches(labels)) return selector;
    return fail(Code::invalid_argument, "spec.selector does not match the template's labels");
  }

  Task<StatusUpdate> store_defaults(const T& before, const T& after) const {
    DAVIT_CO_CHECK(co_await kube::Api<T>(this->client()).update(before, after, kube::Part::main));
    co_return StatusUpdate();
  }

  /// It adopts first, so that a pool without `replicas` deletes nothing.
  Task<StatusUpdate> settle_replicas(const T& object, const Pool& pool, Requeue restored) {
    if (!pool.is_in_order()) {
      DAVIT_CO_CHECK(co_await put_in_order(object, pool));
      co_return StatusUpdate{.next = Requeue::after(std::chrono::seconds(1))};
    }
    if (!pool.held.empty()) co_return pool.wait;
    if (restored.delay) co_return StatusUpdate{.next = restored};
    if (!pool.target) co_return pool.wait;  // It has no set to adopt Machines into.
    auto sized = object;
    sized.spec.replicas = default_replicas(pool, object.metadata.annotations);
    co_return co_await store_defaults(object, sized);
  }

  Task<Requeue> advance(Writer& writer, const T& object, const Pool& pool) {
    auto& step = writer.status().step;
    if (!step.empty()) step = open_requests(step, pool.inventory);
    if (!step.empty() && !is_still_wanted(step, pool)) {
      // The list that decides must come after the wait.
      co_return Requeue::after(wait_out(object, step).delay.value_or(Duration::zero()));
    }
    memory_of(object).interrupted.reset();
    if (!pool.is_in_order()) {
      DAVIT_CO_CHECK(co_await put_in_order(object, pool));
      co_return Requeue::after(std::chrono::seconds(1));
    }
    if (step.empty()) step = make_step(pool, object.metadata, writer.status());
    if (!step.empty()) DAVIT_CO_CHECK(co_await writer.commit_before_call());
    auto done = co_await update_sets(object, pool, step);
    if (done && !step.empty()) done = co_await carry_out(writer, pool);
    // A request that is refused has had no effect, and must not hold up another step.
    const bool stepped = !step.empty();
    if (done || runtime::is_refusal(done.error())) step = {};
    DAVIT_CO_CHECK(done);
    co_return stepped ? Requeue::after(std::chrono::seconds(1)) : Requeue::never();
  }

  Task<void> carry_out(Writer& writer, const Pool& pool) {
    const auto& [creations, deletions] = writer.status().step;
    const auto owner = writer.metadata();
    auto& remembered = memory_of(writer.object()).last_request;
    remembered.reset();
    LastRequest last{.pool_version = version_of(owner, writer.status())};
    bool conclusive = true;
    for (const auto& [name, uid, version] : deletions) {
      // Its absence from the cache proves nothing unless it was there.
      conclusive = conclusive && this->machines_->find({name, owner.ns});
      DAVIT_CO_TRY(const bool removed,
                   co_await remove_if_unchanged(this->client(), Machine::resource,
                                                {name, owner.ns, uid, version}));
      if (removed) writer.announce({.reason = "SuccessfulDelete", .message = "Deleted " + name});
      conclusive = conclusive && removed;
      last.machine = name;
    }
    for (const auto& creation : creations) {
      DAVIT_CO_TRY(const bool created,
                   co_await create_machine(this->client(), pool.target, creation, owner.uid));
      if (created) {
        writer.announce({.reason = "SuccessfulCreate", .message = "Created " + creation.name});
      }
      conclusive = conclusive && created;
      last.machine = creation.name;
    }
    last.deleted = creations.empty();
    last.time = this->clock().now();
    if (conclusive) remembered = std::move(last);
    co_return ok();
  }

  Task<Inventory> list(const T& object) const {
    return list_inventory(this->client(), object.metadata.ns, object.spec.cluster_name);
  }

  const kube::Cache<Owned>& owned_cache() const {
    if constexpr (std::same_as<Owned, Machine>) {
      return *this->machines_;
    } else {
      return *this->sets_;
    }
  }

  Task<std::vector<std::shared_ptr<const Owned>>> list_owned(kube::ObjectMeta owner) const {
    std::vector<std::shared_ptr<const Owned>> found;
    const kube::ListOptions options{.ns = owner.ns};
    DAVIT_CO_TRY(auto all, co_await kube::Api<Owned>(this->client()).list_if_installed(options));
    if (!all.unreadable.empty()) co_return fail(all.unreadable.front().error);
    for (auto& one : all.objects) {
      if (!kube::is_controlled_by(one.metadata, owner)) continue;
      found.push_back(std::make_shared<Owned>(std::move(one)));
    }
    co_return found;
  }

  Task<void> let_go(kube::ObjectMeta owner) const {
    const auto disown = runtime::as_modifier<Owned>([&owner](Owned& one) {
      if (!kube::is_controlled_by(one.metadata, owner)) return;
      kube::remove_owner(one.metadata, owner);
      one.metadata.annotations.erase(std::string(runtime::needs_owner_annotation));
    });
    DAVIT_CO_TRY(const auto owned, co_await list_owned(owner));
    for (const auto& one : owned) {
      const auto written =
          co_await runtime::retry_on_conflict(this->client(), *one, kube::Part::main, disown);
      if (!written && written.error().code != Code::not_found) co_return fail(written.error());
    }
    co_return ok();
  }

  std::map<kube::ObjectKey, Memory> memories_;
};

}  // namespace davit::pool
