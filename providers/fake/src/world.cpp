#include "world.hpp"

#include <stdexcept>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

// The state of the fake, and what a test may do to it.
namespace davit::fake {
namespace {

/// A status that the test itself has got wrong is an exception.
InstanceStatus status_from(InstanceStatus::Fields fields) {
  auto status = InstanceStatus::make(std::move(fields));
  if (!status) throw std::invalid_argument(status.error().message);
  return *status;
}

Result<std::shared_ptr<Provider>> make_from_settings(const ProviderSettings& settings) {
  auto provider = std::make_shared<FakeProvider>(settings.context);
  if (!settings.cloud_name.empty()) provider->set_scope({"region-1", settings.cloud_name});
  if (settings.config_file.empty()) return provider;
  DAVIT_TRY(const auto text, read_text_file(settings.config_file));
  for (const auto line : text::split(text, '\n')) {
    const auto name = text::trim(line);
    if (!name.empty() && !name.starts_with('#')) provider->add_instance(std::string(name));
  }
  return provider;
}

}  // namespace

BOOST_DESCRIBE_ENUM(Operation, scope, find, find_many, list, create, destroy, start, stop,
                    attach_floating_ip, list_owned, remove_owned, list_security_groups,
                    find_security_group, create_security_group, add_security_rules,
                    remove_security_rules, delete_security_group, check_network, check_spec, reboot,
                    console_output, read_load_balancer, create_load_balancer, update_load_balancer,
                    attach_load_balancer_address, remove_load_balancer_part,
                    list_load_balancer_parts, list_routes, add_routes, remove_routes)

std::string_view to_string(Operation operation) {
  return boost::describe::enum_to_string(operation, "unknown");
}

std::optional<Fault> FakeProvider::World::admit(const Call& call) {
  const bool counts = call.operation != Operation::scope;
  if (counts) {
    calls.push_back(call);
    if (call.time >= second_ends_at) {
      second_ends_at = call.time + std::chrono::seconds(1);
      calls_this_second = 0;
    }
    if (behaviour.calls_per_second > 0 && ++calls_this_second > behaviour.calls_per_second) {
      return Fault{.error = {Code::throttled, "too many calls", second_ends_at - call.time}};
    }
  }
  for (auto& fault : faults) {
    if (fault.times == 0 || !(fault.operation ? *fault.operation == call.operation : counts) ||
        (!fault.subject.empty() && fault.subject != call.subject)) {
      continue;
    }
    if (fault.skip > 0) {
      --fault.skip;
      continue;
    }
    if (fault.times != Fault::always) --fault.times;
    return fault;
  }
  return std::nullopt;
}

void FakeProvider::World::advance() {
  while (!agenda.empty() && agenda.begin()->first <= clock->now()) {
    agenda.extract(agenda.begin()).mapped()();
  }
}

void FakeProvider::World::change_later(const std::string& id, Duration time,
                                       std::function<void()> change) {
  const auto state = instances.at(id).status.state();
  agenda.emplace(clock->after(time), [this, id, state, change = std::move(change)] {
    if (instances.contains(id) && instances.at(id).status.state() == state) change();
  });
}

Result<void> FakeProvider::World::require_same_scope(const InstanceIdentifier& id) const {
  const bool in_region = id.location.empty() || id.location == scope.region;
  if (in_region && id.scope.value_or(scope) == scope) return ok();
  return fail(Code::not_mine, "{} is outside scope {}", id.provider_id(), scope.to_string());
}

bool FakeProvider::World::is_hidden(const std::variant<std::string, ResourceKind>& key) const {
  const auto found = hidden_until.find(key);
  return behaviour.false_absence || (found != hidden_until.end() && found->second > clock->now());
}

bool FakeProvider::World::is_visible(const Instance& instance) const {
  return !is_hidden(ResourceKind::instance, instance.status.identifier().id) &&
         instance.status.scope() == scope && instance.visible_at <= clock->now();
}

bool FakeProvider::World::is_visible(const Resource& resource) const {
  return !is_hidden(resource.facts.kind, resource.facts.id) && resource.facts.scope == scope &&
         resource.visible_at <= clock->now();
}

auto FakeProvider::World::visible_instance(const std::string& id) -> Instance* {
  const auto found = instances.find(id);
  return found != instances.end() && is_visible(found->second) ? &found->second : nullptr;
}

Result<InstanceStatus> FakeProvider::World::require_instance(const InstanceIdentifier& id) {
  DAVIT_CHECK(require_same_scope(id));
  if (const auto* instance = visible_instance(id.id)) return instance->status;
  return fail(Code::not_found, "there is no such instance");
}

std::vector<InstanceStatus> FakeProvider::World::list(const InstanceFilter& filter) const {
  std::vector<InstanceStatus> found;
  for (const auto& [id, instance] : instances) {
    if (filter.passes(instance.status) && is_visible(instance)) found.push_back(instance.status);
  }
  return found;
}

std::string FakeProvider::World::next_address(std::string_view first_byte) {
  constexpr unsigned hosts = 250;
  const auto number = made["address"]++;
  return fmt::format("{}.{}.{}.{}", first_byte, 64 + (number / hosts / 256), number / hosts % 256,
                     (number % hosts) + 1);
}

auto FakeProvider::World::add_resource(ResourceKind kind, std::string name, const OwnerMark& owner)
    -> Resource& {
  const auto id = fmt::format("res-{:05}", ++made["resource"]);
  const auto preparation = kind == ResourceKind::volume ? behaviour.boot_time : Duration::zero();
  return resources[id] = {.facts = {.kind = kind,
                                    .id = id,
                                    .name = std::move(name),
                                    .owner = owner,
                                    .scope = scope,
                                    .created = clock->wall_now()},
                          .visible_at = clock->after(behaviour.lag),
                          .ready_at = clock->after(preparation),
                          .revision = ++revision};
}

// Lag hides nothing here: a create that answered `Pending` is repeated at once.
auto FakeProvider::World::find_or_add_part(const PartName& part, const OwnerMark& owner,
                                           Revision searched) -> Resource& {
  for (auto& [id, resource] : resources) {
    const auto& facts = resource.facts;
    if (resource.revision > searched || is_hidden(facts.kind, id) || facts.scope != scope) continue;
    // A second instance gets parts of its own.
    if (PartName{facts.kind, facts.name} == part && facts.owner == owner && facts.copy_of.empty() &&
        facts.attached_to.empty()) {
      return resource;
    }
  }
  return add_resource(part.kind, part.name, owner);
}

FakeProvider::FakeProvider(Context context) : world_(std::make_unique<World>(context.clock)) {}
FakeProvider::~FakeProvider() = default;

InstanceStatus FakeProvider::add_instance(std::string name) {
  return add_instance(
      {.name = std::move(name),
       .state = InstanceState::running,
       .machine_type = "small",
       .zone = "zone-a",
       .addresses = {{.address = world_->next_address("10"), .network = "private"}}});
}

InstanceStatus FakeProvider::add_instance(InstanceStatus::Fields fields) {
  auto& world = *world_;
  auto& identifier = fields.identifier;
  if (identifier.provider.empty()) identifier.provider = provider_name;
  if (identifier.id.empty()) identifier.id = fmt::format("vm-{:05}", ++world.made["instance"]);
  if (!identifier.scope) identifier.scope = world.scope;
  if (!fields.created) fields.created = world.clock->wall_now();
  auto status = status_from(std::move(fields));
  const World::Instance instance{status, world.clock->after(world.behaviour.lag), ++world.revision};
  world.instances.insert_or_assign(status.identifier().id, instance);
  return status;
}

void FakeProvider::edit_instance(const std::string& id,
                                 const std::function<void(InstanceStatus::Fields&)>& edit) {
  const auto found = world_->instances.find(id);
  if (found == world_->instances.end())
    throw std::invalid_argument("the fake has no instance " + id);
  auto& status = found->second.status;
  auto fields = status.fields();
  edit(fields);
  const auto& made_as = found->second.made_as;
  if (!made_as.empty() && fields.name != status.name()) fields.may_be_copy = fields.name != made_as;
  if (fields.state != status.state() && fields.native_state == status.fields().native_state) {
    fields.native_state.clear();
  }
  status = status_from(std::move(fields));
}

void FakeProvider::erase_instance(const std::string& id) {
  for (auto& [resource_id, resource] : world_->resources) {
    if (resource.facts.attached_to == id) resource.facts.attached_to.clear();
  }
  world_->instances.erase(id);
}

std::string FakeProvider::copy(const std::string& id, std::string name) {
  auto& world = *world_;
  world.advance();
  if (const auto found = world.resources.find(id); found != world.resources.end()) {
    const auto& original = found->second.facts;
    if (original.kind == ResourceKind::floating_ip) name = world.next_address("100");
    auto& made =
        world.add_resource(original.kind, name.empty() ? original.name : name, original.owner);
    made.facts.may_be_copy = original.kind == ResourceKind::volume &&
                             (original.may_be_copy || made.facts.name != original.name);
    return made.facts.id;
  }
  const auto found = world.instances.find(id);
  if (found == world.instances.end())
    throw std::invalid_argument("the fake has nothing with id " + id);
  const auto& original = found->second.status.fields();
  const auto made =
      add_instance({.name = original.name,
                    .state = InstanceState::running,
                    .machine_type = original.machine_type,
                    .zone = original.zone,
                    .addresses = {{.address = world.next_address("10"), .network = "private"}},
                    .owner = original.owner,
                    .metadata = original.metadata,
                    .may_be_copy = original.may_be_copy});
  const auto& made_id = made.identifier().id;
  world.instances.at(made_id).made_as = found->second.made_as;
  if (!name.empty()) edit_instance(made_id, [&](auto& fields) { fields.name = name; });
  return made_id;
}

std::string FakeProvider::restore(const std::string& id, std::string name) {
  auto made = copy(id, std::move(name));
  if (world_->resources.contains(made)) world_->resources[made].facts.copy_of = id;
  return made;
}

void FakeProvider::hide(const std::string& id, Duration time) {
  world_->hidden_until[id] = world_->clock->after(time);
}

void FakeProvider::hide(ResourceKind kind, Duration time) {
  world_->hidden_until[kind] = world_->clock->after(time);
}

void FakeProvider::set_scope(Scope scope) { world_->scope = std::move(scope); }
Behaviour& FakeProvider::behaviour() { return world_->behaviour; }
void FakeProvider::inject(Fault fault) { world_->faults.push_back(std::move(fault)); }
void FakeProvider::clear_faults() { world_->faults.clear(); }

std::vector<InstanceStatus> FakeProvider::instances() const {
  world_->advance();
  std::vector<InstanceStatus> all;
  for (const auto& [id, instance] : world_->instances) all.push_back(instance.status);
  return all;
}

std::vector<OwnedResource> FakeProvider::resources() const {
  world_->advance();
  std::vector<OwnedResource> all;
  for (const auto& [id, resource] : world_->resources) all.push_back(resource.facts);
  return all;
}

const std::vector<Call>& FakeProvider::calls() const { return world_->calls; }
void FakeProvider::clear_calls() { world_->calls.clear(); }

int FakeProvider::count(Operation operation) const {
  return static_cast<int>(std::ranges::count(calls(), operation, &Call::operation));
}

ProviderEntry provider_entry() {
  return {.name = std::string(provider_name),
          .description = "A cloud in memory, which lasts as long as the process",
          .capabilities = capabilities_of<FakeProvider>(),
          .make = make_from_settings};
}

}  // namespace davit::fake
