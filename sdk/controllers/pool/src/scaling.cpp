#include "scaling.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace davit::pool {
namespace {

constexpr int most_at_once = 100;

using ZoneSizes = std::map<std::string_view, int>;

ZoneSizes zone_sizes(std::span<const Member> members) {
  ZoneSizes sizes;
  for (const auto& member : members) ++sizes[member.machine->spec.failure_domain];
  return sizes;
}

/// The marked, the unhealthy, and the pool's own before those that it has adopted. Of equals, those
/// not yet available, those of a zone that is not listed, from the fullest zone, and the newest.
std::vector<Member> in_order_of_deletion(std::vector<Member> members, ZoneSizes sizes,
                                         const Goal& goal) {
  const auto urgency = [](const Member& member) {
    const auto& machine = *member.machine;
    return std::tuple(machine.marked_for_deletion, machine.unready, machine.made_by_a_pool,
                      !member.available);
  };
  std::ranges::sort(members, std::greater(), [&](const Member& member) {
    const auto& metadata = member.machine->metadata;
    return std::tuple(urgency(member), metadata.creation_timestamp,
                      std::string_view(metadata.name));
  });
  // Each with the size that its zone has when its turn comes.
  std::vector<std::pair<std::tuple<bool, bool, bool, bool, bool, int, int>, Member>> ranked;
  ranked.reserve(members.size());
  for (int place = 0; const auto& member : members) {
    const auto& zone = member.machine->spec.failure_domain;
    const bool unlisted = !goal.zones.empty() && std::ranges::count(goal.zones, zone) == 0;
    ranked.emplace_back(
        std::tuple_cat(urgency(member), std::tuple(unlisted, sizes[zone]--, place--)), member);
  }
  std::ranges::sort(ranked, std::greater(), [](const auto& one) { return one.first; });
  std::ranges::transform(ranked, members.begin(), [](const auto& one) { return one.second; });
  return members;
}

/// Each goes where the fewest Machines are to stay, and of those zones to the emptiest.
std::vector<std::string> choose_zones(int count, ZoneSizes staying, ZoneSizes all,
                                      const Goal& goal) {
  std::vector<std::string> chosen(count);
  if (goal.zones.empty()) return chosen;
  for (auto& zone : chosen) {
    const auto emptiest = std::ranges::min_element(
        goal.zones, {}, [&](const std::string& one) { return std::pair(staying[one], all[one]); });
    ++staying[*emptiest];
    ++all[*emptiest];
    zone = *emptiest;
  }
  return chosen;
}

int count_of(std::span<const Member> members, bool Member::* property) {
  return static_cast<int>(std::ranges::count_if(members, property));
}

int size_of(std::span<const Member> members) { return static_cast<int>(members.size()); }

Goal steady_goal(const PoolSpec& spec) {
  const int replicas = spec.replicas.value_or(0);
  return {.replicas = replicas,
          .most_machines = replicas,
          .fewest_available = replicas,
          .zones = spec.failure_domains,
          .min_ready = std::chrono::seconds(spec.min_ready_seconds)};
}

}  // namespace

Goal goal_of(const MachineDeployment& deployment) {
  const auto& spec = deployment.spec;
  auto goal = steady_goal(spec);
  const int surge = spec.strategy.rolling_update.max_surge.rounded_up(goal.replicas);
  const int unavailable = spec.strategy.rolling_update.max_unavailable.rounded_down(goal.replicas);
  goal.most_machines += surge;
  // With neither, a roll could never begin.
  goal.fewest_available = std::max(goal.replicas - std::max(unavailable, surge == 0 ? 1 : 0), 0);
  goal.paused = spec.paused;
  goal.progress_deadline = std::chrono::seconds(spec.progress_deadline_seconds);
  return goal;
}

Goal goal_of(const MachineSet& set) {
  auto goal = steady_goal(set.spec);
  goal.progress_deadline =
      std::chrono::seconds(MachineDeployment::Spec().progress_deadline_seconds);
  return goal;
}

Plan decide(std::span<const Member> members, const Goal& goal) {
  std::vector<Member> live(members.begin(), members.end());
  std::erase_if(live, [](const Member& member) { return member.machine->is_deleting(); });
  const int outdated = count_of(live, &Member::outdated);
  const bool rolling = outdated > 0 && !goal.paused;
  // A roll absorbs a scale-down, so it must take the Machine that the autoscaler has drained.
  std::vector<Member> old;
  std::vector<Member> staying;
  for (const auto& member : live) {
    const bool goes = rolling && (member.outdated || member.machine->marked_for_deletion);
    (goes ? old : staying).push_back(member);
  }

  Plan plan;
  // An old Machine that is unavailable may recover, so it goes only as a new one takes its place.
  int may_go = size_of(old) + count_of(staying, &Member::available) - goal.fewest_available;
  int spare = count_of(live, &Member::available) - goal.fewest_available;
  if (rolling && may_go > 0) {
    for (const auto& member : in_order_of_deletion(old, zone_sizes(live), goal)) {
      if (may_go == 0 || (member.available && spare <= 0)) continue;
      plan.to_delete.push_back(member);
      --may_go;
      spare -= member.available ? 1 : 0;
    }
  }

  // A roll that is paused half way keeps its surge.
  const bool half_way = goal.paused && outdated > 0 && outdated < size_of(live);
  const int surplus = std::max(size_of(staying) - (half_way ? goal.most_machines : goal.replicas),
                               size_of(live) - size_of(plan.to_delete) - goal.most_machines);
  const int missing =
      std::min(goal.replicas - size_of(staying), goal.most_machines - size_of(members));
  if (surplus > 0) {
    const auto order = in_order_of_deletion(staying, zone_sizes(staying), goal);
    plan.to_delete.insert(plan.to_delete.end(), order.begin(),
                          order.begin() + std::min(surplus, size_of(order)));
  } else if (missing > 0) {
    plan.to_create =
        choose_zones(std::min(missing, most_at_once), zone_sizes(staying), zone_sizes(live), goal);
  }
  plan.to_delete.resize(std::min(size_of(plan.to_delete), most_at_once));
  return plan;
}

}  // namespace davit::pool
