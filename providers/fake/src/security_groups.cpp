#include "security_groups.hpp"

#include <algorithm>

namespace davit::fake {

SecurityGroupStatus* GroupStore::visible(const World& world, const std::string& id) {
  const auto found = groups_.find(id);
  if (found == groups_.end() || world.behaviour.false_absence) return nullptr;
  auto& [status, scope, visible_at] = found->second;
  return scope == world.scope && visible_at <= world.clock().now() ? &status : nullptr;
}

std::vector<SecurityGroupStatus> GroupStore::all() const {
  std::vector<SecurityGroupStatus> all;
  all.reserve(groups_.size());
  for (const auto& [id, group] : groups_) all.push_back(group.status);
  return all;
}

std::vector<SecurityGroupStatus> GroupStore::list(const World& world, const OwnerFilter& filter) {
  auto found = all();
  std::erase_if(found, [&](const SecurityGroupStatus& group) {
    return visible(world, group.id) == nullptr || !group.owner || !filter.passes(*group.owner);
  });
  return found;
}

std::optional<SecurityGroupStatus> GroupStore::find(const World& world, const std::string& id) {
  const auto* group = visible(world, id);
  return group != nullptr ? std::optional(*group) : std::nullopt;
}

SecurityGroupStatus GroupStore::create(const World& world, std::string name, OwnerMark owner) {
  SecurityGroupStatus status{.id = fmt::format("sg-{:05}", ++made_),
                             .name = std::move(name),
                             .owner = std::move(owner),
                             .created = world.clock().wall_now(),
                             .rules = {{.egress = true, .id = "default"}}};
  groups_[status.id] = {status, world.scope, world.clock().after(world.behaviour.lag)};
  return status;
}

Result<void> GroupStore::add_rules(const World& world, const std::string& id,
                                   std::vector<SecurityRule> rules) {
  auto* group = visible(world, id);
  if (group == nullptr) return fail(Code::not_found, "there is no security group {}", id);
  auto all = group->rules;
  for (auto& rule : rules) {
    if (!rule.remote_group.empty() && visible(world, rule.remote_group) == nullptr) {
      return fail(Code::invalid_argument, "there is no security group {}", rule.remote_group);
    }
    for (auto other : all) {
      other.id = rule.id;
      other.description = rule.description;
      if (other.canonical() == rule) return fail(Code::already_exists, "{} has that rule", id);
    }
    rule.id = fmt::format("rule-{:05}", ++made_);
    all.push_back(std::move(rule));
  }
  group->rules = std::move(all);
  return ok();
}

Result<void> GroupStore::remove_rules(const World& world, const std::string& id,
                                      const std::vector<SecurityRule>& rules) {
  if (auto* group = visible(world, id)) {
    std::erase_if(group->rules, [&](const SecurityRule& rule) {
      return std::ranges::count(rules, rule.id, &SecurityRule::id) > 0;
    });
  }
  return ok();
}

Result<bool> GroupStore::remove(World& world, const std::string& id) {
  if (visible(world, id) == nullptr) return false;
  for (const auto& instance : world.all_instances()) {
    const auto& member = instance.identifier().id;
    if (std::ranges::count(world.security_groups[member], id) == 0) continue;
    return fail(Code::failed_precondition, "security group {} is in use by {}", id, member);
  }
  for (const auto& [other, group] : groups_) {
    if (other != id &&
        std::ranges::count(group.status.rules, id, &SecurityRule::remote_group) > 0) {
      return fail(Code::conflict, "a rule of {} names security group {}", other, id);
    }
  }
  groups_.erase(id);
  return true;
}

}  // namespace davit::fake
