#include <davit/core/text.hpp>

#include "world.hpp"

// What each request does to the fake's instances and their parts.
namespace davit::fake {
namespace {

Result<void> require_known(std::string_view noun, const std::vector<std::string>& known,
                           const std::string& name) {
  if (known.empty() || std::ranges::count(known, name) > 0) return ok();
  return fail(Code::invalid_argument, "there is no {} '{}'", noun, name);
}

Result<void> check_references(const Behaviour& behaviour, const InstanceSpec& spec) {
  DAVIT_CHECK(require_known("image", behaviour.images, spec.image));
  for (const auto& interface : spec.interfaces) {
    DAVIT_CHECK(require_known("network", behaviour.networks, interface.network));
  }
  return ok();
}

std::vector<PartName> part_names(const InstanceSpec& spec) {
  std::vector<PartName> parts;
  const auto need = [&](ResourceKind kind, const auto& suffix) {
    parts.push_back({kind, fmt::format("{}-{}", spec.name, suffix)});
  };
  for (std::size_t at = 0; at < spec.interfaces.size(); ++at) need(ResourceKind::port, at);
  if (spec.boot_volume) need(ResourceKind::volume, "root");
  for (const auto& volume : spec.extra_volumes) need(ResourceKind::volume, volume.name);
  return parts;
}

}  // namespace

std::string FakeProvider::name() const { return std::string(provider_name); }

std::set<SpecField> FakeProvider::supported_fields() const {
  return {SpecField::zone,        SpecField::interfaces,      SpecField::security_groups,
          SpecField::key_pair,    SpecField::placement_group, SpecField::user_data,
          SpecField::boot_volume, SpecField::extra_volumes,   SpecField::metadata};
}

std::optional<std::vector<PartName>> FakeProvider::parts_of(const InstanceSpec& spec) const {
  return part_names(spec);
}

Task<Scope> FakeProvider::scope() {
  return world_->serve(Operation::scope, "", [this] { return Result<Scope>(world_->scope); });
}

Task<Lookup> FakeProvider::find(InstanceIdentifier id) {
  return world_->serve(Operation::find, id.id, [&world = *world_, id]() -> Result<Lookup> {
    if (const auto in_scope = world.require_same_scope(id); !in_scope)
      return NotMine{in_scope.error().message};
    if (const auto* instance = world.visible_instance(id.id)) return instance->status;
    return Absent{.scope = world.scope, .reason = world.behaviour.absence_reason};
  });
}

Task<std::vector<InstanceStatus>> FakeProvider::list(InstanceFilter filter) {
  const auto subject = filter.owner ? filter.owner->owner : filter.name.value_or("");
  return world_->serve(Operation::list, subject, [this, filter] {
    return Result<std::vector<InstanceStatus>>(world_->list(filter));
  });
}

Task<double> FakeProvider::batch_cost(std::size_t /*count*/) { co_return behaviour().batch_cost; }

Task<std::vector<InstanceStatus>> FakeProvider::find_many(LookupBatch batch) {
  return world_->serve(Operation::find_many, "", [this, batch = std::move(batch)] {
    const std::set<std::string> ids(batch.ids.begin(), batch.ids.end());
    std::set<std::string> names;
    for (const auto& name : batch.names) names.insert(text::to_lower(name));
    const auto is_named = [&](const auto& name) { return names.contains(text::to_lower(name)); };
    Result<std::vector<InstanceStatus>> found = world_->list({});
    std::erase_if(*found, [&](const InstanceStatus& one) {
      return !ids.contains(one.identifier().id) && !is_named(one.name()) &&
             std::ranges::none_of(one.fields().aliases, is_named);
    });
    return found;
  });
}

InstanceStatus FakeProvider::boot(const InstanceSpec& spec, const OwnerMark& owner) {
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
        {.address = interface.address.empty() ? world_->next_address("10") : interface.address,
         .network = interface.network,
         .interface_index = static_cast<int>(fields.addresses.size())});
  }
  const auto id = add_instance(std::move(fields)).identifier().id;
  world_->instances.at(id).security_groups = spec.security_groups;
  world_->instances.at(id).made_as = spec.name;
  world_->change_later(id, behaviour().boot_time, [this, id, fault = behaviour().boot_fault] {
    edit_instance(id, [&](InstanceStatus::Fields& booted) {
      booted.fault = fault;
      booted.state = fault.empty() ? InstanceState::running : InstanceState::failed;
    });
  });
  world_->advance();
  return world_->instances.at(id).status;
}

Task<Creation> FakeProvider::create(InstanceSpec spec, OwnerMark owner) {
  const auto effect = [this, spec, owner, searched = world_->revision]() -> Result<Creation> {
    auto marked = world_->list({.owner = owner});
    std::erase_if(marked, [&](const InstanceStatus& one) {
      return world_->instances.at(one.identifier().id).revision > searched;
    });
    if (marked.size() == 1) return marked.front();
    if (!marked.empty()) return Pending{"several instances bear the owner mark"};
    DAVIT_CHECK(check_references(behaviour(), spec));

    std::vector<World::Resource*> parts;
    for (const auto& part : part_names(spec)) {
      parts.push_back(&world_->find_or_add_part(part, owner, searched));
    }
    for (const auto* part : parts) {
      if (part->ready_at <= world_->clock->now()) continue;
      return Pending{fmt::format("volume '{}' is being prepared", part->facts.name)};
    }
    const auto instance = boot(spec, owner);
    for (auto* part : parts) {
      if (behaviour().boot_fault.empty()) part->facts.attached_to = instance.identifier().id;
    }
    return instance;
  };
  return world_->serve(Operation::create, spec.name, effect);
}

Result<void> FakeProvider::begin_deletion(const InstanceIdentifier& id) {
  DAVIT_CHECK(world_->require_same_scope(id));
  const auto* instance = world_->visible_instance(id.id);
  if (instance == nullptr || instance->status.state() == InstanceState::deleting) return ok();
  edit_instance(id.id, [](auto& fields) { fields.state = InstanceState::deleting; });
  world_->change_later(id.id, behaviour().deletion_time, [this, id] { erase_instance(id.id); });
  return ok();
}

Task<void> FakeProvider::destroy(InstanceIdentifier id) {
  return world_->serve(Operation::destroy, id.id, [this, id] { return begin_deletion(id); });
}

Result<void> FakeProvider::change_power(const InstanceIdentifier& id, Operation operation) {
  DAVIT_TRY(const auto instance, world_->require_instance(id));
  const auto& now = instance.fields();
  const bool starts = operation == Operation::start;
  const bool reboots = operation == Operation::reboot;
  const auto goal = starts || reboots ? InstanceState::running : InstanceState::stopped;
  const auto* task = starts ? "powering-on" : (reboots ? "rebooting" : "powering-off");
  if (!reboots && (now.state == goal || now.native_state == task)) return ok();
  // A state that a test has set, such as "suspended", is at rest too.
  const bool at_rest = now.state == InstanceState::stopped ||
                       (now.state == InstanceState::other && now.native_state != "powering-off");
  if (starts ? !at_rest : now.state != InstanceState::running) {
    return fail(Code::failed_precondition, "it is {}", now.native_state);
  }
  edit_instance(id.id, [&](InstanceStatus::Fields& fields) {
    fields.state = InstanceState::other;
    fields.native_state = task;
  });
  world_->change_later(id.id, behaviour().power_time, [this, id, goal] {
    edit_instance(id.id, [&](InstanceStatus::Fields& fields) { fields.state = goal; });
  });
  return ok();
}

Task<void> FakeProvider::start(InstanceIdentifier id) {
  return world_->serve(Operation::start, id.id,
                       [this, id] { return change_power(id, Operation::start); });
}

Task<void> FakeProvider::stop(InstanceIdentifier id) {
  return world_->serve(Operation::stop, id.id,
                       [this, id] { return change_power(id, Operation::stop); });
}

Task<void> FakeProvider::reboot(InstanceIdentifier id, RebootKind /*kind*/) {
  return world_->serve(Operation::reboot, id.id,
                       [this, id] { return change_power(id, Operation::reboot); });
}

Task<std::string> FakeProvider::console_output(InstanceIdentifier id) {
  return world_->serve(Operation::console_output, id.id, [this, id]() -> Result<std::string> {
    DAVIT_CHECK(world_->require_instance(id));
    return behaviour().console_output;
  });
}

Task<Attachment> FakeProvider::attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                                  OwnerMark owner) {
  const auto effect = [=, this, searched = world_->revision]() -> Result<Attachment> {
    auto& world = *world_;
    const auto* instance = world.visible_instance(id.id);
    if (instance == nullptr) return fail(Code::not_found, "there is no such instance");
    if (instance->status.state() == InstanceState::pending)
      return Pending{"the instance is booting"};

    OwnedResource* owned = nullptr;
    for (auto& [resource_id, resource] : world.resources) {
      if (resource.facts.kind == ResourceKind::floating_ip && resource.facts.owner == owner &&
          world.is_visible(resource) && resource.revision <= searched) {
        owned = &resource.facts;
      }
    }
    if (spec.address.empty() && owned == nullptr) {
      owned =
          &world.add_resource(ResourceKind::floating_ip, world.next_address("100"), owner).facts;
    }
    const auto text = spec.address.empty() ? owned->name : spec.address;
    const auto address = IpAddress::parse(text);
    if (!address) return fail(Code::invalid_argument, "'{}' is no IP address", text);
    for (const auto& [other_id, other] : world.instances) {
      const auto& its = other.status.fields().addresses;
      if (other_id == id.id || std::ranges::count(its, text, &InstanceAddress::address) == 0)
        continue;
      return fail(Code::failed_precondition, "{} is attached to instance {}", text, other_id);
    }
    if (spec.address.empty()) owned->attached_to = id.id;
    edit_instance(id.id, [&](InstanceStatus::Fields& fields) {
      fields.addresses.push_back({.type = AddressType::external_ip, .address = text});
    });
    return *address;
  };
  return world_->serve(Operation::attach_floating_ip, id.id, effect);
}

Task<std::vector<OwnedResource>> FakeProvider::list_owned(OwnerFilter filter) {
  return world_->serve(Operation::list_owned, filter.owner, [this, filter] {
    Result<std::vector<OwnedResource>> found;
    for (const auto& [id, one] : world_->resources) {
      if (filter.passes(one.facts.owner) && world_->is_visible(one)) found->push_back(one.facts);
    }
    return found;
  });
}

Task<bool> FakeProvider::remove_if_found(OwnedResource resource) {
  const auto operation =
      resource.kind == ResourceKind::instance ? Operation::destroy : Operation::remove_owned;
  return world_->serve(operation, resource.id, [this, resource]() -> Result<bool> {
    DAVIT_CHECK(require_in_scope(resource, world_->scope));
    if (const auto* instance = world_->visible_instance(resource.id)) {
      DAVIT_CHECK(require_owned(resource, instance->status.fields().owner));
      DAVIT_CHECK(begin_deletion({.id = resource.id}));
      return true;
    }
    const auto found = world_->resources.find(resource.id);
    if (found == world_->resources.end() || !world_->is_visible(found->second)) return false;
    const auto& facts = found->second.facts;
    DAVIT_CHECK(require_owned(resource, facts.owner, facts.copy_of));
    if (facts.kind == ResourceKind::volume &&
        (!facts.attached_to.empty() || found->second.ready_at > world_->clock->now())) {
      return fail(Code::failed_precondition, "volume '{}' is in use or busy", facts.name);
    }
    if (facts.kind == ResourceKind::floating_ip && !facts.attached_to.empty()) {
      edit_instance(facts.attached_to, [&](InstanceStatus::Fields& fields) {
        std::erase_if(fields.addresses, [&](const auto& one) { return one.address == facts.name; });
      });
    }
    world_->resources.erase(found);
    return true;
  });
}

Task<void> FakeProvider::check_spec(InstanceSpec spec,
                                    std::optional<FloatingIpSpec> /*floating_ip*/) {
  return world_->serve(Operation::check_spec, spec.name,
                       [this, spec] { return check_references(behaviour(), spec); });
}

Task<void> FakeProvider::check_network(std::string network) {
  return world_->serve(Operation::check_network, network, [this, network] {
    return require_known("network", behaviour().networks, network);
  });
}

}  // namespace davit::fake
