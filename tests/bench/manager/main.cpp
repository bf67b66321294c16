#include <cstdio>
#include <exception>
#include <map>
#include <stdexcept>

#include <CLI/CLI.hpp>

#include "services.hpp"
#include "support/davit_program.hpp"
#include "table.hpp"
#include "trial.hpp"

namespace davit::bench {
namespace {

struct Plan {
  Workload workload;
  /// If not zero, these are measured in place of the Nodes.
  std::size_t services = 0;
  std::size_t rounds = 3;
  /// Zero to try several.
  std::size_t floor_concurrency = 0;
  std::string peer;
  bool peer_defaults = false;
  bool free_lists = false;
};

std::vector<Contender> contenders_in(const Plan& plan) {
  auto davit = testing::davit_command({"manager"}).command;
  std::vector<std::string> peer{plan.peer, "--secure-port=0"};
  const bool of_services = plan.services > 0;
  if (of_services) {
    // With a lease, a restart would begin by waiting for it.
    for (auto* command : {&davit, &peer}) {
      command->insert(command->end(), {"--controllers=service", "--leader-elect=false"});
    }
  } else {
    peer.emplace_back("--controllers=cloud-node,cloud-node-lifecycle");
  }
  std::vector<Contender> contenders{{"davit", davit}};
  if (plan.peer.empty()) return contenders;
  auto tuned = peer;
  tuned.insert(tuned.end(),
               {of_services ? "--concurrent-service-syncs=128" : "--concurrent-node-syncs=128",
                "--kube-api-qps=100000", "--kube-api-burst=100000"});
  contenders.push_back({"peer, 128 workers", tuned});
  if (plan.peer_defaults) contenders.push_back({"peer, default flags", peer});
  return contenders;
}

void measure_services(const Plan& plan) {
  std::map<std::string, std::vector<ServiceMeasurement>> results;
  for (std::size_t round = 0; round < plan.rounds; ++round) {
    for (const auto& contender : contenders_in(plan)) {
      const auto measured = balance_services(contender, plan.services);
      results[contender.name].push_back(measured);
      fmt::print(stderr, "{} {:.2f} s\n", contender.name, measured.seconds);
    }
  }
  fmt::print("{} Services; medians of {} rounds. Requests are those for each Service.\n",
             plan.services, plan.rounds);
  fmt::print("{:<20} {:>8} {:>9} {:>13} {:>15}\n", "", "seconds", "requests", "at a restart",
             "of them writes");
  for (const auto& [name, samples] : results) {
    const auto services = static_cast<double>(plan.services);
    fmt::print("{:<20} {:>8.2f} {:>9.2f} {:>13.2f} {:>15.2f}\n", name,
               median(samples, &ServiceMeasurement::seconds),
               median(samples, &ServiceMeasurement::cloud_requests) / services,
               median(samples, &ServiceMeasurement::restart_requests) / services,
               median(samples, &ServiceMeasurement::restart_writes) / services);
  }
}

void measure_nodes(const Plan& plan) {
  Arena arena(plan.workload);
  const auto contenders = contenders_in(plan);
  const auto concurrency =
      plan.floor_concurrency > 0 ? plan.floor_concurrency : arena.best_concurrency();
  std::vector<double> floors;
  std::map<std::string, std::vector<Measurement>> results;
  // In turn, so that a machine which slows down slows all alike.
  while (floors.size() < plan.rounds) {
    floors.push_back(arena.floor(concurrency));
    for (const auto& contender : contenders) {
      const auto measured =
          results[contender.name].emplace_back(arena.initialize(contender, !plan.free_lists));
      fmt::print(stderr, "floor {:.2f} s; {} {:.2f} s\n", floors.back(), contender.name,
                 measured.seconds);
    }
  }

  const auto floor = median(floors);
  fmt::print("{} Nodes; medians of {} rounds. Floor: {:.2f} s, with {} Nodes at once.\n",
             plan.workload.nodes, plan.rounds, floor, concurrency);
  fmt::print("{:<20} {:>8} {:>8} {:>9} {:>7} {:>7} {:>7} {:>9} {:>7}\n", "", "seconds", "x floor",
             "requests", "set-up", "a Node", "CPU s", "peak MiB", "events");
  for (const auto& [name, samples] : results) {
    const auto seconds = median(samples, &Measurement::seconds);
    const auto requests = median(samples, &Measurement::cloud_requests);
    fmt::print("{:<20} {:>8.2f} {:>8.2f} {:>9} {:>7} {:>7.3f} {:>7.2f} {:>9.1f} {:>7}\n", name,
               seconds, seconds / floor, requests, median(samples, &Measurement::set_up_requests),
               requests / static_cast<double>(plan.workload.nodes),
               median(samples, &Measurement::cpu_seconds), median(samples, &Measurement::peak_mib),
               median(samples, &Measurement::events));
  }
  if (plan.workload.arrival > Duration::zero()) {
    for (const auto& [name, samples] : results) {
      fmt::print("{}: 99% of the Nodes waited at most {:.3f} s.\n", name,
                 median(samples, &Measurement::wait_seconds));
    }
  }
}

}  // namespace
}  // namespace davit::bench

int main(int argc, char** argv) try {
  davit::bench::Plan plan;
  int arrival_seconds = 0;
  auto rows = davit::bench::row_names();
  CLI::App app("Prints the table of docs/performance.md, or measures another workload.");
  auto* row = app.add_option("--row", rows, "Only these rows of the table");
  row->check(CLI::IsMember(davit::bench::row_names()));
  app.add_option("--floor-concurrency", plan.floor_concurrency, "By default the best of five");
  app.add_option("--rounds", plan.rounds)->check(CLI::PositiveNumber);
  app.add_option("--peer", plan.peer, "Another manager to run")->check(CLI::ExistingFile);
  auto* other = app.add_option_group("Another workload");
  other->add_option("--nodes", plan.workload.nodes, "How many join")->check(CLI::PositiveNumber);
  other->add_option("--services", plan.services, "Give so many a load balancer, in place of that");
  other->add_option("--servers", plan.workload.servers, "How many the project has");
  other->add_flag("--realistic", plan.workload.shape.realistic, "Give each Node 50 images");
  other->add_option("--arrival-seconds", arrival_seconds, "Let the Nodes join over this long");
  other->add_flag("--free-lists", plan.free_lists, "The cloud lists for free, and queues nothing");
  other->add_flag("--real-openstack", plan.workload.real_openstack,
                  "Boot the servers in $DAVIT_OPENSTACK_BED, and count only Nova's requests");
  other->add_flag("--peer-defaults", plan.peer_defaults, "Also run the peer untuned, for minutes");
  CLI11_PARSE(app, argc, argv);
  plan.workload.arrival = std::chrono::seconds(arrival_seconds);
  if (other->count_all() == 0) {
    davit::bench::print_table({rows, contenders_in(plan), plan.rounds, plan.floor_concurrency});
  } else if (row->count() > 0) {
    throw std::invalid_argument("--row chooses from the table, and takes no other workload");
  } else {
    (plan.services > 0 ? davit::bench::measure_services : davit::bench::measure_nodes)(plan);
  }
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
