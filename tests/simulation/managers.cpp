#include "managers.hpp"

#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>
#include <davit/service/controllers.hpp>
#include <davit/update/controllers.hpp>

namespace davit::simulation {
namespace {

void add_every_controller(runtime::Manager& manager, const std::shared_ptr<Link>& link) {
  const Cloud cloud(manager.context(), connect_to_cloud(link),
                    {.request_timeout = request_timeout, .settle_time = patience});

  const node::Options nodes{.sync_period = 30s,
                            .monitor_period = 3s,
                            .deletion = {.grace = patience, .hold = 2 * patience}};
  node::add_init_controller(manager, cloud, nodes);
  node::add_sync_controller(manager, cloud, nodes);
  node::add_lifecycle_controller(manager, cloud, nodes);

  const machine::Options machines{.poll_period = 2s, .retry_period = 4s, .sync_period = 20s};
  machine::add_machine_controller(manager, cloud, machines);
  machine::add_cluster_controller(manager, cloud, machines);

  service::Options services{.request_timeout = request_timeout,
                            .backoff = {.first = 1s, .limit = 8s},
                            .poll_period = 3s,
                            .max_polling_duration = 1min,
                            .retry_period = 4s,
                            .sync_period = 30s};
  services.connect = [world = link->world](const broker::Endpoint& endpoint) {
    return world->broker.connect(endpoint);
  };
  service::add_controllers(manager, std::move(services));

  update::add_controllers(manager);
}

}  // namespace

std::unique_ptr<Managers::Process> Managers::start() {
  auto process = std::make_unique<Process>();
  const auto who = fmt::format("manager-{}", ++started_);
  process->link = std::make_shared<Link>(Link{.world = world_, .who = who, .fragile = true});
  if (world_->strikes(faults::clock_skew)) {
    process->link->skew = world_->between(-greatest_skew, greatest_skew);
  }
  const runtime::LeaderElection election{.lease_name = "davit",
                                         .identity = who,
                                         .lease_duration = 7s,
                                         .renew_deadline = 5s,
                                         .retry_period = 2s};
  process->manager = std::make_unique<runtime::Manager>(
      connect_to_api(process->link), runtime::ManagerOptions{.leader_election = election});
  add_every_controller(*process->manager, process->link);
  process->running = world_->loop.start(process->manager->run());
  world_->journal.note(who, "starts");
  return process;
}

void Managers::end(Replica& replica) {
  world_->journal.note(replica.process->link->who, "ends");
  replica.process.reset();
  replica.restarts_at = world_->now() + world_->between(0s, 5s);
}

void Managers::tick() {
  auto& world = *world_;
  for (auto& replica : replicas_) {
    if (!replica.process) {
      if (world.now() >= replica.restarts_at) replica.process = start();
      continue;
    }
    auto& process = *replica.process;
    if (const auto result = process.running.result()) {
      if (!process.stopping) {
        world.journal.violation("{} ended unasked: {}", process.link->who,
                                *result ? "no error" : result->error().message);
      }
      end(replica);
      continue;
    }
    if (!process.manager->leading()) continue;
    if (world.strikes(faults::crash)) {
      end(replica);
    } else if (world.strikes(faults::resignation)) {
      process.stopping = true;
      process.manager->stop();
    } else if (world.strikes(faults::partition)) {
      process.link->cut_until = world.now() + world.between(2s, 15s);
    }
  }
}

void Managers::supervise() {
  int leaders = 0;
  for (auto& replica : replicas_) {
    if (replica.process && replica.process->link->doomed) end(replica);
    if (!replica.process || !replica.process->manager->leading()) continue;
    ++leaders;
    const auto& who = replica.process->link->who;
    if (who == leader_) continue;
    if (!leader_.empty()) world_->journal.reached("leader changed");
    leader_ = who;
  }
  if (leaders > 1) world_->journal.violation("two managers lead at once");
}

}  // namespace davit::simulation
