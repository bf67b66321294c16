#include "weather.hpp"

#include <davit/machine/names.hpp>

namespace davit::simulation {

void draw_climate(World& world) {
  auto& behaviour = world.cloud->behaviour();
  behaviour.boot_time = world.between(1ms, 4s);
  behaviour.deletion_time = world.between(1ms, 4s);

  auto& broker = world.broker.options();
  broker.latency = world.between(1ms, 300ms);
  if (world.chance(0.6)) broker.operation_time = world.between(100ms, 4s);
  broker.catalog.services.front().instances_retrievable = world.chance(0.5);

  // One spell only. To a manager that is down between two, they would be one long spell.
  if (world.has_machines) {
    world.denial_begins = world.now() + world.between(0s, storm_time - patience);
    world.denial_ends = world.denial_begins + world.between(2s, longest_denial);
  } else {
    world.denial_begins = world.now() + world.between(5s, 15s);
    world.denial_ends = world.now() + storm_time;
  }
}

void trouble_broker(World& world) {
  using Kind = testing::BrokerFault::Kind;
  using Verb = testing::BrokerVerb;
  const auto lay = [&world](const Fault& fault, testing::BrokerFault injected) {
    if (!world.due(fault)) return;
    constexpr std::array verbs{Verb::provision,   Verb::bind,   Verb::update,
                               Verb::deprovision, Verb::unbind, Verb::poll};
    injected.verb = verbs.at(world.below(verbs.size()));
    injected.before = [&world, name = fault.name](const testing::BrokerCall& /*call*/) {
      world.journal.fired(name);
    };
    world.broker.inject(std::move(injected));
  };
  lay(faults::broker_error, {.kind = world.chance(0.5) ? Kind::fail : Kind::fail_after_effect});
  lay(faults::broker_throttling, {.status = 429, .retry_after = 2s});
  lay(faults::broker_lost_reply, {.kind = Kind::lose_reply});
  lay(faults::broker_hang, {.kind = world.chance(0.5) ? Kind::hang : Kind::hang_after_effect});
  lay(faults::broker_false_absence, {.status = 404, .body = "<html>Not Found</html>"});
  if (world.broker.options().operation_time) {
    lay(faults::broker_failed_operation, {.kind = Kind::fail_operation});
  }
}

void land_stragglers(World& world) {
  for (const auto& one : world.witness.all(machine::machine_resource)) {
    if (is_deleting(one) || !json::write(one["status"].to_value()).contains("doubted")) continue;
    const auto recorded = world.instance(instance_id_of(one));
    if (!recorded || world.machines_with_stragglers.contains(name_of(one)) ||
        !world.strikes(faults::straggler)) {
      continue;
    }
    world.machines_with_stragglers.insert(name_of(one));
    auto fields = recorded->fields();
    fields.identifier = {};
    fields.created.reset();
    fields.state = InstanceState::running;
    fields.native_state.clear();
    fields.addresses = {{.address = "10.99.0.1", .network = "private"}};
    world.cloud->add_instance(std::move(fields));
  }
}

void end_storm(World& world) {
  world.stormy = false;
  world.broker.clear_faults();
  world.journal.note("run", "the faults stop");
}

}  // namespace davit::simulation
