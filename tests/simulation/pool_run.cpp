#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/update/names.hpp>

#include "cloud_users.hpp"
#include "hosts.hpp"
#include "invariants.hpp"
#include "managers.hpp"
#include "pool_checks.hpp"
#include "restore.hpp"
#include "run.hpp"

namespace davit::simulation {
namespace {

constexpr std::array pool_resources{pool::deployment_resource, pool::set_resource,
                                    pool::health_check_resource};

/// One pool is scaled and rolled, while its Nodes are updated, fall silent and are replaced.
class PoolRun {
 public:
  PoolRun(std::uint64_t seed, bool keep_history) : world_(seed, keep_history) {
    world_.has_pools = true;
    for (const auto& resource : pool_resources) world_.server.install(resource);
    follow_pools();
    world_.witness.on_change(
        [this](const kube::Resource& resource, json::View before, json::View after) {
          check_write(world_, resource, before, after);
          checks_.check_write(resource, before, after);
          hosts_.check_update_cap();
          restore_.on_write(before, after);
        });
  }
  PoolRun(const PoolRun&) = delete;
  PoolRun& operator=(const PoolRun&) = delete;
  ~PoolRun() { world_.witness.on_change(nullptr); }

  Outcome play() {
    move_in();
    const auto length = 2 * storm_time;
    begin_storm(world_, length);
    const auto end = world_.now() + length;
    while ((restore_.under_way() || world_.now() < end) && !world_.journal.violated()) {
      const bool was_restored = world_.was_restored;
      restore_.tick();
      if (world_.was_restored != was_restored) follow_pools();
      if (!restore_.users_wait()) act();
      tick();
    }
    if (world_.journal.violated()) return world_.journal.outcome();
    edit_pool(R"({"paused": false})");
    if (world_.chance(0.3)) world_.remove(pool::deployment_resource, pool_name);
    await_convergence(world_, [this] {
      tidy_up();
      tick();
      return checks_.check_convergence();
    });
    return world_.journal.outcome();
  }

 private:
  void follow_pools() {
    for (const auto& resource : pool_resources) {
      world_.tasks.push_back(world_.loop.start(world_.witness.follow(world_.server, resource)));
    }
    world_.loop.run_due();
  }

  void move_in() {
    auto& world = world_;
    const auto& names = world.cloud->names();
    world.add(update::rollout_resource, std::string(update::rollout_name),
              fmt::format(R"({{"spec": {{"maxConcurrent": {}, "maxFailures": 0, "backoff": "1s",
                "timeouts": {{"drain": "20s", "reboot": "25s", "settle": "10s"}}}}}})",
                          world.update_cap));
    world.add(machine::cluster_resource, "prod",
              fmt::format(R"({{"spec": {{"primaryNetwork": "{}"}}}})", names.network));
    const auto surge = world.below(3);
    const auto unavailable = surge == 0 ? 1 + world.below(2) : world.below(2);
    world.add(pool::deployment_resource, pool_name,
              fmt::format(R"({{"spec": {{"clusterName": "prod", "replicas": 3,
                "strategy": {{"rollingUpdate": {{"maxSurge": {}, "maxUnavailable": {}}}}},
                "template": {{"spec": {{"nodeDrainTimeout": "20s",
                                        "instance": {{"image": "{}", "flavor": "{}"}}}}}}}}}})",
                          surge, unavailable, names.image, CloudModel::flavors[0]));
    // A reboot outlasts this timeout.
    world.add(pool::health_check_resource, pool_name, R"({"spec": {"clusterName": "prod",
        "selector": {}, "nodeStartupTimeout": "40s",
        "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "2s"}]}})");
    world.loop.run_due();
  }

  void edit_pool(std::string_view spec) {
    world_.patch(pool::deployment_resource, pool_name, fmt::format(R"({{"spec": {}}})", spec));
  }

  void delete_machine(const std::string& name) {
    checks_.note_deleted_by_user(name);
    world_.remove(machine::machine_resource, name);
  }

  void act() {
    auto& world = world_;
    const auto machines = world.witness.all(machine::machine_resource);
    const auto some = machines.empty() ? json::View() : machines[world.below(machines.size())];
    if (world.due(faults::copy)) copy_marked(world, instance_id_of(some), "copy");
    if (!world.chance(0.08)) return;
    const auto choice = world.below(10);
    if (choice < 4) {
      edit_pool(fmt::format(R"({{"template": {{"spec": {{"instance": {{"flavor": "{}"}}}}}}}})",
                            CloudModel::flavors.at(world.below(3))));
    } else if (choice < 7) {
      edit_pool(fmt::format(R"({{"replicas": {}}})", 1 + world.below(5)));
    } else if (choice < 8) {
      edit_pool(fmt::format(R"({{"paused": {}}})", world.chance(0.5)));
    } else if (choice < 9) {
      lose_instance(world, instance_id_of(some));
    } else if (some.exists()) {
      delete_machine(name_of(some));
    }
  }

  /// Where the health check holds back, a person deletes the Machines that have failed.
  void tidy_up() {
    const bool held_back =
        !has_condition(world_.witness.find(pool::health_check_resource, pool_name), "Ready");
    for (const auto& one : world_.witness.all(machine::machine_resource)) {
      if (held_back && phase_of(one) == "Failed") delete_machine(name_of(one));
      for (const auto condition : one["status"]["conditions"].items()) {
        if (condition["status"].as_string() == "True") continue;
        delete_copies_named_in(world_, condition["message"].text());
      }
    }
  }

  void tick() {
    world_.loop.run_due();
    hosts_.tick();
    managers_.tick();
    const auto violated = [this] {
      managers_.supervise();
      return world_.journal.violated();
    };
    std::ignore = world_.loop.run_until(violated, world_.between(500ms, 1500ms));
  }

  KubeWorld world_;
  PoolChecks checks_{world_};
  Hosts hosts_{world_};
  Managers managers_{world_};
  Restore restore_{world_, hosts_};
};

}  // namespace

Outcome run_pool_seed(std::uint64_t seed, bool keep_history) {
  return PoolRun(seed, keep_history).play();
}

}  // namespace davit::simulation
