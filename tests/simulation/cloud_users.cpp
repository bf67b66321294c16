#include "cloud_users.hpp"

#include <algorithm>

namespace davit::simulation {

void begin_storm(World& world, Duration length) {
  world.stormy = true;
  const auto boot = world.between(1ms, 4s);
  world.cloud->set_times(boot, world.between(1ms, 4s));
  // One spell only. To a process that is down between two, they would be one long spell.
  world.denial.begins = world.now() + world.between(0s, std::max<Duration>(length - patience, 2s));
  world.denial.ends = world.denial.begins + world.between(2s, longest_denial);
  if (!world.due(faults::long_throttling)) return;
  world.throttling.begins = world.now() + world.between(0s, length);
  world.throttling.ends = world.throttling.begins + world.between(1min, 3min);
  world.faults_end = std::max(world.faults_end, world.throttling.ends);
}

std::string add_instance(World& world, const std::string& name) {
  world.cloud->note_change();
  return world.cloud->add_instance(name);
}

void set_power(World& world, const std::string& id, bool on) {
  world.journal.note("user", "{} instance {}", on ? "starts" : "stops", id);
  world.cloud->set_power(id, on);
  world.cloud->note_change();
}

void lose_instance(World& world, const std::string& id) {
  if (!world.asset(id)) return;
  world.journal.note("user", "deletes instance {}", id);
  world.cloud->erase_instance(id);
  world.cloud->note_change();
}

void copy_marked(World& world, const std::string& instance, const std::string& name) {
  // A cloud's times are in whole seconds, and only they show that a copy is younger.
  const auto made = world.made_at.find(instance);
  if (made == world.made_at.end() || world.now() - made->second < 1s) return;
  auto originals = world.assets();
  std::erase_if(originals, [&](const Asset& one) {
    return one.state != InstanceState::running ||
           (one.id != instance &&
            (one.kind != ResourceKind::volume || one.attached_to != instance));
  });
  if (originals.empty()) return;
  const auto& original = originals[world.below(originals.size())];
  const auto id = world.cloud->copy(original, name.empty() ? original.name : name);
  world.cloud->note_change();
  world.copies.insert(id);
  world.journal.fired(faults::copy.name);
  world.journal.note("user", "copies {} to {} '{}'", original.id, id, name);
}

void delete_copies_named_in(World& world, std::string_view complaint) {
  for (const auto& id : world.copies) {
    const auto copy = complaint.contains(id) ? world.asset(id) : std::nullopt;
    if (copy && copy->kind == ResourceKind::instance) lose_instance(world, id);
  }
}

}  // namespace davit::simulation
