#include "weather.hpp"

#include "cloud_users.hpp"

namespace davit::simulation {

void draw_climate(KubeWorld& world) {
  begin_storm(world, storm_time);

  auto& broker = world.broker.options();
  broker.latency = world.between(1ms, 300ms);
  if (world.chance(0.6)) broker.operation_time = world.between(100ms, 4s);
  broker.catalog.services.front().instances_retrievable = world.chance(0.5);

  if (world.has_machines) return;
  world.aims_denial = false;
  world.denial = {world.now() + world.between(5s, 15s), world.now() + storm_time};
}

void trouble_broker(KubeWorld& world) {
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

}  // namespace davit::simulation
