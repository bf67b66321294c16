#include <algorithm>
#include <functional>

#include <fmt/ostream.h>

#include <davit/cloud/provider_caller.hpp>
#include <davit/cloud/security_group.hpp>

namespace davit {
namespace {

/// Equal for canonical rules that allow the same traffic.
std::string traffic_of(const SecurityRule& rule) { return fmt::to_string(fmt::streamed(rule)); }

/// A group's canonical rules by their traffic, with each managed group's key replaced by its id.
Result<std::map<std::string, SecurityRule>> resolve_rules(const SecurityGroupsSpec& spec,
                                                          const std::string& key,
                                                          std::map<std::string, std::string> ids) {
  std::map<std::string, SecurityRule> resolved;
  for (const auto& given : spec.groups.at(key)) {
    auto rule = given.canonical();
    const auto& remote = given.remote_managed_group;
    if (!remote.empty() && !spec.groups.contains(remote)) {
      rule = fail(Code::invalid_argument, "there is no managed group '{}'", remote);
    }
    if (!rule) {
      return fail(
          rule.error().within(fmt::format("group '{}', rule '{}'", key, traffic_of(given))));
    }
    if (!remote.empty()) rule->remote_group = ids[std::exchange(rule->remote_managed_group, "")];
    resolved.emplace(traffic_of(*rule), *rule);
  }
  return resolved;
}

owned::Part part_of_group(const SecurityGroupStatus& group, const OwnerMark& mark) {
  return {.kind = SecurityGroupDriver::kind,
          .name = group.name,
          .id = group.id,
          .created = group.created,
          .marked = group.owner == mark};
}

owned::Progress groups_in_order() {
  return {.state = owned::Progress::State::done, .message = "the security groups have their rules"};
}

}  // namespace

Task<MarkedParts> SecurityGroupDriver::list_marked(Cloud cloud, std::string owner) {
  MarkedParts found;
  if (!cloud.has(Capability::security_groups)) co_return found;
  DAVIT_CO_TRY(const auto groups,
               co_await cloud.caller()->call("list_security_groups", CallKind::reading,
                                             &SecurityGroups::list_security_groups, OwnerFilter()));
  for (const auto& one : groups) {
    if (!one.owner || one.owner->owner != owner) continue;
    found.emplace_back(*one.owner, part_of_group(one, *one.owner));
  }
  co_return found;
}

std::map<std::string, std::string> SecurityGroupDriver::ids(const owned::Record& record) const {
  std::map<std::string, std::string> ids;
  for (const auto& [key, rules] : spec_.groups) {
    const auto* entry = record.find(kind, spec_.name_prefix + key);
    if (entry != nullptr && shown_.contains(entry->id)) ids[key] = entry->id;
  }
  return ids;
}

std::vector<owned::Slot> SecurityGroupDriver::expected() const {
  std::vector<owned::Slot> slots;
  for (const auto& [key, rules] : spec_.groups) slots.push_back({kind, spec_.name_prefix + key});
  for (const auto& name : shown_former_names_) slots.push_back({kind, name});
  return slots;
}

bool SecurityGroupDriver::is_unwanted(const owned::Entry& entry) const {
  return std::ranges::none_of(
      spec_.groups, [&](auto& group) { return entry.fits(kind, spec_.name_prefix + group.first); });
}

Task<owned::Observation> SecurityGroupDriver::observe(owned::Record record,
                                                      owned::Depth /*depth*/) {
  record_ = record;
  shown_.clear();
  shown_former_names_.clear();
  outcome_.reset();
  auto& caller = *cloud_.caller();
  owned::Observation seen;
  const OwnerFilter filter{.cluster = record.mark.cluster, .owner = record.mark.owner};
  DAVIT_CO_TRY(const auto listed,
               co_await caller.call("list_security_groups", CallKind::reading,
                                    &SecurityGroups::list_security_groups, filter));
  for (const auto& group : listed) {
    auto& part = seen.parts.emplace_back(part_of_group(group, record.mark));
    // A cloud that gives no time cannot show that a namesake is no later copy.
    const auto* kept = record.find(kind, group.name);
    if (!part.created && kept != nullptr && kept->id != group.id && !kept->absent_since) {
      part.created = WallTime::max();
    }
    shown_[group.id] = group.rules;
    for (const auto& key : spec_.former_keys) {
      if (group.name == spec_.name_prefix + key) shown_former_names_.push_back(group.name);
    }
  }
  for (const auto& entry : record.parts) {
    if (!entry.is_kept() || shown_.contains(entry.id)) continue;
    DAVIT_CO_TRY(const auto group,
                 co_await caller.call("find_security_group", CallKind::reading,
                                      &SecurityGroups::find_security_group, entry.id));
    if (!group) {
      seen.not_found[entry.id] = "";
      continue;
    }
    seen.parts.emplace_back(part_of_group(*group, record.mark)).listed = false;
    if (group->owner == record.mark) shown_[group->id] = group->rules;
  }
  co_return seen;
}

Result<std::variant<owned::Progress, owned::Step>> SecurityGroupDriver::next(
    const owned::Record& record) {
  if (outcome_) return *outcome_;
  const auto known = ids(record);
  Rules missing;
  Rules extra;
  std::optional<std::string> absent;
  for (const auto& [key, rules] : spec_.groups) {
    DAVIT_TRY(auto wanted, resolve_rules(spec_, key, known));
    if (!known.contains(key)) {
      absent = absent.value_or(spec_.name_prefix + key);
      continue;
    }
    const auto& id = known.at(key);
    auto lacking = wanted;
    for (const auto& rule : shown_.at(id)) {
      const auto canonical = rule.canonical();
      const auto traffic = canonical ? traffic_of(*canonical) : "";
      if (!wanted.contains(traffic)) extra[id].push_back(rule);
      lacking.erase(traffic);
    }
    for (const auto& [traffic, rule] : lacking) missing[id].push_back(rule);
  }
  if (absent) {
    return owned::Step{
        .operation = "create_security_group",
        .description = fmt::format("create security group '{}'", *absent),
        .makes = {{kind, *absent}},
        .send = std::bind_front(&SecurityGroupDriver::create, this, *absent, record.mark)};
  }
  if (missing.empty() && extra.empty()) return groups_in_order();
  return owned::Step{.operation = "update_security_rules",
                     .description = "update the rules of the security groups",
                     .send = std::bind_front(&SecurityGroupDriver::update, this, missing, extra)};
}

Task<owned::Step::Reply> SecurityGroupDriver::create(std::string name, OwnerMark mark) {
  auto& groups = *cloud_.caller()->capability<SecurityGroups>();
  DAVIT_CO_TRY(const auto group, co_await groups.create_security_group(name, spec_.network, mark));
  outcome_ = {.message = fmt::format("security group '{}' has been made", name),
              .retry_after = std::chrono::milliseconds(100)};
  co_return part_of_group(group, mark);
}

// Adding comes first, so that an edit never blocks what both the old rule and the new one allow.
Task<owned::Step::Reply> SecurityGroupDriver::update(Rules missing, Rules extra) {
  auto& groups = *cloud_.caller()->capability<SecurityGroups>();
  for (const auto& [id, rules] : missing) {
    const auto added = co_await groups.add_security_rules(id, rules);
    if (!added && added.error().code == Code::already_exists) {
      co_return Pending{
          fmt::format("a rule of {} is not listed yet: {}", id, added.error().message)};
    }
    DAVIT_CO_CHECK(added);
  }
  for (const auto& [id, rules] : extra) {
    DAVIT_CO_CHECK(co_await groups.remove_security_rules(id, rules));
  }
  outcome_ = groups_in_order();
  co_return owned::Part();
}

Task<bool> SecurityGroupDriver::remove(owned::Part part, OwnerMark /*mark*/, Scope /*scope*/) {
  auto& caller = *cloud_.caller();
  const auto ask = [&] {
    return caller.call("delete_security_group", CallKind::changing,
                       &SecurityGroups::delete_security_group, part.id);
  };
  auto deleted = co_await ask();
  if (!deleted && deleted.error().code == Code::conflict) {
    // It has no member, so the rules that name it allow nothing. Only our own groups are edited.
    for (const auto& entry : record_.parts) {
      if (entry.id == part.id || !shown_.contains(entry.id)) continue;
      auto rules = shown_.at(entry.id);
      std::erase_if(rules, [&](const SecurityRule& rule) { return rule.remote_group != part.id; });
      if (rules.empty()) continue;
      DAVIT_CO_CHECK(co_await caller.call("update_security_rules", CallKind::changing,
                                          &SecurityGroups::remove_security_rules, entry.id, rules));
    }
    deleted = co_await ask();
    if (!deleted && deleted.error().code == Code::conflict) {
      deleted.error().code = Code::failed_precondition;
    }
  }
  if (deleted) shown_.erase(part.id);
  co_return deleted;
}

}  // namespace davit
