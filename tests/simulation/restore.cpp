#include "restore.hpp"

#include <algorithm>

#include <davit/machine/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

namespace davit::simulation {
namespace {

constexpr std::array owning_resources{machine::machine_resource, machine::cluster_resource,
                                      service::instance_resource, service::binding_resource};

void note_unrecorded_twins(KubeWorld& world) {
  std::string stored;
  for (const auto& resource : owning_resources) {
    for (const auto& object : world.witness.all(resource)) stored += json::write(object.to_value());
  }
  const auto is_recorded = [&](const Asset& one) { return stored.contains('"' + one.id + '"'); };
  // A cloud may give its times in whole seconds.
  const auto may_be_older = [&](const Asset& one, const Asset& other) {
    return world.made_at[one.id] < world.made_at[other.id] + 1s;
  };
  const auto assets = world.assets();
  for (const auto& twin : assets) {
    if (!world.twins.contains(twin.id) || is_recorded(twin)) continue;
    for (const auto& other : assets) {
      if (other.id != twin.id && other.kind == twin.kind && other.owner == twin.owner &&
          world.twins.contains(other.id) && (is_recorded(other) || may_be_older(other, twin))) {
        world.unrecorded_twins.insert(twin.id);
      }
    }
  }
}

}  // namespace

std::optional<Duration> draw_restore(KubeWorld& world) {
  if (!world.chance(faults::restore.chance * world.severity.at(&faults::restore)))
    return std::nullopt;
  // An object that has forgotten its attempts has only the cloud's lists to go by.
  world.severity[&faults::false_absence] = 0;
  world.severity[&faults::straggler] = 0;
  world.severity[&faults::long_absence] = 0;
  auto outage = world.between(10s, 20s);
  if (world.chance(0.4)) {
    // The leader outlasts this one. The lists must not, or they would hide what it has just made.
    outage = world.between(1s, 2s);
    world.severity[&faults::cloud_lag] = 0;
    world.severity[&faults::cloud_late_change] = 0;
  }
  return outage;
}

Restore::Restore(KubeWorld& world, Hosts& hosts) : world_(&world), hosts_(&hosts) {
  const auto outage = draw_restore(world);
  if (!outage) return;
  outage_ = *outage;
  // The earliest snapshot has objects that no manager has seen.
  enter(Stage::before_snapshot, world.chance(0.2) ? 0s : world.between(0s, storm_time));
}

void Restore::on_write(json::View before, json::View after) {
  if (stage_ != Stage::before_snapshot) return;
  const auto phase = phase_of(after);
  if (phase.empty() || phase == phase_of(before)) return;
  if (world_->chance(phase.contains("Mitigati") ? 0.5 : 0.04)) take_snapshot();
}

void Restore::tick() {
  auto& world = *world_;
  if (world.now() < stage_ends_) return;
  switch (stage_) {
    case Stage::before_snapshot:
      return take_snapshot();
    case Stage::after_snapshot:
      world.journal.fired(faults::restore.name);
      world.api_is_down = true;
      return enter(Stage::outage, outage_);
    case Stage::outage:
      restore();
      return enter(Stage::restored, world.between(0s, 20s));
    case Stage::restored:
      if (every_object_has_a_finalizer()) {
        world.repeat_lost_changes();
        enter(Stage::aftermath, 15s);
      } else if (world.now() > stage_ends_ + 5min) {
        world.journal.violation("5m after the restore, an object has no finalizer");
      }
      return;
    case Stage::aftermath:
    case Stage::over:
      return enter(Stage::over, 0s);
  }
}

bool Restore::users_wait() const { return stage_ == Stage::outage || stage_ == Stage::restored; }

void Restore::enter(Stage stage, Duration length) {
  stage_ = stage;
  stage_ends_ = world_->now() + length;
}

void Restore::take_snapshot() {
  world_->journal.note("run", "a snapshot is taken");
  snapshot_ = world_->server.snapshot();
  world_->changes_since_snapshot.emplace();
  enter(Stage::after_snapshot, world_->between(2s, 40s));
}

void Restore::restore() {
  auto& world = *world_;
  world.journal.note("run", "the snapshot is restored");
  world.server.restore(snapshot_);
  world.was_restored = true;
  world.restored_at = world.now();
  world.start_witness();
  note_unrecorded_twins(world);
  world.api_is_down = false;
  hosts_->on_restore();

  for (const auto& resource : owning_resources) {
    for (const auto& object : world.witness.all(resource)) {
      const auto phase = object["status"].exists() ? phase_of(object) : "no status";
      if (!phase.empty()) world.journal.reached(fmt::format("restored to {}", phase));
    }
  }
  if (std::ranges::any_of(world.witness.all(update::shadow_resource), is_updating)) {
    world.journal.reached("restored to an update");
  }
}

bool Restore::every_object_has_a_finalizer() const {
  return std::ranges::all_of(owning_resources, [this](const kube::Resource& resource) {
    return std::ranges::all_of(world_->witness.all(resource), has_finalizer);
  });
}

}  // namespace davit::simulation
