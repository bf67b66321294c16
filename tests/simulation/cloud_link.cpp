#include "invariants.hpp"
#include "links.hpp"

namespace davit::simulation {
namespace {

enum class Effect { reads, creates, deletes };

template <class T>
struct CloudCall {
  Effect effect = Effect::reads;
  std::string description;
  /// Never suspends: the fake has no latency of its own here.
  std::function<Task<T>()> perform;
};

template <class T>
Task<T> take_effect(std::shared_ptr<Link> link, CloudCall<T> call) {
  auto& world = *link->world;
  auto& behaviour = world.cloud->behaviour();
  // No client can tell a delete that is falsely answered not-found from one that worked.
  const bool denied = call.effect != Effect::deletes && world.now() >= world.denial_begins &&
                      world.now() < world.denial_ends && world.strikes(faults::false_absence);
  const bool lags = call.effect == Effect::creates && world.strikes(faults::cloud_lag);
  behaviour.false_absence = denied;
  behaviour.lag = lags ? world.between(1ms, patience / 3) : Duration::zero();
  auto result = co_await call.perform();
  behaviour.false_absence = false;
  behaviour.lag = Duration::zero();
  world.journal.note(link->who, "cloud {}: {}", call.description,
                     result ? "ok" : result.error().message);
  co_return result;
}

template <class T>
Task<void> take_effect_late(std::shared_ptr<Link> link, CloudCall<T> call) {
  auto& world = *link->world;
  DAVIT_CO_CHECK(co_await world.clock().sleep_for(world.between(1ms, request_timeout / 2)));
  DAVIT_CO_CHECK(co_await take_effect(link, call));
  co_return ok();
}

/// Moves the spell of denial to where it hides what a create has made, just as its caller comes to
/// believe an empty search. That can make a duplicate.
void aim_denial(World& world) {
  if (!world.has_machines || world.now() >= world.denial_begins || world.chance(0.5)) return;
  world.denial_begins = world.now() + patience - 1s;
  world.denial_ends = world.denial_begins + world.between(2s, longest_denial);
}

template <class T>
Task<T> call_unreliably(std::shared_ptr<Link> link, CloudCall<T> call) {
  auto& world = *link->world;
  const bool changes = call.effect != Effect::reads;
  DAVIT_CO_CHECK(co_await world.clock().sleep_for(world.between(5ms, 150ms)));
  if (world.strikes(faults::cloud_hang)) DAVIT_CO_CHECK(co_await world.clock().sleep_for(1h));
  if (world.strikes(faults::cloud_error)) co_return fail(Code::unavailable, "injected");
  if (world.strikes(faults::cloud_throttling)) {
    co_return fail(Error{.code = Code::throttled, .message = "injected", .retry_after = 1s});
  }
  if (changes && world.strikes(faults::cloud_late_change)) {
    world.tasks.push_back(world.loop.start(take_effect_late(link, call)));
    if (call.effect == Effect::creates) aim_denial(world);
    co_return fail(Code::unavailable, "the gateway timed out");
  }
  auto result = co_await take_effect(link, call);
  if (changes) link->risk_crash();
  DAVIT_CO_CHECK(co_await world.clock().sleep_for(world.between(5ms, 150ms)));
  if (changes && world.strikes(faults::cloud_lost_reply)) {
    if (call.effect == Effect::creates) aim_denial(world);
    co_return fail(Code::unavailable, "the reply was lost");
  }
  co_return result;
}

class UnreliableCloud final : public Provider,
                              public BatchLookup,
                              public FloatingIps,
                              public OwnedResources {
  using Fake = fake::FakeProvider;

 public:
  explicit UnreliableCloud(std::shared_ptr<Link> link)
      : link_(std::move(link)), fake_(link_->world->cloud) {}

  [[nodiscard]] std::string name() const override { return fake_->name(); }
  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return fake_->supported_fields();
  }
  Task<Scope> scope() override { return fake_->scope(); }
  Task<double> batch_cost(std::size_t count) override { return fake_->batch_cost(count); }

  Task<Lookup> find(InstanceIdentifier id) override {
    return relay(Effect::reads, "find " + id.id, &Fake::find, id);
  }

  Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) override {
    return relay(Effect::reads, "find_many", &Fake::find_many, batch);
  }

  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    const auto subject = filter.owner ? filter.owner->owner : filter.name.value_or("");
    return relay(Effect::reads, "list " + subject, &Fake::list, filter);
  }

  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    return relay(Effect::reads, "list_owned " + filter.owner, &Fake::list_owned, filter);
  }

  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return relay(Effect::creates, "create " + spec.name, &Fake::create, spec, owner);
  }

  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    check_attachment(*link_->world, id.id, owner);
    return relay(Effect::creates, "attach " + id.id, &Fake::attach_floating_ip, id, spec, owner);
  }

  Task<void> destroy(InstanceIdentifier id) override {
    check_cloud_deletion(*link_->world, id.id);
    return relay(Effect::deletes, "destroy " + id.id, &Fake::destroy, id);
  }

  Task<void> remove_owned(OwnedResource resource) override {
    check_cloud_deletion(*link_->world, resource.id);
    return relay(Effect::deletes, "remove " + resource.id, &Fake::remove_owned, resource);
  }

 private:
  template <class T, class... Args>
  Task<T> relay(Effect effect, std::string description, Task<T> (Fake::*method)(Args...),
                const Args&... args) {
    CloudCall<T> call{.effect = effect,
                      .description = std::move(description),
                      .perform = std::bind_front(method, fake_, args...)};
    return call_unreliably(link_, std::move(call));
  }

  std::shared_ptr<Link> link_;
  std::shared_ptr<Fake> fake_;
};

}  // namespace

std::shared_ptr<Provider> connect_to_cloud(std::shared_ptr<Link> link) {
  return std::make_shared<UnreliableCloud>(std::move(link));
}

}  // namespace davit::simulation
