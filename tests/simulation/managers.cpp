#include "managers.hpp"

#include <davit/broker/connect.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>
#include <davit/pool/controllers.hpp>
#include <davit/service/controllers.hpp>
#include <davit/update/controllers.hpp>

namespace davit::simulation {
namespace {

constexpr Duration renew_deadline = 5s;

/// The broker makes its own faults. This holds its replies back from a frozen process.
class BrokerTransport final : public http::Transport {
 public:
  BrokerTransport(std::shared_ptr<Link> link, http::Server::Handler handler)
      : link_(std::move(link)), handler_(std::move(handler)) {}

  Task<http::Response> send(http::Request request) override {
    const auto timeout = request.timeout;
    auto reply =
        co_await with_deadline(link_->world->clock(), timeout, handler_(std::move(request)));
    if (reply || reply.error().code != Code::cancelled)
      DAVIT_CO_CHECK(co_await link_->await_reply({}));
    co_return reply;
  }

 private:
  std::shared_ptr<Link> link_;
  http::Server::Handler handler_;
};

void add_every_controller(KubeWorld& world, runtime::Manager& manager, const Cloud& cloud,
                          const std::shared_ptr<Link>& link) {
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
  const auto transport = std::make_shared<BrokerTransport>(link, world.broker.handler());
  services.connect = [link, transport](const broker::Endpoint& endpoint) {
    return broker::connect(
        link->context, endpoint,
        [transport](const Context& /*context*/, const http::TransportOptions& /*options*/) {
          return transport;
        });
  };
  service::add_controllers(manager, std::move(services));

  update::add_controllers(manager);
  if (world.has_pools) pool::add_controllers(manager);
}

}  // namespace

std::unique_ptr<Managers::Process> Managers::start() {
  auto process = std::make_unique<Process>();
  const auto who = fmt::format("manager-{}", ++started_);
  process->link = Link::make(*world_, who, true);
  const runtime::LeaderElection election{.lease_name = "davit",
                                         .identity = who,
                                         .lease_duration = 7s,
                                         .renew_deadline = renew_deadline,
                                         .retry_period = 2s};
  process->manager = std::make_unique<runtime::Manager>(
      connect_to_api(*world_, process->link), runtime::ManagerOptions{.leader_election = election});
  const Cloud cloud(process->manager->context(), world_->cloud->connect(process->link),
                    {.request_timeout = request_timeout, .settle_time = patience});
  if (only_) {
    only_(*process->manager, cloud);
  } else {
    add_every_controller(*world_, *process->manager, cloud, process->link);
  }
  process->running = world_->loop.start(process->manager->run());
  world_->journal.note(who, "starts");
  return process;
}

void Managers::end(Replica& replica) {
  world_->journal.note(replica.process->link->who, "ends");
  *replica.process->link->timers_resume = {};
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
    if (!process.manager->leading() || process.link->is_frozen()) continue;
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
    if (!replica.process) continue;
    const bool leads = replica.process->manager->leading();
    const bool led = std::exchange(replica.process->led, leads);
    if (!leads) continue;
    if (!led) replica.process->leads_since = world_->now();
    // One that is frozen cannot know, and must only not act when it wakes.
    // One that has seen only a restored lease cannot know that another has claimed it since.
    const bool unaware = world_->was_restored &&
                         replica.process->leads_since <= world_->restored_at &&
                         world_->now() <= world_->restored_at + renew_deadline;
    if (!replica.process->link->is_frozen() && !unaware) ++leaders;
    if (led) continue;
    world_->last_restart = world_->now();
    if (terms_++ > 0) world_->journal.reached("leader changed");
  }
  if (leaders > 1) world_->journal.violation("two managers lead at once");
}

}  // namespace davit::simulation
