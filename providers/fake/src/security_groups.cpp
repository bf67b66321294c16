#include "world.hpp"

// The fake's security groups, with the harder trait of each real cloud: names need not be unique,
// and a group cannot be deleted while another's rule names it.
namespace davit::fake {

SecurityGroupStatus* FakeProvider::World::visible_group(const std::string& id) {
  const auto found = groups.find(id);
  if (found == groups.end() || behaviour.false_absence) return nullptr;
  auto& group = found->second;
  return group.scope == scope && group.visible_at <= clock->now() ? &group.status : nullptr;
}

std::vector<SecurityGroupStatus> FakeProvider::security_groups() const {
  std::vector<SecurityGroupStatus> all;
  for (const auto& [id, group] : world_->groups) all.push_back(group.status);
  return all;
}

std::vector<std::string> FakeProvider::security_groups_of(const std::string& instance) const {
  if (!world_->instances.contains(instance)) return {};
  return world_->instances.at(instance).security_groups;
}

Task<std::vector<SecurityGroupStatus>> FakeProvider::list_security_groups(OwnerFilter filter) {
  return world_->serve(Operation::list_security_groups, filter.owner, [this, filter] {
    Result<std::vector<SecurityGroupStatus>> found = security_groups();
    std::erase_if(*found, [&](const SecurityGroupStatus& one) {
      return world_->visible_group(one.id) == nullptr || !one.owner || !filter.passes(*one.owner);
    });
    return found;
  });
}

Task<std::optional<SecurityGroupStatus>> FakeProvider::find_security_group(std::string id) {
  return world_->serve(Operation::find_security_group, id, [this, id] {
    Result<std::optional<SecurityGroupStatus>> found;
    if (const auto* group = world_->visible_group(id)) *found = *group;
    return found;
  });
}

Task<SecurityGroupStatus> FakeProvider::create_security_group(std::string name,
                                                              std::string /*network*/,
                                                              OwnerMark owner) {
  return world_->serve(Operation::create_security_group, name, [&world = *world_, name, owner] {
    const SecurityGroupStatus status{.id = fmt::format("sg-{:05}", ++world.made["group"]),
                                     .name = name,
                                     .owner = owner,
                                     .created = world.clock->wall_now(),
                                     .rules = {{.egress = true, .id = "default"}}};
    world.groups[status.id] = {status, world.scope, world.clock->after(world.behaviour.lag)};
    return Result<SecurityGroupStatus>(status);
  });
}

Task<void> FakeProvider::add_security_rules(std::string group_id, std::vector<SecurityRule> rules) {
  return world_->serve(Operation::add_security_rules, group_id, [=, this]() -> Result<void> {
    auto* group = world_->visible_group(group_id);
    if (group == nullptr) return fail(Code::not_found, "there is no security group {}", group_id);
    auto all = group->rules;
    for (const auto& rule : rules) {
      if (!rule.remote_group.empty() && world_->visible_group(rule.remote_group) == nullptr) {
        return fail(Code::invalid_argument, "there is no security group {}", rule.remote_group);
      }
      for (auto other : all) {
        other.id = rule.id;
        other.description = rule.description;
        if (other.canonical() == rule)
          return fail(Code::already_exists, "{} has that rule", group_id);
      }
      all.emplace_back(rule).id = fmt::format("rule-{:05}", ++world_->made["group"]);
    }
    group->rules = std::move(all);
    return ok();
  });
}

Task<void> FakeProvider::remove_security_rules(std::string group_id,
                                               std::vector<SecurityRule> rules) {
  return world_->serve(Operation::remove_security_rules, group_id, [this, group_id, rules] {
    if (auto* group = world_->visible_group(group_id)) {
      std::erase_if(group->rules, [&](const SecurityRule& rule) {
        return std::ranges::count(rules, rule.id, &SecurityRule::id) > 0;
      });
    }
    return ok();
  });
}

Task<bool> FakeProvider::delete_security_group(std::string id) {
  return world_->serve(Operation::delete_security_group, id, [this, id]() -> Result<bool> {
    if (world_->visible_group(id) == nullptr) return false;
    for (const auto& [member, instance] : world_->instances) {
      if (std::ranges::count(instance.security_groups, id) == 0) continue;
      return fail(Code::failed_precondition, "security group {} is in use by {}", id, member);
    }
    for (const auto& [other, group] : world_->groups) {
      const auto& rules = group.status.rules;
      if (other == id || std::ranges::count(rules, id, &SecurityRule::remote_group) == 0) continue;
      return fail(Code::conflict, "a rule of {} names security group {}", other, id);
    }
    world_->groups.erase(id);
    return true;
  });
}

}  // namespace davit::fake
