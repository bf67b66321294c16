#include "run.hpp"

#include "convergence.hpp"
#include "hosts.hpp"
#include "invariants.hpp"
#include "managers.hpp"
#include "restore.hpp"
#include "users.hpp"
#include "weather.hpp"

namespace davit::simulation {
namespace {

class Run {
 public:
  Run(std::uint64_t seed, bool keep_history) : world_(seed, keep_history) {
    world_.witness.on_change(
        [this](const kube::Resource& resource, json::View before, json::View after) {
          check_write(world_, resource, before, after);
          hosts_.check_update_cap();
          restore_.on_write(before, after);
        });
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { world_.witness.on_change(nullptr); }

  Outcome play() {
    draw_climate(world_);
    users_.move_in();
    world_.loop.run_due();
    const auto end = world_.now() + storm_time;
    while (goes_on_until(restore_.under_way() ? TimePoint::max() : end)) {
      restore_.tick();
      trouble_broker(world_);
      land_stragglers(world_);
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
    constexpr Duration limit = 10min;
    // Long enough for a request that was still on its way to land.
    constexpr Duration hold = request_timeout;
    users_.act_last();
    end_storm(world_);
    auto unsettled_at = world_.now();
    std::string difference;
    for (const auto end = world_.now() + limit; goes_on_until(end);) {
      users_.tidy_up();
      tick();
      if (const auto converged = check_convergence(world_); !converged) {
        unsettled_at = world_.now();
        difference = converged.error().message;
      } else if (world_.now() - unsettled_at > hold) {
        world_.journal.reached("converged");
        return;
      }
    }
    world_.journal.violation("{} after the last fault, {}", format_duration(limit), difference);
  }

  World world_;
  Users users_{world_};
  Hosts hosts_{world_};
  Managers managers_{world_};
  Restore restore_{world_, hosts_};
};

}  // namespace

Outcome run_seed(std::uint64_t seed, bool keep_history) { return Run(seed, keep_history).play(); }

}  // namespace davit::simulation
