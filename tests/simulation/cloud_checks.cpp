#include "cloud_checks.hpp"

#include <algorithm>

namespace davit::simulation {
namespace {

bool is_ours(const World& world, const Asset& asset) {
  return !asset.owner.owner.empty() && !asset.owner.owner.starts_with(foreign_prefix) &&
         !world.copies.contains(asset.id);
}

/// A second part is searched for only for the settle time, and again by the removal. Until the
/// one in use has shown, the other is not known to be spare.
bool is_unsuspected_twin(const World& world, const Asset& asset) {
  return asset.kind != ResourceKind::instance && world.twins.contains(asset.id) &&
         std::ranges::any_of(world.assets(), [&](const Asset& one) {
           return one.kind == asset.kind && one.owner == asset.owner &&
                  world.twins.contains(one.id) && world.hidden_too_long.contains(one.id);
         });
}

/// With no record, only the oldest of a name is ours. The other is spared and reported.
bool is_unrecorded_twin(const World& world, const Asset& asset) {
  return world.unrecorded_twins.contains(asset.id);
}

/// Only the process that ended its owner's removal remembers to look for it.
bool is_forgotten(const World& world, const Asset& asset) {
  if (is_unrecorded_twin(world, asset)) return true;
  if (is_unsuspected_twin(world, asset) && world.outlived_owner.contains(asset.id)) return true;
  const auto removed = world.removed_at.find(asset.owner.owner);
  const bool hidden =
      world.hidden_too_long.contains(asset.id) || world.hidden_too_long.contains(asset.attached_to);
  return hidden && removed != world.removed_at.end() && world.last_restart >= removed->second;
}

/// The fake provider lets an instance have several.
bool is_second_address(const World& world, const Asset& asset) {
  return asset.kind == ResourceKind::floating_ip &&
         std::ranges::any_of(world.assets(), [&](const Asset& one) {
           return one.kind == asset.kind && one.attached_to == asset.attached_to &&
                  one.id != asset.id;
         });
}

/// With no record of which of two was in use, the older is kept.
bool is_younger_twin_after_restore(const World& world, const std::string& id) {
  const auto asset = world.asset(id);
  return asset && is_unrecorded_twin(world, *asset) &&
         std::ranges::any_of(world.assets(), [&](const Asset& one) {
           return one.kind == asset->kind && one.owner == asset->owner && one.id != id &&
                  world.twins.contains(one.id);
         });
}

bool has_just_denied(const World& world) {
  return world.denial.begins <= world.now() && world.now() < world.denial.ends + request_timeout;
}

}  // namespace

bool seems_deleted(const World& world, const std::string& id) {
  const auto asset = has_just_denied(world) ? world.asset(id) : std::nullopt;
  return asset && asset->state == InstanceState::deleting;
}

void check_cloud_deletion(World& world, const std::string& id) {
  auto& journal = world.journal;
  const auto target = world.asset(id);
  if (!target) return;
  if (world.copies.contains(id)) {
    journal.violation("{} is a user's copy, and its deletion was requested", id);
  } else if (!is_ours(world, *target)) {
    journal.violation("{} is someone else's, and its deletion was requested", id);
  }
  for (const auto& used : {id, target->attached_to}) {
    const auto user = world.in_use.find(used);
    if (user == world.in_use.end() || is_second_address(world, *target)) continue;
    if (is_younger_twin_after_restore(world, used)) continue;
    journal.violation("{} uses {}, and its deletion was requested", user->second, id);
  }
  if (target->kind == ResourceKind::other) journal.reached("security group deleted");
  if (target->kind != ResourceKind::instance) return;
  if (target->name == "prod-bastion") journal.reached("bastion destroyed");
  const bool has_twin = std::ranges::any_of(world.assets(), [&](const Asset& one) {
    return one.owner == target->owner && world.in_use.contains(one.id);
  });
  if (has_twin) journal.reached("duplicate destroyed");
}

void check_attachment(World& world, const std::string& id) {
  const auto target = world.asset(id);
  if (!target || is_ours(world, *target)) return;
  world.journal.violation("{} is someone else's, and was given a floating IP", id);
}

void check_second_instance(World& world, const std::string& first, const std::string& second) {
  // The first may have landed late in the wait, and very late if its sender was frozen.
  const auto made = world.made_at.find(first);
  if (made == world.made_at.end() || world.now() - made->second >= patience / 2 ||
      world.was_frozen || world.made_out_of_turn.contains(first) ||
      world.made_out_of_turn.contains(second)) {
    return;
  }
  world.journal.violation("{} was made within the settle time of {}", second, first);
}

void check_removal(World& world, const OwnerFilter& filter, std::string_view name) {
  if (!filter.owner.empty()) world.removed_at[filter.owner] = world.now();
  for (const auto& one : world.assets()) {
    if (!filter.passes(one.owner)) continue;
    if (world.copies.contains(one.id)) world.journal.reached("copy spared");
    if (!is_ours(world, one) || is_unrecorded_twin(world, one) || seems_deleted(world, one.id) ||
        seems_deleted(world, one.attached_to))
      continue;
    // Two spells out of sight are one long spell to a process that did not look in between.
    // Nor does a removal wait for a second part of a request that was answered.
    if ((has_just_denied(world) || world.twins.contains(one.id)) &&
        world.shown_late.contains(one.id)) {
      world.hidden_too_long.insert(one.id);
    }
    if (world.hidden_too_long.contains(one.id) || world.hidden_too_long.contains(one.attached_to)) {
      world.outlived_owner.insert(one.id);
      world.removed_at[one.owner.owner] = world.now();
      world.journal.reached("hidden resource outlived its owner");
    } else {
      world.journal.violation("the removal of {} ended before that of {} {}", name,
                              to_string(one.kind), one.id);
    }
  }
}

Result<void> check_holdings(const World& world, const std::vector<Holding>& holdings) {
  constexpr Code unmet = Code::failed_precondition;
  const auto& names = world.cloud->names();
  for (const auto& one : world.assets()) {
    if (!is_ours(world, one) || is_forgotten(world, one)) continue;
    if (std::ranges::count(holdings, one.owner.owner, &Holding::owner) > 0) continue;
    return fail(unmet, "{} {} of owner {} has leaked", to_string(one.kind), one.id,
                one.owner.owner);
  }
  for (const auto& holding : holdings) {
    if (holding.orphaned) continue;
    const bool has_instance = !holding.instance.empty() || holding.lost;
    const std::array<std::pair<ResourceKind, int>, 5> needs{
        {{ResourceKind::instance, has_instance && !holding.lost ? 1 : 0},
         {ResourceKind::floating_ip, holding.floating_ip ? 1 : 0},
         {ResourceKind::port, has_instance && names.has_ports ? 1 : 0},
         {ResourceKind::volume, holding.volumes},
         {ResourceKind::other, holding.security_groups}}};
    for (const auto& [kind, needed] : needs) {
      if (holding.failed && kind != ResourceKind::instance) continue;
      int used = 0;
      int held = 0;
      int spared = 0;
      for (const auto& one : world.assets()) {
        if (one.kind != kind || one.owner.owner != holding.owner || !is_ours(world, one)) continue;
        const bool in_use = kind == ResourceKind::other || one.id == holding.instance ||
                            one.attached_to == holding.instance;
        if (kind == ResourceKind::other && is_unrecorded_twin(world, one)) ++spared;
        if (in_use) ++used;
        if (in_use || !(is_forgotten(world, one) || is_unsuspected_twin(world, one))) ++held;
      }
      if (used > needed && used - spared <= needed) continue;
      // The fake provider does not take a part back from an instance that it has replaced.
      const bool may_be_detached = kind == ResourceKind::port || kind == ResourceKind::volume;
      if (may_be_detached && used == 0 && held >= needed && needed > 0) continue;
      // Spare parts of a lost instance go with its owner, since none is known to be the one in use.
      if (holding.lost ? kind != ResourceKind::instance || held == 0
                       : held == needed && (used == needed || may_be_detached))
        continue;
      return fail(unmet, "{} has {} of the kind {} and uses {}, but needs {}", holding.name, held,
                  to_string(kind), used, needed);
    }
  }
  return ok();
}

}  // namespace davit::simulation
