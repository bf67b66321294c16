#include "pool_checks.hpp"

#include <algorithm>

#include <davit/kube/node.hpp>
#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/update/names.hpp>

#include "cloud_checks.hpp"

namespace davit::simulation {
namespace {

int count_in(json::View number) { return static_cast<int>(number.as_int().value_or(0)); }
bool is_live(json::View machine) { return machine.exists() && !is_deleting(machine); }
bool is_available(json::View machine) {
  return is_live(machine) && has_condition(machine, "Ready");
}

}  // namespace

void PoolChecks::check_write(const kube::Resource& resource, json::View before, json::View after) {
  const auto now = world_->now();
  const auto name = name_of(after.exists() ? after : before);
  if (resource == pool::deployment_resource && after.exists()) note_pool(after);
  if (resource == kube::Node::resource && !has_condition(before, "Ready")) ready_since_[name] = now;
  if (resource != machine::machine_resource) return;

  if (!owner_id_of(after).empty()) owners_.insert(owner_id_of(after));
  if (!after.exists()) owners_.erase(owner_id_of(before));
  if (is_available(before) && !is_available(after)) available_until_[name] = now;
  // A request may land that was sent to the server which was lost.
  if (world_->was_restored && now < world_->restored_at + request_timeout) return;
  if (!before.exists()) check_creation(after);
  if (!is_live(before) || is_live(after) || deleted_by_users_.contains(name)) return;
  if (is_in_step("deletions", name)) return check_pools_deletion(before);
  if (is_live(world_->witness.find(pool::deployment_resource, pool_name))) check_remediation(name);
}

void PoolChecks::note_pool(json::View pool) {
  const auto spec = pool["spec"];
  const int replicas = count_in(spec["replicas"]);
  const int surge = count_in(spec["strategy"]["rollingUpdate"]["maxSurge"]);
  const int unavailable = count_in(spec["strategy"]["rollingUpdate"]["maxUnavailable"]);
  const Bounds asked{replicas, replicas + surge, replicas - unavailable};
  if (std::exchange(in_step_, pool["status"]["step"].exists()) && in_step_) {
    bounds_ = {std::max(bounds_.replicas, asked.replicas), std::max(bounds_.most, asked.most),
               std::min(bounds_.fewest_available, asked.fewest_available)};
  } else {
    bounds_ = asked;
    known_at_step_ = last_request_;
  }
}

bool PoolChecks::is_in_step(const char* list, const std::string& name) const {
  const auto step = world_->witness.find(pool::deployment_resource, pool_name)["status"]["step"];
  return std::ranges::any_of(step[list].items(),
                             [&](json::View one) { return one["name"].text() == name; });
}

void PoolChecks::check_creation(json::View machine) {
  auto& journal = world_->journal;
  last_request_ = world_->now();
  const auto name = name_of(machine);
  if (!is_in_step("creations", name)) return journal.violation("{} is of no stored step", name);
  const auto all = world_->witness.all(machine::machine_resource);
  const auto alike = std::ranges::count_if(all, [&](json::View one) {
    return is_live(one) &&
           one["spec"]["instance"]["flavor"].text() == machine["spec"]["instance"]["flavor"].text();
  });
  if (std::ssize(all) > bounds_.most || alike > bounds_.replicas) {
    journal.violation("{} makes {} Machines, {} of its flavor, for {} replicas and {} at most",
                      name, all.size(), alike, bounds_.replicas, bounds_.most);
  }
  if (std::ssize(all) > bounds_.replicas) journal.reached("pool surged");
}

void PoolChecks::check_pools_deletion(json::View machine) {
  auto& journal = world_->journal;
  const auto name = name_of(machine);
  last_request_ = world_->now();
  available_until_.erase(name);
  const auto available =
      std::ranges::count_if(world_->witness.all(machine::machine_resource), is_available);
  // What has failed, or another has deleted, since the last step may be unknown to the pool.
  const auto unknown = std::ranges::count_if(available_until_, [&](const auto& one) {
    return one.second >= known_at_step_ &&
           !is_available(world_->witness.find(machine::machine_resource, one.first));
  });
  if (!is_available(machine)) return journal.reached("unavailable Machine scaled down");
  if (available + unknown < bounds_.fewest_available) {
    journal.violation("the deletion of {} leaves {} Machines available, and the pool needs {}",
                      name, available, bounds_.fewest_available);
  }
  if (available < bounds_.replicas) journal.reached("pool used maxUnavailable");
  if (std::ranges::any_of(world_->witness.all(update::shadow_resource), is_updating)) {
    journal.reached("pool rolled during an update");
  }
}

void PoolChecks::check_remediation(const std::string& name) {
  auto& journal = world_->journal;
  journal.reached("unhealthy Machine replaced");
  if (has_condition(world_->witness.find(kube::Node::resource, name), "Ready") &&
      world_->now() - ready_since_[name] > patience) {
    journal.violation("{} was deleted, although it is healthy and no step names it", name);
  }
  if (phase_of(world_->witness.find(update::shadow_resource, name)) == "Rebooted") {
    journal.violation("{} was replaced while an update rebooted it", name);
  }
}

Result<void> PoolChecks::check_convergence() const {
  constexpr Code unmet = Code::failed_precondition;
  auto& world = *world_;
  const auto pool = world.witness.find(pool::deployment_resource, pool_name);
  const auto machines = world.witness.all(machine::machine_resource);
  if (is_deleting(pool)) return fail(unmet, "the pool is still being deleted");
  if (pool.exists() && !has_condition(pool, "Ready")) return fail(unmet, "the pool is not Ready");
  if (std::ssize(machines) != count_in(pool["spec"]["replicas"]) ||
      world.witness.all(pool::set_resource).size() != (pool.exists() ? 1U : 0U)) {
    return fail(unmet, "the pool has the wrong number of Machines or sets");
  }
  std::vector<Holding> holdings;
  for (const auto& one : machines) {
    const auto instance = world.asset(instance_id_of(one));
    if (!is_available(one) || !instance ||
        instance->flavor != pool["spec"]["template"]["spec"]["instance"]["flavor"].text()) {
      return fail(unmet, "Machine {} is not what the template asks for", name_of(one));
    }
    holdings.push_back({.owner = owner_id_of(one),
                        .name = name_of(one),
                        .instance = instance->id,
                        .volumes = world.cloud->names().always_has_volume ? 1 : 0});
  }
  // A restore loses the Machines that are younger than its snapshot. Unless the pool makes one
  // again, what it had is left for `davit orphans`.
  for (const auto& owner : world.was_restored ? owners_ : std::set<std::string>()) {
    if (std::ranges::count(holdings, owner, &Holding::owner) > 0) continue;
    holdings.push_back({.owner = owner, .orphaned = true});
  }
  return check_holdings(world, holdings);
}

}  // namespace davit::simulation
