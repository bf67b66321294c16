#include "pool.hpp"

#include <algorithm>
#include <map>

#include <davit/core/text.hpp>
#include <davit/kube/ownership.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/owner_id.hpp>

namespace davit::pool {
namespace {

constexpr std::string_view control_plane_label = "cluster.x-k8s.io/control-plane";

bool has_same_instance(const PoolSpec& one, const PoolSpec& other) {
  return one.template_.spec.instance_fields() == other.template_.spec.instance_fields();
}

bool is_alive(const SetPointer& set) { return !set->metadata.deletion_timestamp; }

/// For one whose owner is missing.
template <class T>
void note_if_held(Pool& pool, const T& object, const SurveyOptions& options) {
  if (object.metadata.deletion_timestamp && options.selector.matches(object.metadata.labels) &&
      object.status.conditions.is_true(runtime::held_condition)) {
    pool.held = fmt::format("{} {}", T::resource.kind, object.metadata.name);
  }
}

/// A Machine from a backup goes back to the set that it names. Null if the pool does not adopt it.
const MachineSet* adopter_of(const Machine& machine, const Pool& pool, const PoolSpec& spec,
                             const SurveyOptions& options) {
  const auto& labels = machine.metadata.labels;
  // A broad selector of workers must not put the control plane up for deletion.
  const bool other_role = labels.contains(control_plane_label) &&
                          !spec.template_.metadata.labels.contains(control_plane_label);
  if (machine.is_deleting() || other_role || !options.selector.matches(labels)) return nullptr;
  for (const auto& set : pool.sets) {
    if (is_alive(set) && set->metadata.name == kube::value_of(labels, set_name_label)) {
      return set.get();
    }
  }
  return options.restoring ? nullptr : pool.target.get();
}

void find_machines(Pool& pool, const PoolSpec& spec, const SurveyOptions& options) {
  // By the UID of each set that exists. Another pool's has no `set`.
  std::map<std::string_view, Member> owners;
  for (const auto& set : pool.inventory.sets) owners[set->metadata.uid];
  for (const auto& set : pool.sets) {
    owners[set->metadata.uid] = {.set = set.get(), .outdated = !has_same_instance(set->spec, spec)};
  }
  for (const auto& machine : pool.inventory.machines) {
    const auto* controller = kube::controller_of(machine->metadata);
    const auto owner = controller != nullptr ? owners.find(controller->uid) : owners.end();
    if (owner == owners.end()) {
      if (controller != nullptr && !kube::refers_to(*controller, set_resource)) continue;
      if (controller != nullptr) note_if_held(pool, *machine, options);
      const auto* set = adopter_of(*machine, pool, spec, options);
      if (set != nullptr) pool.machines_to_adopt.push_back({.machine = machine.get(), .set = set});
    } else if (owner->second.set != nullptr) {
      auto& member = pool.members.emplace_back(owner->second);
      member.machine = machine.get();
      if (!machine->ready_since) continue;
      const Duration left = *machine->ready_since + pool.goal.min_ready - options.now;
      member.available = pool.goal.min_ready == Duration::zero() || left <= Duration::zero();
      if (!member.available) pool.next_change = Requeue::sooner(pool.next_change, {left});
    }
  }
}

void make_plan(Pool& pool, const kube::ObjectMeta& owner, const SurveyOptions& options) {
  // Until then, nothing tells whether they are going to be deleted or let go.
  const auto undecided = std::ranges::find_if(pool.members, [](const Member& member) {
    return member.set->metadata.deletion_timestamp && !member.machine->is_deleting();
  });
  if (runtime::is_abandoned(owner) == true) {
    // It would replace its Machines as they are let go.
    pool.wait = {false, "Abandoned",
                 fmt::format("It makes and deletes no Machine while it has the annotation {}",
                             runtime::abandon_annotation)};
  } else if (!pool.held.empty()) {
    // No watch tells of a change in its conditions.
    pool.wait = {
        false, "WaitingForRestore",
        pool.held + " is held, and is not replaced meanwhile; its conditions say what to do",
        Severity::warning, Requeue::after(std::chrono::minutes(1))};
  } else if (options.restoring) {
    pool.wait = {false, "WaitingForRestore", "Its Machines may still be on their way"};
  } else if (undecided != pool.members.end()) {
    pool.wait = {false, "WaitingForMachineSet",
                 fmt::format("MachineSet {} is being deleted", undecided->set->metadata.name)};
  } else if (pool.goal.paused && !pool.target) {
    pool.wait = {false, "RolloutPaused", "It makes no MachineSet while spec.paused is set"};
  } else {
    pool.plan = decide(pool.members, pool.goal);
  }
}

/// The one that is most likely to hold the pool up.
std::string describe_obstacle(const Pool& pool) {
  const auto first = std::ranges::min_element(pool.members, {}, [](const Member& member) {
    return std::tuple(member.available, member.machine->is_deleting(), member.outdated);
  });
  if (first == pool.members.end() || first->available) return "";
  const auto& machine = *first->machine;
  return ". " + describe_readiness("Machine", machine.metadata, machine.status.conditions);
}

std::string_view reason_of(const Pool& pool, const PoolStatus& status) {
  const int replicas = pool.goal.replicas;
  if (status.updated_replicas < status.replicas) {
    return pool.goal.paused ? "RolloutPaused" : "RollingOut";
  }
  if (status.replicas != replicas) return status.replicas < replicas ? "ScalingUp" : "ScalingDown";
  return status.available_replicas < replicas ? "MachinesNotReady" : "Ready";
}

}  // namespace

Pool survey(const MachineDeployment& deployment, Inventory inventory,
            const SurveyOptions& options) {
  Pool pool{.goal = goal_of(deployment), .inventory = std::move(inventory)};
  for (const auto& set : pool.inventory.sets) {
    const auto* owner = kube::controller_of(set->metadata);
    const bool from_backup = owner != nullptr && kube::refers_to(*owner, deployment_resource) &&
                             owner->name == deployment.metadata.name;
    if (kube::is_controlled_by(set->metadata, deployment.metadata)) {
      pool.sets.push_back(set);
    } else if (is_alive(set) && options.selector.matches(set->metadata.labels) &&
               (owner == nullptr || from_backup)) {
      pool.sets_to_adopt.push_back(set);
    } else if (from_backup) {
      note_if_held(pool, *set, options);
    }
  }
  std::ranges::sort(pool.sets, std::greater(), [](const SetPointer& set) {
    return std::pair(revision_of(*set), std::string_view(set->metadata.name));
  });
  auto target = std::ranges::find_if(pool.sets, [&](const SetPointer& set) {
    return is_alive(set) && has_same_instance(set->spec, deployment.spec);
  });
  if (target == pool.sets.end() && pool.goal.paused) {
    target = std::ranges::find_if(pool.sets, is_alive);
  }
  if (target != pool.sets.end()) pool.target = *target;
  find_machines(pool, deployment.spec, options);
  make_plan(pool, deployment.metadata, options);
  if (options.restoring || !pool.held.empty() || (pool.goal.paused && !pool.target)) return pool;

  if (!pool.target || pool.target != pool.sets.front() || revision_of(*pool.target) == 0) {
    pool.new_revision = 1 + (pool.sets.empty() ? 0 : revision_of(*pool.sets.front()));
  }
  for (const auto& set : pool.sets) {
    const bool empty = std::ranges::count(pool.members, set.get(), &Member::set) == 0;
    if (empty && set != pool.target && is_alive(set)) pool.empty_sets.push_back(set);
  }
  return pool;
}

Pool survey(const MachineSet& set, Inventory inventory, const SurveyOptions& options) {
  Pool pool{.goal = goal_of(set),
            .inventory = std::move(inventory),
            .target = std::make_shared<const MachineSet>(set)};
  pool.sets = {pool.target};
  find_machines(pool, set.spec, options);
  make_plan(pool, set.metadata, options);
  return pool;
}

int default_replicas(const Pool& pool, const kube::StringMap& annotations) {
  const auto size = static_cast<int>(std::ranges::count_if(
      pool.members, [](const Member& member) { return !member.machine->is_deleting(); }));
  const auto fewest = text::parse_number<int>(kube::value_of(annotations, min_size_annotation));
  return std::min(std::max(size, fewest.value_or(1)), most_replicas);
}

Step make_step(const Pool& pool, const kube::ObjectMeta& owner, PoolStatus& status) {
  constexpr std::size_t suffix_length = 6;
  Step step;
  for (const auto& zone : pool.plan.to_create) {
    const auto& set = pool.target->metadata.name;
    const auto suffix = runtime::digest_of(fmt::format("{}/{}", owner.uid, status.creations++));
    // A host name may be no longer than a label.
    const auto stem =
        kube::to_label_value(set.substr(0, text::max_label_length - suffix_length - 1));
    step.creations.emplace_back(stem + "-" + suffix.substr(0, suffix_length), set, zone);
  }
  for (const auto& member : pool.plan.to_delete) {
    const auto& metadata = member.machine->metadata;
    step.deletions.emplace_back(metadata.name, metadata.uid, metadata.resource_version);
    ++status.deletions;
  }
  return step;
}

Step open_requests(Step step, const Inventory& inventory) {
  std::map<std::string_view, const kube::ObjectMeta*> by_name;
  for (const auto& one : inventory.machines) by_name[one->metadata.name] = &one->metadata;
  std::erase_if(step.creations, [&](const auto& one) { return by_name.contains(one.name); });
  std::erase_if(step.deletions, [&](const auto& one) {
    const auto* found = by_name[one.name];
    return found == nullptr || found->uid != one.uid ||
           found->resource_version != one.resource_version;
  });
  return step;
}

bool is_still_wanted(const Step& step, const Pool& pool) {
  const auto is_for_target = [&](const Step::Creation& one) {
    return pool.target && pool.target->metadata.name == one.machine_set;
  };
  const auto is_planned = [&](const Step::Deletion& one) {
    return std::ranges::any_of(pool.plan.to_delete, [&](const Member& member) {
      return member.machine->metadata.uid == one.uid;
    });
  };
  return pool.is_in_order() && step.creations.size() <= pool.plan.to_create.size() &&
         std::ranges::all_of(step.creations, is_for_target) &&
         std::ranges::all_of(step.deletions, is_planned);
}

StatusUpdate summarize(const Pool& pool, std::int64_t generation, WallTime now,
                       PoolStatus& status) {
  const auto count = [&](auto property) {
    return static_cast<int>(std::ranges::count_if(pool.members, property));
  };
  const int outdated = count(&Member::outdated);
  const int available = count(&Member::available);
  const bool progressed = generation != status.observed_generation ||
                          available > status.available_replicas ||
                          outdated < status.replicas - status.updated_replicas;
  status.observed_generation = generation;
  status.replicas = static_cast<int>(pool.members.size());
  status.updated_replicas = status.replicas - outdated;
  status.ready_replicas =
      count([](const Member& one) { return one.machine->ready_since.has_value(); });
  status.available_replicas = available;

  const std::string reason(reason_of(pool, status));
  StatusUpdate update{
      .status = reason == "Ready",
      .reason = reason,
      .message = fmt::format("{} of {} Machines are available", available, pool.goal.replicas),
      .next = pool.next_change};
  if (outdated > 0) update.message += fmt::format("; {} have an earlier template", outdated);
  const auto deadline = pool.goal.progress_deadline;
  const auto last_progress = progressed ? now : status.last_progress_time.value_or(now);
  status.last_progress_time.reset();
  if (!pool.wait.reason.empty()) return pool.wait;
  if (reason == "Ready" || reason == "RolloutPaused" || deadline == Duration::zero()) return update;

  status.last_progress_time = last_progress;
  const Duration left = last_progress + deadline - now;
  update.message += describe_obstacle(pool);
  // A Machine's own message changes with no notice to the pool.
  constexpr Duration refresh = std::chrono::seconds(15);
  update.next = Requeue::sooner(pool.next_change, {refresh});
  if (left > Duration::zero()) {
    update.next = Requeue::sooner(update.next.value(), {left});
    return update;
  }
  update.reason = "ProgressDeadlineExceeded";
  update.message =
      fmt::format("No progress since {}: {}", format_timestamp(last_progress), update.message);
  update.severity = Severity::warning;
  return update;
}

std::string describe_readiness(std::string_view kind, const kube::ObjectMeta& metadata,
                               const runtime::Conditions& conditions) {
  const auto* ready = conditions.find("Ready");
  if (ready == nullptr) return fmt::format("{} {} has no status yet", kind, metadata.name);
  return fmt::format("{} {}: {}: {}", kind, metadata.name, ready->reason, ready->message);
}

}  // namespace davit::pool
