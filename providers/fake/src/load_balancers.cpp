#include <stdexcept>

#include "world.hpp"

// The fake's load balancers, with the harder trait of each real cloud: names need not be unique,
// a balancer takes one change at a time, and its address outlives it.
namespace davit::fake {
namespace {

using BalancerState = LoadBalancer::State;

constexpr const char* balancer_address_kind = "floating_ip";

std::string balancer_name(const LoadBalancerSpec& spec) {
  return fmt::format("{}/{}/{}", spec.cluster_name, spec.namespace_name, spec.name);
}

LoadBalancerSpec as_served(LoadBalancerSpec spec) {
  spec.cluster_name = spec.namespace_name = spec.name = spec.uid = "";
  spec.options.clear();
  spec.published.clear();
  return spec;
}

std::string option_of(const LoadBalancerSpec& spec, const std::string& key) {
  const auto found = spec.options.find(key);
  return found != spec.options.end() ? found->second : "";
}

bool needs_address(const LoadBalancerSpec& spec) {
  return !spec.address && option_of(spec, "fake/internal") != "true";
}

Result<std::vector<LoadBalancerWarning>> check_options(const LoadBalancerSpec& spec) {
  std::vector<LoadBalancerWarning> warnings;
  for (const auto& [key, value] : spec.options) {
    if (key == "fake/internal" || key == "fake/proxied") {
      if (value == "true" || value == "false") continue;
      return fail(Code::invalid_argument, "{} is '{}', and must be true or false", key, value);
    }
    if (key.starts_with("fake/") && key != "fake/hostname" && key != "fake/id") {
      warnings.emplace_back("LoadBalancerOptionIgnored", key + " is not known");
    }
  }
  return warnings;
}

owned::Part to_part(const LoadBalancer& balancer, WallTime created) {
  return {.kind = load_balancer_kind,
          .name = balancer.name,
          .id = balancer.id,
          .created = created,
          .deleting = balancer.state == BalancerState::deleting,
          .evidence = owned::Part::Evidence::ours};
}

owned::Part to_part(const LoadBalancerAddress& address, WallTime created) {
  return {.kind = balancer_address_kind,
          .name = address.name,
          .id = address.id,
          .handle = address.address,
          .created = created,
          .attached_to = address.attached_to,
          .evidence = owned::Part::Evidence::ours};
}

template <class Part>
auto facts_of(const std::map<std::string, Part>& parts) {
  std::vector<decltype(Part::facts)> all;
  all.reserve(parts.size());
  for (const auto& [id, part] : parts) all.push_back(part.facts);
  return all;
}

}  // namespace

class FakeProvider::World::BalancerSnapshot final : public LoadBalancerSnapshot {
 public:
  BalancerSnapshot(World& world, LoadBalancerSpec spec, const owned::Record& record,
                   owned::Depth depth)
      : world_(&world), spec_(std::move(spec)), mark_(record.mark) {
    takes_by_name_ = record.recovered && may_have_had_earlier_manager();
    read(world.balancers, balancers_, record, depth);
    read(world.balancer_addresses, addresses_, record, depth);
    for (const auto& entry : record.parts) {
      if (entry.id.empty() || balancers_.contains(entry.id) || addresses_.contains(entry.id)) {
        continue;
      }
      seen_.not_found[entry.id] = world.behaviour.absence_reason;
    }
  }

  [[nodiscard]] owned::Observation parts() const override { return seen_; }

  [[nodiscard]] bool is_unwanted(const owned::Entry& entry) const override {
    return entry.kind == balancer_address_kind && !needs_address(spec_);
  }

  Result<LoadBalancerPlan> plan(const owned::Record& record) override {
    DAVIT_TRY(auto warnings, check_options(spec_));
    LoadBalancerPlan plan{.warnings = std::move(warnings)};
    const auto* entry = record.find(load_balancer_kind);
    if (entry == nullptr || entry->state == owned::Entry::State::lost) {
      plan.next = create();
    } else if (const auto found = balancers_.find(entry->id); found == balancers_.end()) {
      plan.next = owned::Progress{.message = fmt::format("load balancer {} is new", entry->id)};
    } else {
      const auto& balancer = found->second;
      const auto* kept = record.find(balancer_address_kind);
      const auto* address =
          kept != nullptr && addresses_.contains(kept->id) ? &addresses_.at(kept->id) : nullptr;
      plan.next = next(balancer, address);
      plan.status = status_of(balancer, address);
      plan.replaceable = balancer.owner && !(address && address->attached_to == balancer.id);
    }
    return plan;
  }

  Task<bool> remove(owned::Part part) override {
    const auto effect = [&world = *world_, id = part.id]() -> Result<bool> {
      if (const auto address = world.balancer_addresses.find(id);
          address != world.balancer_addresses.end()) {
        return world.is_visible(address->second) && world.balancer_addresses.erase(id) > 0;
      }
      const auto found = world.balancers.find(id);
      if (found == world.balancers.end() || !world.is_visible(found->second)) return false;
      auto& state = found->second.facts.state;
      if (state == BalancerState::pending) {
        return fail(Code::failed_precondition, "load balancer {} is pending", id);
      }
      state = BalancerState::deleting;
      world.agenda.emplace(world.clock->after(world.behaviour.deletion_time),
                           [&world, id] { world.erase_balancer_part(id); });
      return true;
    };
    return world_->serve(Operation::remove_load_balancer_part, spec_.name, effect);
  }

 private:
  /// A record may also have been lost, while another cluster has a balancer of the same name.
  [[nodiscard]] bool may_have_had_earlier_manager() const {
    bool namesake_is_published = std::ranges::none_of(
        spec_.published, [](const auto& text) { return IpAddress::parse(text).has_value(); });
    const auto note = [&](const auto& facts, const std::string& address) {
      namesake_is_published = namesake_is_published ||
                              (!facts.owner && std::ranges::count(spec_.published, address) > 0);
    };
    for (const auto& [id, one] : world_->balancers) {
      if (one.facts.owner == mark_) return false;
      note(one.facts, one.facts.private_address);
      if (one.facts.spec.address) note(one.facts, one.facts.spec.address->to_string());
    }
    for (const auto& [id, one] : world_->balancer_addresses) note(one.facts, one.facts.address);
    return namesake_is_published;
  }

  template <class Facts>
  void read(const std::map<std::string, BalancerPart<Facts>>& all,
            std::map<std::string, Facts>& kept, const owned::Record& record, owned::Depth depth) {
    for (const auto& [id, one] : all) {
      const auto& facts = one.facts;
      const bool recorded = std::ranges::count(record.parts, id, &owned::Entry::id) > 0;
      const bool ours = facts.owner
                            ? facts.owner == mark_
                            : facts.name == balancer_name(spec_) && (recorded || takes_by_name_);
      const bool found = recorded || (ours && depth != owned::Depth::lookup);
      if (!found || !world_->is_visible(one)) continue;
      seen_.parts.emplace_back(to_part(facts, one.created)).marked = ours;
      kept.emplace(id, facts);
    }
  }

  [[nodiscard]] std::variant<owned::Progress, owned::Step> next(
      const LoadBalancer& balancer, const LoadBalancerAddress* address) const {
    const auto is = [&](owned::Progress::State state, std::string_view words) {
      return owned::Progress{state, fmt::format("load balancer {} {}", balancer.id, words)};
    };
    using enum owned::Progress::State;
    switch (balancer.state) {
      case BalancerState::pending:
        return is(in_progress, "is pending");
      case BalancerState::deleting:
        return is(in_progress, "is being deleted");
      case BalancerState::failed:
        return is(failed, "has failed: " + balancer.fault);
      case BalancerState::active:
        break;
    }
    if (balancer.spec != as_served(spec_)) return update(balancer.id);
    if (needs_address(spec_) && (address == nullptr || address->attached_to != balancer.id)) {
      return attach(balancer.id, address != nullptr ? address->id : "");
    }
    return is(done, "is active");
  }

  [[nodiscard]] std::optional<LoadBalancerStatus> status_of(
      const LoadBalancer& balancer, const LoadBalancerAddress* address) const {
    LoadBalancerStatus status{.id = balancer.id,
                              .hostname = option_of(spec_, "fake/hostname"),
                              .proxied = option_of(spec_, "fake/proxied") == "true",
                              .options = {{"fake/id", balancer.id}}};
    if (needs_address(spec_)) {
      if (address == nullptr || address->attached_to != balancer.id) return std::nullopt;
      status.address = IpAddress::parse(address->address);
    } else {
      if (balancer.state != BalancerState::active) return std::nullopt;
      status.address = balancer.spec.address ? balancer.spec.address
                                             : IpAddress::parse(balancer.private_address);
    }
    if (balancer.state == BalancerState::deleting) return std::nullopt;
    if (!status.hostname.empty()) status.address.reset();
    return status;
  }

  /// Each operation's name is a literal.
  template <class Effect>
  owned::Step step(Operation operation, std::string description, std::vector<owned::Slot> makes,
                   Effect effect) const {
    return {.operation = to_string(operation),
            .description = std::move(description),
            .makes = std::move(makes),
            .send = [&world = *world_, operation, subject = spec_.name, effect] {
              return world.serve(operation, subject, [&world, effect] { return effect(world); });
            }};
  }

  static Result<LoadBalancer*> require_active(World& world, const std::string& id) {
    const auto found = world.balancers.find(id);
    if (found == world.balancers.end() || !world.is_visible(found->second)) {
      return fail(Code::not_found, "there is no load balancer {}", id);
    }
    if (found->second.facts.state == BalancerState::active) return &found->second.facts;
    return fail(Code::conflict, "load balancer {} is not active", id);
  }

  [[nodiscard]] owned::Step create() const {
    return step(Operation::create_load_balancer,
                fmt::format("create load balancer '{}'", balancer_name(spec_)),
                {{load_balancer_kind}},
                [spec = spec_, mark = mark_](World& world) -> Result<owned::Step::Reply> {
                  auto& balancer = world.add_balancer(spec, mark);
                  world.begin_change(balancer, world.behaviour.balancer_fault);
                  return to_part(balancer, world.clock->wall_now());
                });
  }

  [[nodiscard]] owned::Step update(const std::string& id) const {
    return step(Operation::update_load_balancer, "update load balancer " + id, {},
                [id, spec = as_served(spec_)](World& world) -> Result<owned::Step::Reply> {
                  DAVIT_TRY(auto* balancer, require_active(world, id));
                  balancer->spec = spec;
                  world.begin_change(*balancer);
                  return owned::Part();
                });
  }

  /// With no `address_id` it makes one.
  [[nodiscard]] owned::Step attach(const std::string& id, const std::string& address_id) const {
    std::vector<owned::Slot> makes;
    if (address_id.empty()) makes.push_back({balancer_address_kind});
    return step(Operation::attach_load_balancer_address, "attach an address to " + id,
                std::move(makes),
                [id, address_id, mark = mark_](World& world) -> Result<owned::Step::Reply> {
                  DAVIT_TRY(const auto* balancer, require_active(world, id));
                  if (address_id.empty()) {
                    return to_part(world.add_address(*balancer, mark), world.clock->wall_now());
                  }
                  const auto found = world.balancer_addresses.find(address_id);
                  if (found == world.balancer_addresses.end()) {
                    return fail(Code::not_found, "there is no address {}", address_id);
                  }
                  found->second.facts.attached_to = id;
                  return owned::Part();
                });
  }

  World* world_;
  LoadBalancerSpec spec_;
  OwnerMark mark_;
  bool takes_by_name_ = false;
  owned::Observation seen_;
  /// Each by id.
  std::map<std::string, LoadBalancer> balancers_;
  std::map<std::string, LoadBalancerAddress> addresses_;
};

LoadBalancer& FakeProvider::World::add_balancer(const LoadBalancerSpec& spec,
                                                std::optional<OwnerMark> owner) {
  const auto id = fmt::format("lb-{:05}", ++made["balancer"]);
  auto& added = balancers[id] = {{.id = id,
                                  .name = balancer_name(spec),
                                  .owner = std::move(owner),
                                  .state = BalancerState::active,
                                  .private_address = next_address("10"),
                                  .spec = as_served(spec)},
                                 scope,
                                 clock->wall_now(),
                                 clock->after(behaviour.lag)};
  return added.facts;
}

LoadBalancerAddress& FakeProvider::World::add_address(const LoadBalancer& balancer,
                                                      std::optional<OwnerMark> owner) {
  const auto id = fmt::format("ip-{:05}", ++made["balancer address"]);
  auto& added = balancer_addresses[id] = {
      {id, balancer.name, std::move(owner), next_address("100"), balancer.id},
      scope,
      clock->wall_now(),
      clock->after(behaviour.lag)};
  return added.facts;
}

void FakeProvider::World::begin_change(LoadBalancer& balancer, std::string fault) {
  balancer.state = BalancerState::pending;
  agenda.emplace(
      clock->after(behaviour.balancer_time), [this, id = balancer.id, fault = std::move(fault)] {
        const auto found = balancers.find(id);
        if (found == balancers.end() || found->second.facts.state != BalancerState::pending) return;
        found->second.facts.fault = fault;
        found->second.facts.state = fault.empty() ? BalancerState::active : BalancerState::failed;
      });
}

void FakeProvider::World::erase_balancer_part(const std::string& id) {
  for (auto& [address_id, address] : balancer_addresses) {
    if (address.facts.attached_to == id) address.facts.attached_to.clear();
  }
  balancers.erase(id);
  balancer_addresses.erase(id);
}

LoadBalancer FakeProvider::add_load_balancer(const LoadBalancerSpec& spec) {
  const auto& balancer = world_->add_balancer(spec, std::nullopt);
  if (needs_address(spec)) world_->add_address(balancer, std::nullopt);
  return balancer;
}

void FakeProvider::edit_load_balancer(const std::string& id,
                                      const std::function<void(LoadBalancer&)>& edit) {
  world_->advance();
  const auto found = world_->balancers.find(id);
  if (found == world_->balancers.end()) {
    throw std::invalid_argument("the fake has no load balancer " + id);
  }
  edit(found->second.facts);
}

void FakeProvider::erase_load_balancer_part(const std::string& id) {
  world_->erase_balancer_part(id);
}

std::vector<LoadBalancer> FakeProvider::load_balancers() const {
  world_->advance();
  return facts_of(world_->balancers);
}

std::vector<LoadBalancerAddress> FakeProvider::load_balancer_addresses() const {
  world_->advance();
  return facts_of(world_->balancer_addresses);
}

Task<std::string> FakeProvider::why_load_balancers_are_off() {
  co_return behaviour().why_balancers_are_off;
}

std::string FakeProvider::why_declined(const LoadBalancerSpec& spec) const {
  return option_of(spec, "fake/declined");
}

std::vector<owned::Kind> FakeProvider::load_balancer_kinds() const {
  return {{.name = load_balancer_kind, .single = true},
          {.name = balancer_address_kind, .single = true}};
}

Task<std::shared_ptr<LoadBalancerSnapshot>> FakeProvider::read_load_balancer(LoadBalancerSpec spec,
                                                                             owned::Record record,
                                                                             owned::Depth depth) {
  return world_->serve(Operation::read_load_balancer, spec.name, [this, spec, record, depth] {
    return Result<std::shared_ptr<LoadBalancerSnapshot>>(
        std::make_shared<World::BalancerSnapshot>(*world_, spec, record, depth));
  });
}

Task<MarkedParts> FakeProvider::list_load_balancer_parts(OwnerFilter filter) {
  return world_->serve(Operation::list_load_balancer_parts, filter.owner, [this, filter] {
    Result<MarkedParts> found;
    const auto add = [&](const auto& parts) {
      for (const auto& [id, one] : parts) {
        const auto& owner = one.facts.owner;
        if (!owner || !filter.passes(*owner) || !world_->is_visible(one)) continue;
        found->emplace_back(*owner, to_part(one.facts, one.created));
      }
    };
    add(world_->balancers);
    add(world_->balancer_addresses);
    return found;
  });
}

}  // namespace davit::fake
