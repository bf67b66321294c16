#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>
#include <davit/node/names.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/node_builder.hpp>

#include "support/slow_cloud.hpp"

// What the controllers cost the slow cloud, on virtual time. The benchmark prints these too.
namespace davit::testing {

struct MachineCost {
  /// Until each Machine shows its server as running. A server boots in 20 s.
  Duration time{};
  /// In brief and detailed lists, until ten minutes after that.
  std::size_t servers_listed = 0;
};

struct StoppedNodeCost {
  double requests_a_period = 0;
  /// The longest that a started server's Node kept its taint, although it stayed NotReady.
  Duration start_noticed{};
};

class CostTrial {
 public:
  /// The project has so many servers from the start.
  explicit CostTrial(std::size_t servers) {
    harness.use_provider(openstack.provider().value());
    set_speed(openstack, true);
    openstack.options().boot_time = std::chrono::seconds(20);
    while (ids_.size() < servers) ids_.push_back(openstack.add_server(name_of(ids_.size())));
  }

  MachineCost make_machines(std::size_t count) {
    add(machine::cluster_resource, "prod", {{"primaryNetwork", "private"}});
    const json::Object instance{{"image", "tiny"}, {"flavor", "m1.small"}};
    const auto name = [](std::size_t number) { return fmt::format("worker-{}", number); };
    for (std::size_t at = 0; at < count; ++at) {
      add(machine::machine_resource, name(at), {{"clusterName", "prod"}, {"instance", instance}});
    }
    const auto is_running = [&](std::size_t number) {
      const auto stored =
          harness.server().find_json(machine::machine_resource, {name(number), "default"});
      return json::write(stored.value()).contains(R"("instanceState":"ACTIVE")");
    };
    std::size_t running = 0;
    const auto time = time_until([&] {
      while (running < count && is_running(running)) ++running;
      return running == count;
    });
    harness.run_for(std::chrono::minutes(10));
    return {time, openstack.servers_listed()};
  }

  /// The Nodes are spread evenly over the project. They are started at different times.
  StoppedNodeCost watch_stopped_nodes(std::size_t count) {
    constexpr int periods = 120;
    const auto step = ids_.size() / count;
    for (std::size_t at = 0; at < count; ++at) {
      openstack.set_status(ids_[at * step], "SHUTOFF");
      harness.server().add(NodeBuilder(name_of(at * step)).uninitialized().build());
    }
    harness.run_for(std::chrono::minutes(1));
    openstack.reset_request_counts();
    harness.run_for(periods * node::Options().monitor_period);
    StoppedNodeCost cost{static_cast<double>(openstack.requests()) / periods};

    for (std::size_t at = 0; at < count; ++at) {
      const auto is_untainted = [&] {
        const auto stored = harness.server().find<kube::Node>({name_of(at * step)});
        return !stored.value().has_taint(node::shutdown_taint);
      };
      if (is_untainted()) throw std::runtime_error("a stopped server's Node has no taint");
      harness.run_for(std::chrono::seconds(at));
      openstack.set_status(ids_[at * step], "ACTIVE");
      cost.start_noticed = std::max(cost.start_noticed, time_until(is_untainted));
    }
    return cost;
  }

  Harness harness{add_controllers,
                  {.resources = {machine::machine_resource, machine::cluster_resource}}};
  FakeOpenStack openstack{harness.simulation().context()};

 private:
  static void add_controllers(runtime::Manager& manager, const Cloud& cloud) {
    node::add_init_controller(manager, cloud);
    node::add_sync_controller(manager, cloud);
    node::add_lifecycle_controller(manager, cloud);
    machine::add_machine_controller(manager, cloud);
    machine::add_cluster_controller(manager, cloud);
  }

  static std::string name_of(std::size_t number) { return fmt::format("node-{:05}", number); }

  void add(const kube::Resource& resource, const std::string& name, json::Object spec) {
    json::Object object;
    object["metadata"] = kube::ObjectMeta{.name = name, .ns = "default"}.to_json();
    object["spec"] = std::move(spec);
    harness.server().add_json(resource, object);
  }

  Duration time_until(const std::function<bool()>& condition) {
    Duration waited{};
    for (constexpr std::chrono::milliseconds step(100); !condition(); waited += step) {
      if (waited > std::chrono::hours(1)) throw std::runtime_error("the trial has stalled");
      harness.run_for(step);
    }
    return waited;
  }

  std::vector<std::string> ids_;
};

}  // namespace davit::testing
