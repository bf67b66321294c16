#include <algorithm>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <davit/core/sync.hpp>
#include <davit/fake/provider.hpp>

#include "security_groups.hpp"
#include "traffic.hpp"
#include "world.hpp"

namespace davit::fake {

struct FakeProvider::Impl {
  std::shared_ptr<Clock> clock;
  World world;
  Traffic traffic;
  GroupStore groups;

  /// Half of the latency passes before the effect and half after, so that a caller who gives up
  /// cannot know which.
  template <class T>
  Task<T> serve(Operation operation, std::string subject, std::function<Result<T>()> effect) {
    const auto fault = traffic.admit({operation, std::move(subject), clock->now()},
                                     world.behaviour.calls_per_second);
    const auto latency = operation == Operation::scope ? Duration::zero() : world.behaviour.latency;
    if (fault && fault->kind == Fault::Kind::hang) {
      const Signal never;
      DAVIT_CO_CHECK(co_await never.wait());
    }
    if (latency > Duration::zero()) DAVIT_CO_CHECK(co_await clock->sleep_for(latency / 2));
    if (fault && fault->kind == Fault::Kind::fail) co_return fail(fault->error);
    if (operation == Operation::create || operation == Operation::attach_floating_ip) {
      // Even with no latency, another call can come between the search and the change.
      co_await boost::asio::post(boost::asio::use_awaitable);
    }
    auto result = effect();
    if (latency > Duration::zero()) DAVIT_CO_CHECK(co_await clock->sleep_for(latency / 2));
    if (fault) co_return fail(fault->error);
    co_return result;
  }
};

FakeProvider::FakeProvider(Context context)
    : impl_(std::make_unique<Impl>(Impl{.clock = context.clock, .world = World(context.clock)})) {}

FakeProvider::~FakeProvider() = default;

InstanceStatus FakeProvider::add_instance(std::string name) {
  return impl_->world.add_running(std::move(name));
}

InstanceStatus FakeProvider::add_instance(InstanceStatus::Fields fields) {
  return impl_->world.add(std::move(fields));
}

void FakeProvider::edit_instance(const std::string& id,
                                 const std::function<void(InstanceStatus::Fields&)>& edit) {
  impl_->world.edit(id, edit);
}

void FakeProvider::erase_instance(const std::string& id) { impl_->world.erase(id); }

std::string FakeProvider::copy(const std::string& id, std::string name) {
  return impl_->world.copy(id, std::move(name), "");
}

std::string FakeProvider::restore(const std::string& id, std::string name) {
  return impl_->world.copy(id, std::move(name), id);
}

void FakeProvider::hide(const std::string& id, Duration time) {
  impl_->world.hidden_until[id] = impl_->clock->after(time);
}

void FakeProvider::hide(ResourceKind kind, Duration time) {
  impl_->world.hidden_until[kind] = impl_->clock->after(time);
}

void FakeProvider::set_scope(Scope scope) { impl_->world.scope = std::move(scope); }

Behaviour& FakeProvider::behaviour() { return impl_->world.behaviour; }
void FakeProvider::inject(Fault fault) { impl_->traffic.faults.push_back(std::move(fault)); }
void FakeProvider::clear_faults() { impl_->traffic.faults.clear(); }

std::vector<InstanceStatus> FakeProvider::instances() const { return impl_->world.all_instances(); }
std::vector<OwnedResource> FakeProvider::resources() const { return impl_->world.all_resources(); }

const std::vector<Call>& FakeProvider::calls() const { return impl_->traffic.calls; }

int FakeProvider::count(Operation operation) const {
  return static_cast<int>(std::ranges::count(calls(), operation, &Call::operation));
}

void FakeProvider::clear_calls() { impl_->traffic.calls.clear(); }

std::string FakeProvider::name() const { return std::string(provider_name); }

std::set<SpecField> FakeProvider::supported_fields() const {
  return {SpecField::zone,        SpecField::interfaces,      SpecField::security_groups,
          SpecField::key_pair,    SpecField::placement_group, SpecField::user_data,
          SpecField::boot_volume, SpecField::extra_volumes,   SpecField::metadata};
}

Task<Scope> FakeProvider::scope() {
  return impl_->serve<Scope>(Operation::scope, "", [this] { return impl_->world.scope; });
}

Task<Lookup> FakeProvider::find(InstanceIdentifier id) {
  return impl_->serve<Lookup>(Operation::find, id.id, [this, id] { return impl_->world.find(id); });
}

Task<std::vector<InstanceStatus>> FakeProvider::list(InstanceFilter filter) {
  return impl_->serve<std::vector<InstanceStatus>>(
      Operation::list, filter.owner ? filter.owner->owner : filter.name.value_or(""),
      [this, filter] { return impl_->world.list(filter); });
}

Task<Creation> FakeProvider::create(InstanceSpec spec, OwnerMark owner) {
  const auto searched = impl_->world.revision();
  return impl_->serve<Creation>(Operation::create, spec.name, [this, spec, owner, searched] {
    return impl_->world.create(spec, owner, searched);
  });
}

Task<void> FakeProvider::destroy(InstanceIdentifier id) {
  return impl_->serve<void>(Operation::destroy, id.id,
                            [this, id] { return impl_->world.destroy(id); });
}

Task<void> FakeProvider::start(InstanceIdentifier id) {
  return impl_->serve<void>(Operation::start, id.id,
                            [this, id] { return impl_->world.set_power(id, true); });
}

Task<void> FakeProvider::stop(InstanceIdentifier id) {
  return impl_->serve<void>(Operation::stop, id.id,
                            [this, id] { return impl_->world.set_power(id, false); });
}

Task<double> FakeProvider::batch_cost(std::size_t /*count*/) {
  co_return impl_->world.behaviour.batch_cost;
}

Task<std::vector<InstanceStatus>> FakeProvider::find_many(LookupBatch batch) {
  return impl_->serve<std::vector<InstanceStatus>>(
      Operation::find_many, "",
      [this, batch = std::move(batch)] { return impl_->world.find_many(batch); });
}

Task<Attachment> FakeProvider::attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                                  OwnerMark owner) {
  const auto searched = impl_->world.revision();
  return impl_->serve<Attachment>(
      Operation::attach_floating_ip, id.id,
      [this, id, spec, owner, searched] { return impl_->world.attach(id, spec, owner, searched); });
}

Task<std::vector<OwnedResource>> FakeProvider::list_owned(OwnerFilter filter) {
  return impl_->serve<std::vector<OwnedResource>>(
      Operation::list_owned, filter.owner,
      [this, filter] { return impl_->world.list_owned(filter); });
}

Task<void> FakeProvider::remove_owned(OwnedResource resource) {
  DAVIT_CO_CHECK(co_await remove_if_found(std::move(resource)));
  co_return ok();
}

std::optional<std::vector<PartName>> FakeProvider::parts_of(const InstanceSpec& spec) const {
  return World::parts_of(spec);
}

Task<bool> FakeProvider::remove_if_found(OwnedResource resource) {
  const auto operation =
      resource.kind == ResourceKind::instance ? Operation::destroy : Operation::remove_owned;
  return impl_->serve<bool>(operation, resource.id,
                            [this, resource] { return impl_->world.remove(resource); });
}

Task<void> FakeProvider::check_spec(InstanceSpec spec,
                                    std::optional<FloatingIpSpec> /*floating_ip*/) {
  return impl_->serve<void>(Operation::check_spec, spec.name,
                            [this, spec] { return impl_->world.check_spec(spec); });
}

Task<void> FakeProvider::check_network(std::string network) {
  return impl_->serve<void>(Operation::check_network, network,
                            [this, network] { return impl_->world.check_network(network); });
}

std::vector<SecurityGroupStatus> FakeProvider::security_groups() const {
  return impl_->groups.all();
}

std::vector<std::string> FakeProvider::security_groups_of(const std::string& instance) const {
  return impl_->world.security_groups[instance];
}

Task<std::vector<SecurityGroupStatus>> FakeProvider::list_security_groups(OwnerFilter filter) {
  return impl_->serve<std::vector<SecurityGroupStatus>>(
      Operation::list_security_groups, filter.owner,
      [this, filter] { return impl_->groups.list(impl_->world, filter); });
}

Task<std::optional<SecurityGroupStatus>> FakeProvider::find_security_group(std::string id) {
  return impl_->serve<std::optional<SecurityGroupStatus>>(
      Operation::find_security_group, id,
      [this, id] { return impl_->groups.find(impl_->world, id); });
}

Task<SecurityGroupStatus> FakeProvider::create_security_group(std::string name,
                                                              std::string /*network*/,
                                                              OwnerMark owner) {
  return impl_->serve<SecurityGroupStatus>(
      Operation::create_security_group, name,
      [this, name, owner] { return impl_->groups.create(impl_->world, name, owner); });
}

Task<void> FakeProvider::add_security_rules(std::string group_id, std::vector<SecurityRule> rules) {
  return impl_->serve<void>(Operation::add_security_rules, group_id, [this, group_id, rules] {
    return impl_->groups.add_rules(impl_->world, group_id, rules);
  });
}

Task<void> FakeProvider::remove_security_rules(std::string group_id,
                                               std::vector<SecurityRule> rules) {
  return impl_->serve<void>(Operation::remove_security_rules, group_id, [this, group_id, rules] {
    return impl_->groups.remove_rules(impl_->world, group_id, rules);
  });
}

Task<bool> FakeProvider::delete_security_group(std::string id) {
  return impl_->serve<bool>(Operation::delete_security_group, id,
                            [this, id] { return impl_->groups.remove(impl_->world, id); });
}

}  // namespace davit::fake
