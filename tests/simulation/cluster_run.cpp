#include "convergence.hpp"
#include "hosts.hpp"
#include "invariants.hpp"
#include "managers.hpp"
#include "restore.hpp"
#include "run.hpp"
#include "users.hpp"
#include "weather.hpp"

namespace davit::simulation {
namespace {

class ClusterRun {
 public:
  ClusterRun(std::uint64_t seed, bool keep_history) : world_(seed, keep_history) {
    world_.witness.on_change(
        [this](const kube::Resource& resource, json::View before, json::View after) {
          check_write(world_, resource, before, after);
          hosts_.check_update_cap();
          restore_.on_write(before, after);
        });
  }
  ClusterRun(const ClusterRun&) = delete;
  ClusterRun& operator=(const ClusterRun&) = delete;
  ~ClusterRun() { world_.witness.on_change(nullptr); }

  Outcome play() {
    users_.move_in();
    draw_climate(world_);
    world_.loop.run_due();
    const auto end = world_.now() + storm_time;
    while (goes_on_until(restore_.under_way() ? TimePoint::max() : end)) {
      restore_.tick();
      trouble_broker(world_);
      if (!restore_.users_wait()) users_.act();
      tick();
    }
    if (!world_.journal.violated()) converge();
    return world_.journal.outcome();
  }

 private:
  [[nodiscard]] bool goes_on_until(TimePoint end) const {
    return world_.now() < end && !world_.journal.violated();
  }

  /// The actors read through the witness, so it catches up after each.
  void tick() {
    world_.loop.run_due();
    hosts_.tick();
    managers_.tick();
    const auto violated = [this] {
      managers_.supervise();
      check_broker_calls(world_);
      return world_.journal.violated();
    };
    std::ignore = world_.loop.run_until(violated, world_.between(500ms, 1500ms));
  }

  void converge() {
    users_.act_last();
    world_.broker.clear_faults();
    await_convergence(world_, [this] {
      users_.tidy_up();
      tick();
      return check_convergence(world_);
    });
  }

  KubeWorld world_;
  Users users_{world_};
  Hosts hosts_{world_};
  Managers managers_{world_};
  Restore restore_{world_, hosts_};
};

}  // namespace

Outcome run_cluster_seed(std::uint64_t seed, bool keep_history) {
  return ClusterRun(seed, keep_history).play();
}

}  // namespace davit::simulation
