#include "health.hpp"

#include <algorithm>

#include <davit/update/names.hpp>

namespace davit::pool {
namespace {

using Replacements = MachineHealthCheck::Replacements;

constexpr std::size_t most_tries = 3;

std::string_view status_of(const kube::Node& node, std::string_view type) {
  if (type == "Ready") {
    if (node.status.readiness == kube::Readiness::unknown) return "Unknown";
    return node.is_ready() ? "True" : "False";
  }
  const auto& others = node.status.other_conditions;
  const auto found = std::ranges::find(others, type, &kube::NodeCondition::type);
  return found != others.end() ? std::string_view(found->status) : std::string_view();
}

/// The default never allows all, since an outage of the network or the control plane looks so.
int unhealthy_limit(const MachineHealthCheck::Spec& spec, int machines) {
  constexpr IntOrPercent usual{.value = 40, .percent = true};
  if (spec.max_unhealthy) return spec.max_unhealthy->rounded_down(machines);
  return machines == 2 ? 1 : usual.rounded_down(machines);
}

WallTime birth_of(const Target& target) {
  return target.machine->metadata.creation_timestamp.value_or(WallTime());
}

bool is_of(const Target& target, const Replacements& replacements) {
  return target.set && target.set->metadata.name == replacements.machine_set;
}

Replacements& history_of(const Target& target, std::span<const Target> targets,
                         std::vector<Replacements>& history) {
  const auto& set = target.set->metadata.name;
  const auto found = std::ranges::find(history, set, &Replacements::machine_set);
  if (found != history.end()) return *found;
  auto& begun = history.emplace_back(set);
  for (const auto& one : targets) {
    if (is_of(one, begun)) begun.since = std::max(begun.since, birth_of(one));
  }
  return begun;
}

}  // namespace

bool is_being_updated(const kube::Node& node) {
  const auto& annotations = node.metadata.annotations;
  return annotations.contains(update::cordoned_annotation) &&
         !annotations.contains(update::unhealthy_annotation);
}

std::vector<Fault> faults_of(const MachineHealthCheck::Spec& spec, const Machine& machine,
                             const kube::Node* node, bool had_node) {
  std::vector<Fault> faults;
  // A Ready Node outweighs the cloud's word.
  if (machine.status.phase == "Failed" && (node == nullptr || !node->is_ready())) {
    faults.emplace_back("its instance has failed or is lost", std::chrono::minutes(1));
  }
  if (node == nullptr && had_node) {
    // Time for a kubelet that is being restarted to register again.
    faults.emplace_back("its Node has been deleted", std::chrono::seconds(30));
  } else if (node == nullptr) {
    auto& fault = faults.emplace_back("it has no Node");
    if (spec.node_startup_timeout > Duration::zero()) fault.timeout = spec.node_startup_timeout;
  } else if (!is_being_updated(*node)) {
    for (const auto& [type, status, timeout] : spec.unhealthy_conditions) {
      if (status_of(*node, type) != status) continue;
      faults.emplace_back(fmt::format("its Node has {}={}", type, status), timeout);
    }
  }
  return faults;
}

Assessment decide(const MachineHealthCheck::Spec& spec, std::span<const Target> targets,
                  std::vector<Replacements>& history) {
  std::erase_if(history, [&](const Replacements& replacements) {
    return std::ranges::any_of(targets, [&](const Target& one) {
      return is_of(one, replacements) && birth_of(one) > replacements.since && one.healthy &&
             one.machine->ready_since;
    });
  });
  // A fault counts from its start, so the first timeout of an outage finds all the others counted.
  Assessment assessment{
      .unhealthy = static_cast<int>(std::ranges::count(targets, false, &Target::healthy)),
      .limit = unhealthy_limit(spec, static_cast<int>(targets.size()))};
  for (const auto& target : targets) {
    if (!target.overdue || !target.set || target.machine->is_deleting()) continue;
    assessment.held_back = assessment.unhealthy > assessment.limit;
    if (assessment.held_back) break;
    auto& [set, since, tried] = history_of(target, targets, history);
    const auto& name = target.machine->metadata.name;
    if (tried.size() < most_tries && std::ranges::count(tried, name) == 0) tried.push_back(name);
    const bool may_go = birth_of(target) <= since || std::ranges::count(tried, name) > 0;
    (may_go ? assessment.to_replace : assessment.given_up).push_back(&target);
  }
  return assessment;
}

}  // namespace davit::pool
