#include <davit/balancer/controllers.hpp>

#include "balancer_world.hpp"
#include "cloud_users.hpp"
#include "managers.hpp"
#include "restore.hpp"
#include "run.hpp"

namespace davit::simulation {
namespace {

void add_balancer_controller(runtime::Manager& manager, const Cloud& cloud) {
  balancer::add_service_controller(manager, cloud,
                                   {.poll_period = 2s, .sync_period = 20s, .backoff = {1s, 16s}});
}

class BalancerRun {
 public:
  BalancerRun(std::uint64_t seed, bool keep_history) : world_(seed, keep_history) {}

  Outcome play() {
    const auto outage = draw_restore(world_);
    add_first_services(world_);
    begin_storm(world_, 2 * storm_time);
    storm_for(world_.between(0s, 2 * storm_time));
    if (outage) go_back_in_time(*outage);
    storm_for(storm_time);
    await_convergence(world_, [this] {
      tidy_up_services(world_);
      tick();
      return check_balancers_converged(world_);
    });
    return world_.journal.outcome();
  }

 private:
  void tick() {
    managers_.tick();
    const auto violated = [this] {
      managers_.supervise();
      return world_.journal.violated();
    };
    std::ignore = world_.loop.run_until(violated, world_.between(500ms, 1500ms));
    check_balancer_promises(world_);
  }

  void storm_for(Duration time) {
    for (const auto end = world_.now() + time; world_.now() < end && !world_.journal.violated();) {
      if (!world_.api_is_down) act_on_balancers(world_);
      tick();
    }
  }

  void go_back_in_time(Duration outage) {
    world_.journal.note("run", "a snapshot is taken");
    const auto snapshot = world_.server.snapshot();
    world_.changes_since_snapshot.emplace();
    storm_for(world_.between(2s, 40s));
    world_.journal.fired(faults::restore.name);
    world_.api_is_down = true;
    storm_for(outage);
    world_.journal.note("run", "the snapshot is restored");
    world_.server.restore(snapshot);
    world_.was_restored = true;
    world_.restored_at = world_.now();
    world_.api_is_down = false;
    world_.changes_since_snapshot.reset();
  }

  BalancerWorld world_;
  Managers managers_{world_, add_balancer_controller};
};

}  // namespace

BalancerWorld::BalancerWorld(std::uint64_t seed, bool keep_history)
    : KubeWorld(seed, keep_history) {
  constexpr std::array makers{make_fake_balancers, make_openstack_balancers, make_ec2_balancers};
  auto made = makers.at(cloud_of(seed))(loop.context());
  balancers = made.get();
  cloud = std::move(made);
  balancers->add_foreign_balancer("web-0");
  foreign = balancers->balancers().at(0);
  // A Service is copied as another is made, which is seldom.
  severity[&faults::copy] *= 10;
}

Outcome run_balancer_seed(std::uint64_t seed, bool keep_history) {
  return BalancerRun(seed, keep_history).play();
}

}  // namespace davit::simulation
