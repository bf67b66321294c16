#include "world.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include <davit/cloud/removal_checks.hpp>
#include <davit/core/text.hpp>

namespace davit::fake {
namespace {

constexpr std::string_view powering_on = "powering-on";
constexpr std::string_view powering_off = "powering-off";

/// A status that the test itself has got wrong is an exception.
InstanceStatus status_from(InstanceStatus::Fields fields) {
  auto status = InstanceStatus::make(std::move(fields));
  if (!status) throw std::invalid_argument(status.error().message);
  return *status;
}

bool has_address(const InstanceStatus& instance, std::string_view address) {
  return std::ranges::count(instance.fields().addresses, address, &InstanceAddress::address) > 0;
}

}  // namespace

InstanceStatus World::add(InstanceStatus::Fields fields) {
  auto& identifier = fields.identifier;
  if (identifier.provider.empty()) identifier.provider = provider_name;
  if (identifier.id.empty()) identifier.id = fmt::format("vm-{:05}", ++instances_made_);
  if (!identifier.scope) identifier.scope = scope;
  if (!fields.created) fields.created = clock_->wall_now();
  auto status = status_from(std::move(fields));
  instances_.insert_or_assign(
      status.identifier().id,
      Instance{
          .status = status, .visible_at = clock_->after(behaviour.lag), .revision = ++revision_});
  return status;
}

InstanceStatus World::add_running(std::string name) {
  return add({.name = std::move(name),
              .state = InstanceState::running,
              .machine_type = "small",
              .zone = "zone-a",
              .addresses = {{.address = next_address("10"), .network = "private"}}});
}

void World::edit(const std::string& id,
                 const std::function<void(InstanceStatus::Fields&)>& change) {
  const auto found = instances_.find(id);
  if (found == instances_.end()) throw std::invalid_argument("the fake has no instance " + id);
  auto& status = found->second.status;
  auto fields = status.fields();
  change(fields);
  if (fields.state != status.state() && fields.native_state == status.fields().native_state) {
    fields.native_state.clear();
  }
  status = status_from(std::move(fields));
}

void World::erase(const std::string& id) {
  for (auto& [resource_id, resource] : resources_) {
    if (resource.facts.attached_to == id) resource.facts.attached_to.clear();
  }
  security_groups.erase(id);
  instances_.erase(id);
}

std::string World::copy(const std::string& id, std::string name, std::string copy_of) {
  advance();
  if (const auto found = resources_.find(id); found != resources_.end()) {
    const auto& original = found->second.facts;
    if (original.kind == ResourceKind::floating_ip) name = next_address("100");
    auto& made = add_resource(original.kind, name.empty() ? original.name : name, original.owner);
    made.facts.copy_of = std::move(copy_of);
    return made.facts.id;
  }
  const auto found = instances_.find(id);
  if (found == instances_.end()) throw std::invalid_argument("the fake has nothing with id " + id);
  const auto& original = found->second.status.fields();
  return add({.name = name.empty() ? original.name : name,
              .state = InstanceState::running,
              .machine_type = original.machine_type,
              .zone = original.zone,
              .addresses = {{.address = next_address("10"), .network = "private"}},
              .owner = original.owner,
              .metadata = original.metadata})
      .identifier()
      .id;
}

void World::advance() {
  const auto now = clock_->now();
  if (now < next_change_) return;
  next_change_ = TimePoint::max();
  std::vector<std::string> gone;
  for (auto& entry : instances_) {
    auto& instance = entry.second;
    if (instance.changes_at > now) {
      next_change_ = std::min(next_change_, instance.changes_at);
      continue;
    }
    instance.changes_at = TimePoint::max();
    if (instance.status.state() == InstanceState::deleting) gone.push_back(entry.first);
    if (const auto task = instance.status.fields().native_state;
        task == powering_on || task == powering_off) {
      edit(entry.first, [&](InstanceStatus::Fields& fields) {
        fields.state = task == powering_on ? InstanceState::running : InstanceState::stopped;
      });
    }
    if (instance.status.state() != InstanceState::pending) continue;
    edit(entry.first, [&](InstanceStatus::Fields& fields) {
      fields.fault = instance.boot_fault;
      fields.state = fields.fault.empty() ? InstanceState::running : InstanceState::failed;
    });
  }
  for (const auto& id : gone) erase(id);
}

std::vector<InstanceStatus> World::all_instances() {
  advance();
  std::vector<InstanceStatus> all;
  all.reserve(instances_.size());
  for (const auto& [id, instance] : instances_) all.push_back(instance.status);
  return all;
}

std::vector<OwnedResource> World::all_resources() {
  advance();
  std::vector<OwnedResource> all;
  all.reserve(resources_.size());
  for (const auto& [id, resource] : resources_) all.push_back(resource.facts);
  return all;
}

bool World::in_reach(const InstanceIdentifier& id) const {
  return (id.location.empty() || id.location == scope.region) && id.scope.value_or(scope) == scope;
}

bool World::is_hidden(ResourceKind kind, const std::string& id) const {
  const auto lasts = [&](auto entry) {
    return entry != hidden_until.end() && entry->second > clock_->now();
  };
  return behaviour.false_absence || lasts(hidden_until.find(kind)) || lasts(hidden_until.find(id));
}

bool World::is_visible(const Instance& instance) const {
  return !is_hidden(ResourceKind::instance, instance.status.identifier().id) &&
         instance.status.scope() == scope && instance.visible_at <= clock_->now();
}

bool World::is_visible(const Resource& resource) const {
  return !is_hidden(resource.facts.kind, resource.facts.id) && resource.facts.scope == scope &&
         resource.visible_at <= clock_->now();
}

World::Instance* World::visible_instance(const std::string& id) {
  advance();
  const auto found = instances_.find(id);
  return found != instances_.end() && is_visible(found->second) ? &found->second : nullptr;
}

Result<Lookup> World::find(const InstanceIdentifier& id) {
  if (!in_reach(id)) {
    return NotMine{fmt::format("{} is outside scope {}", id.provider_id(), scope.to_string())};
  }
  if (const auto* instance = visible_instance(id.id)) return instance->status;
  return Absent{.scope = scope, .reason = behaviour.absence_reason};
}

Result<std::vector<InstanceStatus>> World::find_many(const LookupBatch& batch) {
  const std::set<std::string> ids(batch.ids.begin(), batch.ids.end());
  std::set<std::string> names;
  for (const auto& name : batch.names) names.insert(text::to_lower(name));
  const auto is_named = [&](const std::string& name) {
    return names.contains(text::to_lower(name));
  };
  DAVIT_TRY(auto found, list({}));
  std::erase_if(found, [&](const InstanceStatus& one) {
    return !ids.contains(one.identifier().id) && !is_named(one.name()) &&
           std::ranges::none_of(one.fields().aliases, is_named);
  });
  return found;
}

Result<std::vector<InstanceStatus>> World::list(const InstanceFilter& filter) {
  advance();
  std::vector<InstanceStatus> found;
  for (const auto& [id, instance] : instances_) {
    if (is_visible(instance) && filter.passes(instance.status)) found.push_back(instance.status);
  }
  return found;
}

std::string World::next_address(std::string_view first_byte) {
  constexpr unsigned hosts = 250;
  const auto number = addresses_made_++;
  return fmt::format("{}.{}.{}.{}", first_byte, 64 + (number / hosts / 256), number / hosts % 256,
                     (number % hosts) + 1);
}

World::Resource& World::add_resource(ResourceKind kind, std::string name, const OwnerMark& owner) {
  const auto id = fmt::format("res-{:05}", ++resources_made_);
  const auto preparation = kind == ResourceKind::volume ? behaviour.boot_time : Duration::zero();
  return resources_[id] = {.facts = {.kind = kind,
                                     .id = id,
                                     .name = std::move(name),
                                     .owner = owner,
                                     .scope = scope,
                                     .created = clock_->wall_now()},
                           .visible_at = clock_->after(behaviour.lag),
                           .ready_at = clock_->after(preparation),
                           .revision = ++revision_};
}

// Lag hides nothing here: a create that answered `Pending` is repeated at once.
World::Resource& World::find_or_add_part(const PartName& part, const OwnerMark& owner,
                                         Revision searched) {
  for (auto& [id, resource] : resources_) {
    const auto& facts = resource.facts;
    if (resource.revision > searched || is_hidden(facts.kind, id) || facts.scope != scope) continue;
    if (PartName{facts.kind, facts.name} == part && facts.owner == owner && facts.copy_of.empty()) {
      return resource;
    }
  }
  return add_resource(part.kind, part.name, owner);
}

std::vector<PartName> World::parts_of(const InstanceSpec& spec) {
  std::vector<PartName> parts;
  const auto need = [&](ResourceKind kind, const auto& suffix) {
    parts.push_back({kind, fmt::format("{}-{}", spec.name, suffix)});
  };
  for (std::size_t index = 0; index < spec.interfaces.size(); ++index) {
    need(ResourceKind::port, index);
  }
  if (spec.boot_volume) need(ResourceKind::volume, "root");
  for (const auto& volume : spec.extra_volumes) need(ResourceKind::volume, volume.name);
  return parts;
}

InstanceStatus World::boot(const InstanceSpec& spec, const OwnerMark& owner) {
  InstanceStatus::Fields fields{.name = spec.name,
                                .state = InstanceState::pending,
                                .machine_type = spec.machine_type,
                                .zone = spec.zone.empty() ? "zone-a" : spec.zone,
                                .owner = owner,
                                .metadata = spec.metadata};
  auto interfaces = spec.interfaces;
  if (interfaces.empty()) interfaces.push_back({.network = "private"});
  for (const auto& interface : interfaces) {
    fields.addresses.push_back(
        {.address = interface.address.empty() ? next_address("10") : interface.address,
         .network = interface.network,
         .interface_index = static_cast<int>(fields.addresses.size())});
  }
  auto& instance = instances_.at(add(std::move(fields)).identifier().id);
  security_groups[instance.status.identifier().id] = spec.security_groups;
  instance.boot_fault = behaviour.boot_fault;
  instance.changes_at = clock_->after(behaviour.boot_time);
  next_change_ = std::min(next_change_, instance.changes_at);
  advance();
  return instance.status;
}

Result<Creation> World::create(const InstanceSpec& spec, const OwnerMark& owner,
                               Revision searched) {
  DAVIT_TRY(auto marked, list({.owner = owner}));
  std::erase_if(marked, [&](const InstanceStatus& one) {
    return instances_.at(one.identifier().id).revision > searched;
  });
  if (marked.size() == 1) return marked.front();
  if (!marked.empty()) return Pending{"several instances bear the owner mark"};
  DAVIT_CHECK(check_spec(spec));

  std::vector<Resource*> parts;
  for (const auto& part : parts_of(spec)) parts.push_back(&find_or_add_part(part, owner, searched));
  for (const auto* part : parts) {
    if (part->ready_at <= clock_->now()) continue;
    return Pending{fmt::format("volume '{}' is being prepared", part->facts.name)};
  }
  const auto instance = boot(spec, owner);
  for (auto* part : parts) {
    auto& holder = part->facts.attached_to;
    if (holder.empty() && behaviour.boot_fault.empty()) holder = instance.identifier().id;
  }
  return instance;
}

Result<void> World::destroy(const InstanceIdentifier& id) {
  if (!in_reach(id)) return fail(Code::not_mine, "it is outside scope {}", scope.to_string());
  auto* instance = visible_instance(id.id);
  if (instance == nullptr || instance->status.state() == InstanceState::deleting) return ok();
  edit(id.id, [](InstanceStatus::Fields& fields) { fields.state = InstanceState::deleting; });
  instance->changes_at = clock_->after(behaviour.deletion_time);
  next_change_ = std::min(next_change_, instance->changes_at);
  return ok();
}

Result<void> World::set_power(const InstanceIdentifier& id, bool on) {
  if (!in_reach(id)) return fail(Code::not_mine, "it is outside scope {}", scope.to_string());
  auto* instance = visible_instance(id.id);
  if (instance == nullptr) return fail(Code::not_found, "there is no such instance");
  const auto [from, to] = on ? std::pair(InstanceState::stopped, InstanceState::running)
                             : std::pair(InstanceState::running, InstanceState::stopped);
  const auto task = on ? powering_on : powering_off;
  const auto current = instance->status;
  if (current.state() == to || current.fields().native_state == task) return ok();
  if (current.state() != from) {
    return fail(Code::failed_precondition, "it is {}", current.fields().native_state);
  }
  edit(id.id, [task](InstanceStatus::Fields& fields) {
    fields.state = InstanceState::other;
    fields.native_state = task;
  });
  instance->changes_at = clock_->after(behaviour.power_time);
  next_change_ = std::min(next_change_, instance->changes_at);
  return ok();
}

Result<void> World::check_network(const std::string& network) const {
  if (behaviour.networks.empty() || std::ranges::count(behaviour.networks, network) > 0)
    return ok();
  return fail(Code::invalid_argument, "there is no network '{}'", network);
}

Result<void> World::check_spec(const InstanceSpec& spec) const {
  if (!behaviour.images.empty() && std::ranges::count(behaviour.images, spec.image) == 0) {
    return fail(Code::invalid_argument, "there is no image '{}'", spec.image);
  }
  for (const auto& interface : spec.interfaces) DAVIT_CHECK(check_network(interface.network));
  return ok();
}

Result<Attachment> World::attach(const InstanceIdentifier& id, const FloatingIpSpec& spec,
                                 const OwnerMark& owner, Revision searched) {
  const auto* instance = visible_instance(id.id);
  if (instance == nullptr) return fail(Code::not_found, "there is no such instance");
  if (instance->status.state() == InstanceState::pending) return Pending{"the instance is booting"};

  Resource* owned = nullptr;
  for (auto& [resource_id, resource] : resources_) {
    const auto& facts = resource.facts;
    if (facts.kind == ResourceKind::floating_ip && facts.owner == owner && is_visible(resource) &&
        resource.revision <= searched) {
      owned = &resource;
    }
  }
  if (spec.address.empty() && owned == nullptr) {
    owned = &add_resource(ResourceKind::floating_ip, next_address("100"), owner);
  }
  const auto text = spec.address.empty() ? owned->facts.name : spec.address;
  const auto address = IpAddress::parse(text);
  if (!address) return fail(Code::invalid_argument, "'{}' is no IP address", text);
  for (const auto& [other_id, other] : instances_) {
    if (other_id == id.id || !has_address(other.status, text)) continue;
    return fail(Code::failed_precondition, "{} is attached to instance {}", text, other_id);
  }
  if (spec.address.empty()) owned->facts.attached_to = id.id;
  edit(id.id, [&](InstanceStatus::Fields& fields) {
    fields.addresses.push_back({.type = AddressType::external_ip, .address = text});
  });
  return *address;
}

Result<std::vector<OwnedResource>> World::list_owned(const OwnerFilter& filter) {
  advance();
  std::vector<OwnedResource> found;
  for (const auto& [id, resource] : resources_) {
    if (is_visible(resource) && filter.passes(resource.facts.owner)) {
      found.push_back(resource.facts);
    }
  }
  return found;
}

Result<bool> World::remove(const OwnedResource& resource) {
  DAVIT_CHECK(require_in_scope(resource, scope));
  if (const auto* instance = visible_instance(resource.id)) {
    DAVIT_CHECK(require_owned(resource, instance->status.fields().owner));
    DAVIT_CHECK(destroy({.id = resource.id}));
    return true;
  }
  const auto found = resources_.find(resource.id);
  if (found == resources_.end() || !is_visible(found->second)) return false;
  const auto& facts = found->second.facts;
  DAVIT_CHECK(require_owned(resource, facts.owner, facts.copy_of));
  if (facts.kind == ResourceKind::volume &&
      (!facts.attached_to.empty() || found->second.ready_at > clock_->now())) {
    return fail(Code::failed_precondition, "volume '{}' is in use or busy", facts.name);
  }
  if (facts.kind == ResourceKind::floating_ip && !facts.attached_to.empty()) {
    edit(facts.attached_to, [&](InstanceStatus::Fields& fields) {
      std::erase_if(fields.addresses, [&](const auto& one) { return one.address == facts.name; });
    });
  }
  resources_.erase(found);
  return true;
}

}  // namespace davit::fake
